"""What is built on a mixture, and mixtures and k-means on tied and wide tables."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import cluster, mixture
from sklearn.base import clone

import mixreg
from benchmarks.harness import Row, beside, in_python, in_r
from benchmarks.samples import agreement, closeness, ellipsoids, ratings, size
from mixreg_validation.session import RSession

SEARCH = "set.seed(1); Mclust(x, verbose = FALSE)$classification"
EDDA = 'predict(MclustDA(x, y, modelType = "EDDA", verbose = FALSE))$z'
PARTLY_LABELLED = "y[c(TRUE, TRUE, FALSE)] <- NA; MclustSSC(x, y, verbose = FALSE)$classification"
CROSS_VALIDATION = """set.seed(1); fit <- MclustDA(x, y, modelType = "EDDA", verbose = FALSE)
cvMclustDA(fit, verbose = FALSE)$ce"""
# Each analysis of a fit: ours, and R's.
ANALYSES = {
    "MclustDR": (
        lambda fit: fit.reduction().eigenvalues,
        "found <- MclustDR(fit); found$evalues[seq_len(found$numdir)]",
    ),
    "merging by entropy": (
        lambda fit: fit.merge_components().clusters[2].astype(int),
        "clustCombi(fit)$classification[[2]]",
    ),
    "posteriors": (lambda fit: fit.predict_proba(fit.data_), "predict(fit, fit$data)$z"),
}


def rows() -> Iterator[Row]:
    with RSession(["mclust"]) as r, warnings.catch_warnings(action="ignore"):
        for n, d in ((200, 4), (5_000, 8)):
            yield from classifiers(r, *ellipsoids(n, d, 3, apart=4))
        for n, d in ((200, 4), (50_000, 8)):
            yield from analyses(r, ellipsoids(n, d, 5)[0])
        for name, x in (("tied", ratings(1_000, 5, 3)), ("wide", ellipsoids(100, 300, 3, 20)[0])):
            yield from searches(r, name, x)
        for name, x in (("tied", ratings(50_000, 5, 3)), ("wide", ellipsoids(500, 2000, 3, 30)[0])):
            yield from single_fits(name, x)


def classifiers(r: RSession, x: Any, y: Any) -> Iterator[Row]:
    edda = mixreg.MclustDA(model_type="EDDA", r_compat=True)
    partly = pd.Series(y, dtype="Int64").where(np.arange(len(y)) % 3 == 2)
    for name, ours, code, quality in (
        ("EDDA", lambda: edda.fit(x, y).predict_proba(x), EDDA, closeness),
        (
            "EDDA, and 10-fold validation of the chosen model",
            lambda: validated(edda.fit(x, y), x, y),
            CROSS_VALIDATION,
            lambda ours, theirs: f"error {ours:.3f}; peer {theirs[0]:.3f}, on other folds",
        ),
        (
            "MclustSSC",
            lambda: mixreg.MclustSSC().fit(x, partly).transduction_,
            PARTLY_LABELLED,
            agreement,
        ),
    ):
        yield from beside(
            f"{name}, {size(x)}", ours, {"R mclust": in_r(r, code, x=x, y=y)}, quality
        )


def validated(fit: Any, x: Any, y: Any) -> float:
    """As in R, the folds refit the model that was chosen, and do not choose again."""
    chosen = clone(fit).set_params(models=fit.model_names_[0])
    return mixreg.cross_validate(chosen, x, y, folds=10).error_rate


def analyses(r: RSession, x: Any) -> Iterator[Row]:
    """Both sides analyse the same fit, which is not timed."""
    fit = mixreg.Mclust(5, "VVV", r_compat=True).fit(x)
    r.run('set.seed(1); fit <<- Mclust(x, 5, "VVV", verbose = FALSE); 0', x=x)
    for name, (ours, code) in ANALYSES.items():
        peers = {"R mclust": in_r(r, code)}
        yield from beside(f"{name}, {size(x)}", partial(ours, fit), peers, closeness)


def searches(r: RSession, name: str, x: Any) -> Iterator[Row]:
    yield from beside(
        f"all models, {name}, {size(x)}, r_compat",
        lambda: mixreg.Mclust(r_compat=True).fit(x).labels_,
        {"R mclust": in_r(r, SEARCH, x=x)},
        agreement,
    )


def single_fits(name: str, x: Any) -> Iterator[Row]:
    model, shape = ("EEE", "tied") if name == "tied" else ("VVI", "diag")
    peer = mixture.GaussianMixture(3, covariance_type=shape, tol=1e-4, random_state=0)
    yield from beside(
        f"{model}, G = 3, {name}, {size(x)}, from k-means",
        lambda: mixreg.Mclust(3, model, init="kmeans").fit(x),
        {"scikit-learn": in_python(lambda: peer.fit(x))},
        lambda ours, theirs: f"log-likelihood {ours.loglik_ - theirs.score(x) * len(x):+.2f}",
    )
    yield from beside(
        f"k-means, {name}, {size(x)}, k = 8, n_init = 10",
        lambda: mixreg.KMeans(8).fit(x).inertia_,
        {"scikit-learn": in_python(lambda: cluster.KMeans(8, n_init=10, random_state=0).fit(x))},
        lambda ours, theirs: f"sum of squares {ours / theirs.inertia_:.6f} of the peer's",
    )
