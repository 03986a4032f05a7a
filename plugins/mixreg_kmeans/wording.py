"""What the summary of a k-means fit says."""

import math
from typing import TYPE_CHECKING

import pandas as pd

from mixreg.arrays import Floats
from mixreg.settings import is_whole
from mixreg.summary import Summary
from mixreg.words import counted, joined

if TYPE_CHECKING:
    from mixreg_kmeans.estimator import KMeans

_WORKS = {
    "Arthur and Vassilvitskii 2007": "Arthur, D. and Vassilvitskii, S. (2007). k-means++: the "
    "advantages of careful seeding. Proceedings of the Eighteenth Annual ACM-SIAM Symposium on "
    "Discrete Algorithms, 1027-1035.",
    "Hartigan 1975": "Hartigan, J. A. (1975). Clustering Algorithms. New York: Wiley.",
    "Hartigan and Wong 1979": "Hartigan, J. A. and Wong, M. A. (1979). Algorithm AS 136: a "
    "k-means clustering algorithm. Applied Statistics, 28, 100-108.",
    "Lloyd 1982": "Lloyd, S. P. (1982). Least squares quantization in PCM. IEEE Transactions on "
    "Information Theory, 28, 129-137.",
    "MacQueen 1967": "MacQueen, J. (1967). Some methods for classification and analysis of "
    "multivariate observations. Proceedings of the Fifth Berkeley Symposium on Mathematical "
    "Statistics and Probability, 1, 281-297.",
}
_ALGORITHMS = {
    "Lloyd-Hartigan": "batch updates (Lloyd 1982) and moves of single rows (Hartigan 1975)",
    "Hartigan-Wong": "the Hartigan-Wong algorithm (Hartigan and Wong 1979)",
    "Lloyd": "Lloyd's algorithm (Lloyd 1982)",
    "MacQueen": "MacQueen's algorithm (MacQueen 1967)",
}
_STARTS = {
    "k-means++": "greedy k-means++ seeding (Arthur and Vassilvitskii 2007)",
    "random": "randomly chosen rows",
    "given": "given centres",
}


def problems(converged: bool, centres: Floats, r_compat: bool) -> list[str]:
    """What a user must hear about at once, as R would warn."""
    found = []
    if not converged:
        found.append(
            "k-means stopped before it converged, so these clusters can still be improved. "
            + ("Leave r_compat unset, or raise max_iter." if r_compat else "Raise max_iter.")
        )
    if empty := [c for c, mean in enumerate(centres[:, 0].tolist(), 1) if math.isnan(mean)]:
        found.append(
            f"Clusters that lost all their rows stay empty, as in R: {', '.join(map(str, empty))}. "
            "Try other starts, or leave r_compat unset."
        )
    return found


def described(fit: "KMeans", summary: Summary) -> Summary:
    """Add the result of ``fit`` to the summary that every clusterer has."""
    k, clusters = len(fit.withinss_), summary.tables["Clusters"]
    share = fit.betweenss_ / fit.totss_ if fit.totss_ else 0.0
    summary.title = "k-means"
    summary.headline = (
        f"{counted(k, 'cluster')} of {_sizes(clusters['rows'].tolist())} rows "
        f"{'accounts' if k == 1 else 'account'} for {share:.1%} of the total sum of squares."
    )
    summary.facts |= {
        "Algorithm": fit.algorithm_,
        "Starts": f"{fit.n_init_} ({fit.init_})",
        "Iterations": fit.n_iter_,
        "Within sum of squares": fit.inertia_,
        "Between sum of squares": fit.betweenss_,
        "Total sum of squares": fit.totss_,
    }
    if fit.sample_weight_ is not None:
        clusters["weight"] = fit.cluster_weights_
    clusters["sum of squares"] = fit.withinss_
    summary.tables["Cluster means"] = pd.DataFrame(
        fit.to_data_units(fit.cluster_centers_), clusters.index, fit.data_.columns
    )
    if fit.scale_ is not None:
        summary.notes.append("Means are in the original units, and sums of squares in z-scores.")
    summary.notes += problems(fit.converged_, fit.cluster_centers_, fit.r_compat)
    if not fit.r_compat:
        start = "" if fit.init_ == "given" else "makes one start from random rows and "
        summary.notes.append(
            f"R's kmeans {start}stops within 10 iterations of its own algorithm, so it can give "
            "other clusters; r_compat=True (--r-compat) repeats it."
        )
    summary.methods = _methods(fit)
    summary.references = [work for cited, work in _WORKS.items() if cited in summary.methods]
    return summary


def _methods(fit: "KMeans") -> str:
    n, d = len(fit.labels_), fit.data_.shape[1]
    rows = counted(n, "row" if fit.sample_weight_ is None else "weighted row")
    columns = counted(d, "variable" if fit.scale_ is None else "standardised variable")
    starts = "One run was" if fit.n_init_ == 1 else f"The best of {fit.n_init_} runs was kept, each"
    seeded = fit.init_ != "given" and is_whole(fit.random_state)
    return (
        f"The {rows} were divided into {counted(len(fit.withinss_), 'cluster')} by k-means on "
        f"{columns}, using {_ALGORITHMS[fit.algorithm_]}. {starts} started from "
        f"{_STARTS[fit.init_]}{f', with random seed {fit.random_state:.0f}' if seeded else ''}. "
        f"The run {'converged' if fit.converged_ else 'was stopped before it converged'}, with a "
        f"within-cluster sum of squares of {fit.inertia_:.7g}."
    )


def _sizes(sizes: list[int]) -> str:
    if len(sizes) > 6:
        return f"{min(sizes):,} to {max(sizes):,}"
    return joined(f"{size:,}" for size in sizes)
