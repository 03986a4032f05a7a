"""Ways to split complete rows into groups, from which EM starts."""

import numpy as np

from mixreg import RRandom, registry
from mixreg.arrays import Floats, Ints
from mixreg.compute.parallel import interruptible
from mixreg.compute.rmath import centre_and_scale
from mixreg.references import resolve

_CANDIDATES, _LLOYD_STEPS = 8, 3


def hierarchical(values: Floats, counts: list[int], use: str, ward: bool) -> dict[int, Ints]:
    """mclust's start for each number of groups: one tree, or quantiles for one column.

    ``use`` is "VARS" for the columns as they are, or "SVD" for their scaled principal components.
    """
    if values.shape[1] == 1:
        return {count: by_quantiles(values[:, 0], count) for count in counts}
    from mixreg_gmm.starts.agglomeration import agglomerate, cut

    return cut(agglomerate(values if use == "VARS" else scaled_svd(values), ward), counts)


@interruptible
def scaled_svd(values: Floats) -> Floats:
    """Z = Y V S^(−1/2), where Y = U S Vᵀ holds the z-scores (Scrucca and Raftery 2015)."""
    scores = z_scores(values)
    _, singular, axes = np.linalg.svd(scores, full_matrices=False)
    z: Floats = scores @ axes.T * (1 / np.sqrt(np.where(singular > 0, singular, 1.0)))
    return z


def z_scores(values: Floats) -> Floats:
    """R's ``scale``, without the constant columns; a column of zeros if all are constant."""
    centre, scale = centre_and_scale(values)
    varies = (values.min(axis=0) < values.max(axis=0)) & (scale > 0)  # Squares can underflow.
    if not varies.any():
        return np.zeros((len(values), 1))
    scores: Floats = (values[:, varies] - centre[varies]) / scale[varies]
    return scores


def by_quantiles(column: Floats, count: int) -> Ints:
    """Groups between ``count`` + 1 distinct quantiles. Tied data can leave a group empty."""
    ordered = np.sort(column)
    if np.count_nonzero(np.diff(ordered)) + 1 < count or count == 1:
        return np.zeros(len(column), np.int64)
    n_breaks = count + 1
    while len(breaks := np.unique(_quantiles(ordered, n_breaks))) <= count:
        n_breaks += 1
    surplus = np.argsort(np.diff(breaks), kind="stable")[: len(breaks) - count - 1]
    breaks = np.delete(breaks, surplus)
    return np.searchsorted(breaks[1:-1], column, side="right")


def by_kmeans(
    values: Floats, weights: Floats | None, count: int, n_init: int, stream: RRandom
) -> Ints:
    """The clusters of whichever KMeans is registered."""
    kmeans = resolve(registry.methods["KMeans"].estimator)
    fit = kmeans(count, n_init=n_init, random_state=stream).fit(values, sample_weight=weights)
    return np.asarray(fit.labels_, dtype=np.int64)


def by_quick_kmeans(values: Floats, count: int, generator: np.random.Generator) -> Ints:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007) and a few of Lloyd's steps."""
    norms = np.square(values).sum(axis=1)

    def squared_distances(centres: Floats) -> Floats:
        squares: Floats = norms - 2 * centres @ values.T + np.square(centres).sum(axis=1)[:, None]
        return squares.clip(min=0.0)

    chosen = [int(generator.integers(len(values)))]
    nearest = squared_distances(values[chosen])[0]
    for draws in generator.random((count - 1, _CANDIDATES)):
        totals = nearest.cumsum()
        candidates = np.searchsorted(totals, draws * totals[-1])
        with_each = np.minimum(nearest, squared_distances(values[candidates]))
        best = with_each.sum(axis=1).argmin()
        chosen, nearest = [*chosen, candidates[best]], with_each[best]
    labels: Ints = squared_distances(values[chosen]).argmin(axis=0)
    for _ in range(_LLOYD_STEPS):
        members = (labels == np.arange(count)[:, None]).astype(np.float64)
        centres = members @ values / np.maximum(members.sum(axis=1, keepdims=True), 1)
        labels = squared_distances(centres).argmin(axis=0)
    return labels


def at_random(values: Floats, count: int, stream: RRandom) -> Ints:
    """Each row joins the nearest, in z-scores, of ``count`` distinct rows drawn at random."""
    scores = z_scores(values)
    distinct = np.unique(scores, axis=0)
    centres = distinct[stream.sample(len(distinct), min(count, len(distinct))) - 1]
    labels: Ints = (np.square(centres).sum(axis=1) - 2 * scores @ centres.T).argmin(axis=1)
    return labels


def _quantiles(ordered: Floats, count: int) -> Floats:
    """R's type 7 at equally spaced levels, rounded as R rounds: data often sit on a break."""
    position = 1 + (len(ordered) - 1) * np.minimum(np.arange(count) * (1 / (count - 1)), 1.0)
    low = ordered[np.floor(position).astype(np.int64) - 1]
    high = ordered[np.ceil(position).astype(np.int64) - 1]
    share = position - np.floor(position)
    quantiles: Floats = np.where(low == high, low, (1 - share) * low + share * high)
    return quantiles
