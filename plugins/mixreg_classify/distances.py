"""Squared distances from rows to class means after whitening, and what follows from them."""

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import WIDTH
from mixreg.compute.parallel import map_threads
from mixreg.limits import require_memory

IN_PARTS = "Take fewer rows at a time."
_PRODUCTS_AT_ONCE = 2**26


def squared_distances(
    values: Floats, means: Floats, whiteners: Floats, n_jobs: int | None
) -> Floats:
    """D[i, g] = ‖W_g (x_i − μ_g)‖². ``whiteners`` is G x r x d, or 1 x r x d for a shared W."""
    if len(whiteners) == len(means):
        origins, targets = means, np.zeros((len(means), 1, whiteners.shape[1]))
    else:
        origins = means.mean(axis=0, keepdims=True)
        targets = ((means - origins) @ whiteners[0].T)[None]
    # A triangular whitener's rows end early.
    ends = whiteners.shape[2] - np.abs(whiteners).sum(axis=0)[:, ::-1].astype(bool).argmax(axis=1)
    origins, maps = origins.copy(), whiteners.copy()  # Row-major and writable, as compiled.
    require_memory(8 * len(values) * len(means), "Each row's distance to each class", IN_PARTS)
    distances = np.empty((len(values), len(means)))
    step = WIDTH * (1 + _PRODUCTS_AT_ONCE // (WIDTH * (whiteners.size + 32 * values.shape[1])))

    def measure(start: int) -> None:
        rows = slice(start, start + step)
        _measure(values[rows], origins, maps, ends, targets, distances[rows])

    map_threads(measure, range(0, len(values), step), n_jobs)
    return distances


@kernel()
def _measure(
    values: Floats, origins: Floats, maps: Floats, ends: Ints, targets: Floats, distances: Floats
) -> None:
    """‖map_h (x − origin_h) − target_ht‖² for each map h and each of its targets t."""
    n, d = values.shape
    n_maps, n_targets, rank = targets.shape
    strip, centred = np.zeros((d, WIDTH)), np.empty((d, WIDTH))
    sums = np.empty((n_targets, WIDTH))
    for start in range(0, n, WIDTH):
        rows = min(WIDTH, n - start)
        for i in range(rows):
            for j in range(d):
                strip[j, i] = values[start + i, j]
        for h in range(n_maps):
            for j in range(d):
                lanes.store(lanes.load(strip, j) - origins[h, j], centred, j)
            for t in range(n_targets):
                lanes.store(0.0, sums, t)
            for k in range(rank):
                z = lanes.full(0.0)
                for j in range(ends[k]):
                    z = lanes.fma(lanes.load(centred, j), maps[h, k, j], z)
                for t in range(n_targets):
                    gap = z - targets[h, t, k]
                    lanes.store(lanes.fma(gap, gap, lanes.load(sums, t)), sums, t)
            for t in range(n_targets):
                for i in range(rows):
                    distances[start + i, h * n_targets + t] = sums[t, i]


def posteriors(distances: Floats, log_weights: Floats) -> Floats:
    """Probabilities ∝ exp(log_weight_g − D_g / 2), written over ``distances``."""
    _normalise(distances, log_weights)
    return distances


@kernel()
def _normalise(table: Floats, log_weights: Floats) -> None:
    n, n_classes = table.shape
    terms = np.zeros((n_classes, WIDTH))
    for start in range(0, n, WIDTH):
        rows = min(WIDTH, n - start)
        largest, total = lanes.full(-np.inf), lanes.full(0.0)
        for g in range(n_classes):
            for i in range(rows):
                terms[g, i] = log_weights[g] - 0.5 * table[start + i, g]
            largest = lanes.maximum(largest, lanes.load(terms, g))
        for g in range(n_classes):
            term = lanes.exp(lanes.load(terms, g) - largest)
            lanes.store(term, terms, g)
            total += term
        for g in range(n_classes):
            lanes.store(lanes.load(terms, g) / total, terms, g)
            for i in range(rows):
                table[start + i, g] = terms[g, i]


@kernel()
def most_probable(distances: Floats, log_weights: Floats) -> Ints:
    """For each row, the first class with the largest log_weight_g − D_g / 2."""
    winners = np.empty(len(distances), np.int64)
    for i in range(len(distances)):
        winner, best = 0, -np.inf
        for g in range(len(log_weights)):
            score = log_weights[g] - 0.5 * distances[i, g]
            winner = g if score > best else winner
            best = max(score, best)
        winners[i] = winner
    return winners


@kernel()
def n_near_ties(shares: Floats, margin: float) -> int:
    """The rows whose second largest share is within a relative ``margin`` of the largest."""
    count = 0
    for i in range(len(shares)):
        best = second = -np.inf
        for g in range(shares.shape[1]):
            second = max(second, min(best, shares[i, g]))
            best = max(best, shares[i, g])
        count += second >= best * (1 - margin)
    return count
