"""Classifiers against mclust, MASS and scikit-learn."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import (
    LinearDiscriminantAnalysis,
    QuadraticDiscriminantAnalysis,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import mixreg
from benchmarks.harness import Row, best_time, best_time_in_r, wanted
from mixreg.arrays import Floats, Ints
from mixreg_validation.session import RSession


def rows() -> Iterator[Row]:
    yield from _against_r()
    yield from _tall()
    yield from _wide()


def _classes(n: int, d: int, seed: int, noise: float = 1.0) -> tuple[Floats, Ints]:
    """Three overlapping classes on 20 factors of falling size, plus noise."""
    structure, draws = np.random.default_rng(0), np.random.default_rng(seed)
    loadings = structure.normal(size=(20, d)) * np.geomspace(1, 0.3, 20)[:, None]
    y = draws.integers(3, size=n)
    factors = draws.normal(size=(n, 20)) + 0.5 * structure.normal(size=(3, 20))[y]
    return factors @ loadings + noise * draws.normal(size=(n, d)), y


def _against_r() -> Iterator[Row]:
    with RSession(["MASS", "mclust", "class"]) as r:
        tables = {
            name: (table.select_dtypes("number").to_numpy(float), pd.factorize(table[y], True)[0])
            for name, y in (("iris", "Species"), ("banknote", "Status"))
            for table in [mixreg.datasets.load(name)]
        }
        tables["3,000 x 6"] = _classes(3000, 6, 1)
        for name, (X, y) in tables.items():
            code = "predict(MclustDA(X, y, verbose = FALSE))$z"
            model = mixreg.MclustDA(r_compat=True)
            yield from _versus_r(
                r,
                f"MclustDA, {name}",
                code,
                X,
                y,
                lambda X, y, m=model: m.fit(X, y).predict_proba(X),
            )
        for n in (2_000, 100_000):
            X, y = _classes(n, 20, 1)
            for name in ("LDA", "QDA"):
                code = f"{name.lower()}(X, y, CV = TRUE)$posterior"
                yield from _versus_r(
                    r, f"Leave-one-out {name}, {n:,} x 20", code, X, y, _leave_one_out(name)
                )


def _leave_one_out(name: str) -> Callable[[Floats, Ints], Any]:
    return lambda X, y: getattr(mixreg, name)().fit(X, y).leave_one_out().iloc[:, 1:]


def _versus_r(
    r: RSession, work: str, code: str, X: Floats, y: Ints, ours: Callable[[Floats, Ints], Any]
) -> Iterator[Row]:
    if not wanted(work):
        return
    r.run("X <<- as.matrix(data); y <<- factor(labels); 0", data=pd.DataFrame(X), labels=y)
    peer_seconds, theirs = best_time_in_r(r, code)
    seconds, posteriors = best_time(lambda: ours(X, y))
    gap = np.abs(np.asarray(posteriors) - np.asarray(theirs)).max()
    peer, target = ("mclust", 20) if "Mclust" in code else ("MASS", 2)
    yield Row(work, peer, peer_seconds, seconds, target, f"posteriors within {gap:.0e}")


def _tall() -> Iterator[Row]:
    X, y = _classes(1_000_000, 20, 1)
    size = "1,000,000 x 20"
    lda, qda = LinearDiscriminantAnalysis("lsqr"), QuadraticDiscriminantAnalysis(solver="eigen")
    yield from _versus_sklearn(f"LDA, {size}", mixreg.LDA(), lda, X, y, X)
    yield from _versus_sklearn(f"QDA, {size}", mixreg.QDA(), qda, X, y, X)
    yield from _versus_sklearn(f"Mahalanobis, {size}", mixreg.Mahalanobis(), _Distances(), X, y, X)
    yield from _versus_sklearn(f"SIMCA, {size}", _simca(), _ClassPCAs(), X, y, X)
    new, _ = _classes(500, 20, 2)
    work = f"KNN, {size}, 500 new rows"
    yield from _versus_sklearn(work, mixreg.KNN(), KNeighborsClassifier(1), X, y, new)


def _wide() -> Iterator[Row]:
    (X, y), (new, _) = (_classes(200, 5000, seed) for seed in (1, 2))
    size = "200 x 5,000"
    for ours, theirs in (
        (mixreg.LDA(pca=20), LinearDiscriminantAnalysis("lsqr")),
        (mixreg.QDA(pca=20), QuadraticDiscriminantAnalysis(solver="eigen")),
    ):
        pipeline = make_pipeline(PCA(20, random_state=0), theirs)
        work = f"PCA and {type(ours).__name__}, {size}"
        yield from _versus_sklearn(work, ours, pipeline, X, y, new)
    yield from _versus_sklearn(f"KNN, {size}", mixreg.KNN(), KNeighborsClassifier(1), X, y, new)
    yield from _versus_sklearn(f"SIMCA, {size}", _simca(), _ClassPCAs(), X, y, new)


def _simca() -> Any:
    """The settings under which SIMCA does the work of `_ClassPCAs`."""
    return mixreg.SIMCA(3, limits="f-test", calibration="training")


class _ClassPCAs:
    """The class with the least residual, relative to that of its own rows."""

    def fit(self, X: Floats, y: Ints) -> None:
        self.models = [PCA(3, random_state=0).fit(X[y == g]) for g in range(3)]
        self.usual = [self._q(model, X[y == g]).mean() for g, model in enumerate(self.models)]

    def predict(self, X: Floats) -> Any:
        return np.argmin([self._q(self.models[g], X) / self.usual[g] for g in range(3)], axis=0)

    def _q(self, model: Any, X: Floats) -> Any:
        return np.square(X - model.inverse_transform(model.transform(X))).sum(axis=1)


class _Distances:
    """The nearest class by its own covariance."""

    def fit(self, X: Floats, y: Ints) -> None:
        self.models = [EmpiricalCovariance().fit(X[y == g]) for g in range(3)]

    def predict(self, X: Floats) -> Any:
        return np.argmin([model.mahalanobis(X) for model in self.models], axis=0)


def _versus_sklearn(
    work: str, ours: Any, theirs: Any, X: Floats, y: Ints, new: Floats
) -> Iterator[Row]:
    """Fit and predict together, then predict alone, against the peer's quickest solver."""
    if not wanted(f"{work}: fit and predict") and not wanted(f"{work}: predict alone"):
        return
    (peer_fit, _), (fit, _) = (
        best_time(lambda m=m: m.fit(X, y), m is ours) for m in (theirs, ours)
    )
    (peer_predict, expected), (predict, found) = (
        best_time(lambda m=m: m.predict(new), m is ours) for m in (theirs, ours)
    )
    quality = f"{(found == expected).mean():.3%} of classes equal"
    both = peer_fit + peer_predict, fit + predict
    yield Row(f"{work}: fit and predict", "scikit-learn", *both, 2, quality)
    yield Row(f"{work}: predict alone", "scikit-learn", peer_predict, predict, 1, quality)
