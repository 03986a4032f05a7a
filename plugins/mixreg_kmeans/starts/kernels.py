"""The inner loops of greedy k-means++, on rows laid out as for `mixreg_kmeans.default.kernels`."""

import numpy as np

from mixreg.arrays import Floats
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import WIDTH
from mixreg.compute.parallel import map_threads
from mixreg_kmeans.default.kernels import COLUMNS_IN_CACHE, all_distances, distances
from mixreg_kmeans.default.passes import WeightedRows, row_blocks


@kernel()
def choose_and_draw(
    strips: Floats,
    weights: Floats,
    d2: Floats,
    tried: Floats,
    totals: Floats,
    newest: Floats,
    uniforms: Floats,
) -> Floats:
    """Set ``newest`` to each start's best candidate, and return the next round's, if there is one.

    They are rows drawn by ``uniforms[0]`` in proportion to weight × D². D² is the squared
    distance to the nearest centre; ``d2`` does not yet count ``newest``.
    """
    (n_strips, d, _), (n_rounds, n_starts, n_trials) = strips.shape, uniforms.shape
    candidates, n_tried = np.empty((n_starts * n_trials, d)), len(tried) // n_starts
    running, chances = np.zeros((n_strips + 1, len(tried))), np.empty(WIDTH)
    for s in range(n_strips):
        for c in range(len(tried)):
            running[s + 1, c] = running[s, c] + totals[s, c]
    for start in range(n_starts):
        best = start * n_tried
        for c in range(best, best + n_tried):
            best = c if running[n_strips, c] < running[n_strips, best] else best
        for j in range(d):
            newest[start, j] = tried[best, j]
        for trial in range(n_trials if n_rounds else 0):
            point = uniforms[0, start, trial] * running[n_strips, best]
            s, above = 0, n_strips
            while above - s > 1:
                middle = (s + above) // 2
                s, above = (middle, above) if running[middle, best] <= point else (s, middle)
            least = lanes.minimum(distances(strips, s, newest, start), lanes.load(d2, s, start))
            lanes.store(least * lanes.load(weights, s), chances, 0)
            point -= running[s, best]
            drawn = 0
            for lane in range(WIDTH):
                if point >= 0 and chances[lane] > 0:
                    drawn = lane
                point -= chances[lane]
            for j in range(d):
                candidates[start * n_trials + trial, j] = strips[s, j, drawn]
    return candidates


def try_candidates(
    rows: WeightedRows, d2: Floats, newest: Floats, candidates: Floats, n_jobs: int | None
) -> Floats:
    """Bring ``d2`` up to date, and total weight × D² by strip as if each candidate were added.

    Several starts share the pass, because reading wide rows costs as much as measuring them.
    """
    totals = np.empty((len(rows.strips), len(candidates)))

    def of_block(block: slice) -> None:
        strips, weights = rows.strips[block], rows.weights[block]
        _try_on_strips(strips, weights, d2[block], newest, candidates, totals[block])

    map_threads(of_block, row_blocks(len(rows.strips), candidates, WIDTH), n_jobs)
    return totals


@kernel()
def _try_on_strips(
    strips: Floats,
    weights: Floats,
    d2: Floats,
    newest: Floats,
    candidates: Floats,
    totals: Floats,
) -> None:
    n_trials, is_wide = len(candidates) // len(newest), strips.shape[1] > COLUMNS_IN_CACHE
    to_newest, to_candidates = np.empty((len(newest), WIDTH)), np.empty((len(candidates), WIDTH))
    for s in range(len(strips)):
        if is_wide:
            all_distances(strips, s, newest, to_newest)
            all_distances(strips, s, candidates, to_candidates)
        for start in range(len(newest)):
            least = lanes.load(to_newest, start) if is_wide else distances(strips, s, newest, start)
            lanes.store(lanes.minimum(least, lanes.load(d2, s, start)), d2, s, start)
            for c in range(start * n_trials, (start + 1) * n_trials):
                least = (
                    lanes.load(to_candidates, c) if is_wide else distances(strips, s, candidates, c)
                )
                least = lanes.minimum(least, lanes.load(d2, s, start))
                totals[s, c] = lanes.total(least * lanes.load(weights, s))
