"""The mixture search and its analyses, beside R's mclust and scikit-learn."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from pymclust_native.api import fit_mclust
from pymclust_native.models import ModelName
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from benchmarks.harness import Row, best_time, best_time_in_r, wanted
from mixreg import Mclust
from mixreg.compute.parallel import one_blas_thread
from mixreg_gmm.em import e_step
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.r.cases import measurements
from mixreg_validation.session import RSession

SEARCH_IN_R = """set.seed(1); fit <- Mclust(x, G = g, modelNames = models, verbose = FALSE)
list(name = fit$modelName, g = fit$G, bic = fit$bic, clusters = fit$classification)"""


def groups(n: int, d: int, g: int, seed: int = 11, apart: float = 2.5) -> np.ndarray:
    """Overlapping ellipsoids of different shapes."""
    rng = np.random.default_rng(seed)
    group = rng.integers(g, size=n)
    shapes = 0.7 * np.eye(d) + 0.6 * rng.normal(size=(g, d, d)) / np.sqrt(d)
    values = rng.normal(size=(n, d))
    for k in range(g):
        values[group == k] = values[group == k] @ shapes[k] + apart * rng.normal(size=d)
    return values


def rows() -> Iterator[Row]:
    searches = [
        ("all models, iris", measurements("iris"), 12),
        ("all models, faithful", measurements("faithful"), 8),
        ("all models, wine", measurements("wine"), 8),
        ("all models, 2,000 x 10", groups(2000, 10, 4), 30),
        ("all models, 10,000 x 5", groups(10_000, 5, 4), 60),
        ("all models, 10,000 x 10", groups(10_000, 10, 5, 22), 60),
        ("EEE, G = 7, 4,000 x 20", groups(4000, 20, 7), 30, 7, "EEE"),
    ]
    with RSession(["mclust"]) as r:
        yield from (search(r, *each) for each in searches if wanted(each[0]))
        for n, d, apart in ((10_000, 5, 2.5), (10_000, 5, 0.8), (10_000, 10, 2.5)):
            kind = "overlapping" if apart < 1 else "distinct"
            if wanted(work := f"all models, n_init=1, {kind} groups, {n:,} x {d}"):
                yield search(r, work, groups(n, d, 4, 5, apart), 100, n_init=1)
        if wanted(work := "all models, wdbc"):
            allowed = 10 * search(r, *searches[0]).peer_seconds
            seconds, fit = best_time(lambda: Mclust().fit(measurements("wdbc")))
            result = f"{fit.model_name_} {fit.n_components_}; R does not finish"
            yield Row(work, "10 x R on iris", allowed, seconds, 1, result)
        yield from bootstraps(r)
    for rest in (screening, one_iteration, from_kmeans, with_gaps, prediction, kernel_against_peak):
        yield from rest()


def search(
    r: RSession,
    work: str,
    x: Any,
    target: float,
    g: Any = None,
    models: Any = None,
    **settings: Any,
) -> Row:
    peer, theirs = best_time_in_r(r, SEARCH_IN_R, x=x, g=g, models=models)
    seconds, fit = best_time(lambda: Mclust(g, models, **settings).fit(x))
    agreement = adjusted_rand_score(theirs["clusters"], fit.labels_)
    quality = (
        f"{fit.model_name_} {fit.n_components_} (R: {theirs['name'][0]} {theirs['g'][0]}), "
        f"BIC {fit.bic_ - theirs['bic'][0]:+.2f}, adjusted Rand {agreement:.3f}"
    )
    return Row(work, "R mclust", peer, seconds, target, quality)


def bootstraps(r: RSession) -> Iterator[Row]:
    x = measurements("diabetes")
    if wanted(work := "bootstrap test, diabetes"):
        code = 'set.seed(1); mclustBootstrapLRT(x, "VVV", verbose = FALSE)$p.value'
        peer, p = best_time_in_r(r, code, x=x)
        seconds, test = best_time(lambda: Mclust(models="VVV").fit(x).bootstrap_test())
        quality = f"last p {test['p'].iloc[-1]:.2f} (R: {p[-1]:.2f})"
        yield Row(work, "R mclust", peer, seconds, 30, quality)
    code = """set.seed(1); fit <- Mclust(x, 3, "VVV", verbose = FALSE)
    summary(MclustBootstrap(fit, verbose = FALSE))$pro"""
    for name, table in (("diabetes", x), ("1,000 x 5", groups(1000, 5, 3))):
        if not wanted(work := f"bootstrap errors, {name}"):
            continue
        peer, errors = best_time_in_r(r, code, x=table)
        seconds, ours = best_time(lambda t=table: Mclust(3, "VVV").fit(t).resample().table())
        gap = np.abs(ours["se"].to_numpy()[:3] / errors - 1).max()
        yield Row(work, "R mclust", peer, seconds, 30, f"within {gap:.0e}")


def screening() -> Iterator[Row]:
    if not wanted(work := "all models, 1,000,000 x 8"):
        return
    x = groups(1_000_000, 8, 6, apart=1.0)
    (peer, whole), (seconds, fit) = (
        best_time(lambda n=n: Mclust(n_init=n).fit(x)) for n in (1, None)
    )
    quality = (
        f"{fit.model_name_} {fit.n_components_} (peer: {whole.model_name_} {whole.n_components_}), "
        f"BIC {fit.bic_ - whole.bic_:+.2f}"
    )
    yield Row(work, "n_init=1, which finishes every cell", peer, seconds, 4, quality)


def one_iteration() -> Iterator[Row]:
    """The time of 40 iterations more, over 40, from the same poor start."""
    if not wanted(work := "one VVV iteration, 100,000 x 8, G = 6"):
        return
    x = groups(100_000, 8, 6)
    start = np.random.default_rng(0).integers(6, size=len(x))
    parts = [x[start == k] for k in range(6)]
    given = {
        "weights_init": np.bincount(start) / len(x),
        "means_init": [part.mean(axis=0) for part in parts],
        "precisions_init": [np.linalg.inv(np.cov(part.T, bias=True)) for part in parts],
    }
    times, fits = [], []
    for count in (2, 42):
        theirs = GaussianMixture(
            6, tol=0, reg_covar=0, max_iter=count - 1, init_params="random_from_data", **given
        )
        ours = Mclust(6, "VVV", init=start, tol=1e-300, max_iter=count)
        with warnings.catch_warnings(action="ignore"):
            times.append(
                [best_time(lambda e=each: e.fit(x), count == 2)[0] for each in (theirs, ours)]
            )
        fits.append((theirs, ours))
    theirs, ours = fits[-1]
    peer, seconds = np.subtract(times[1], times[0]) / [40, ours.n_iter_ - 2]
    quality = f"log-likelihoods within {abs(theirs.score(x) / ours.score(x) - 1):.0e}"
    yield Row(work, "scikit-learn", peer, seconds, 20, quality)


def from_kmeans() -> Iterator[Row]:
    if not wanted(work := "EEE, G = 7, 4,000 x 20, from k-means"):
        return
    x = groups(4000, 20, 7)
    seconds, fit = best_time(lambda: Mclust(7, "EEE", init="kmeans", n_init=1).fit(x))
    peer, tied = best_time(
        lambda: GaussianMixture(7, covariance_type="tied", random_state=0).fit(x)
    )
    gain = fit.loglik_ - tied.score(x) * len(x)
    yield Row(work, "scikit-learn", peer, seconds, 2, f"log-likelihood {gain:+.2f}")
    peer, port = best_time(lambda: fit_mclust(x, G_list=[7], models=[ModelName.EEE]))
    gain = fit.loglik_ - port.loglik
    yield Row(work, "pymclust-native", peer, seconds, 2, f"log-likelihood {gain:+.2f}")


def with_gaps() -> Iterator[Row]:
    for n, d in ((2000, 10), (10_000, 5)):
        if not wanted(work := f"all models, {n:,} x {d}, 10% gaps"):
            continue
        x = groups(n, d, 4)
        holed = np.where(np.random.default_rng(0).random(x.shape) < 0.1, np.nan, x)
        (peer, whole), (seconds, fit) = (best_time(lambda t=t: Mclust().fit(t)) for t in (x, holed))
        quality = f"adjusted Rand {adjusted_rand_score(whole.labels_, fit.labels_):.3f}"
        yield Row(work, "no gaps", peer, seconds, 0.2, quality)


def prediction() -> Iterator[Row]:
    if not wanted(work := "predict, 1,000,000 x 8"):
        return
    x = groups(1_000_000, 8, 6)
    ours = Mclust(6, "VVV").fit(x[:5000])
    theirs = GaussianMixture(6)
    theirs.weights_, theirs.means_ = ours.weights_, ours.means_
    theirs.precisions_cholesky_ = np.linalg.inv(np.linalg.cholesky(ours.covariances_)).mT
    (peer, labels), (seconds, own) = (best_time(lambda e=e: e.predict(x)) for e in (theirs, ours))
    quality = f"{(labels != own).sum()} labels differ"
    yield Row(work, "scikit-learn", peer, seconds, 2, quality)


def kernel_against_peak() -> Iterator[Row]:
    """One thread's pass over the rows, beside the same arithmetic at the speed of `dgemm`."""
    if not wanted(work := "EM kernel, one core, d = 8"):
        return
    (n, d, g), square = (100_000, 8, 6), np.random.default_rng(0).random((1500, 1500))
    x = groups(n, d, g)
    laid_out, mixture = Strips(x), Mclust(g, "VVV").fit(x[:2000]).mixture()
    with one_blas_thread():
        rate = len(square) ** 3 / best_time(lambda: square @ square)[0]
    # The whitening and the products take d (d + 1) / 2 each; squares, weights and exp the rest.
    needed = n * g * (d * (d + 1) + 2 * d + 16)
    seconds, _ = best_time(lambda: e_step(laid_out, mixture))
    quality = f"{needed / seconds / 1e9:.1f} of {rate / 1e9:.1f} billion multiply-adds a second"
    yield Row(work, "matrix product", needed / rate, seconds, 0.5, quality)
