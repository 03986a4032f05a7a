"""The inner loops of greedy k-means++, on rows laid out as for `mixreg_kmeans.kernels`."""

import numpy as np

from mixreg import lanes
from mixreg.arrays import Floats
from mixreg.compiled import kernel
from mixreg.lanes import WIDTH
from mixreg_kmeans.kernels import COLUMNS_IN_CACHE, all_distances, distances


@kernel()
def choose_and_draw(
    strips: Floats,
    weights: Floats,
    gaps: Floats,
    tried: Floats,
    totals: Floats,
    newest: Floats,
    uniforms: Floats,
) -> Floats:
    """Set ``newest`` to each start's best candidate, and return the next round's, if there is one.

    They are rows drawn by ``uniforms[0]`` in proportion to weight × gap. A gap is the squared
    distance to the nearest centre; ``gaps`` does not yet count ``newest``.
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
            gap = lanes.minimum(distances(strips, s, newest, start), lanes.load(gaps, s, start))
            lanes.store(gap * lanes.load(weights, s), chances, 0)
            point -= running[s, best]
            drawn = 0
            for lane in range(WIDTH):
                if point >= 0 and chances[lane] > 0:
                    drawn = lane
                point -= chances[lane]
            for j in range(d):
                candidates[start * n_trials + trial, j] = strips[s, j, drawn]
    return candidates


@kernel()
def try_candidates(
    strips: Floats,
    weights: Floats,
    gaps: Floats,
    newest: Floats,
    candidates: Floats,
    totals: Floats,
) -> None:
    """Bring ``gaps`` up to date, and total weight × gap by strip as if each candidate were added.

    Several starts share the pass, because reading wide rows costs as much as measuring them.
    """
    n_trials, is_wide = len(candidates) // len(newest), strips.shape[1] > COLUMNS_IN_CACHE
    to_newest, to_candidates = np.empty((len(newest), WIDTH)), np.empty((len(candidates), WIDTH))
    for s in range(len(strips)):
        if is_wide:
            all_distances(strips, s, newest, to_newest)
            all_distances(strips, s, candidates, to_candidates)
        for start in range(len(newest)):
            gap = lanes.load(to_newest, start) if is_wide else distances(strips, s, newest, start)
            lanes.store(lanes.minimum(gap, lanes.load(gaps, s, start)), gaps, s, start)
            for c in range(start * n_trials, (start + 1) * n_trials):
                gap = (
                    lanes.load(to_candidates, c) if is_wide else distances(strips, s, candidates, c)
                )
                gap = lanes.minimum(gap, lanes.load(gaps, s, start))
                totals[s, c] = lanes.total(gap * lanes.load(weights, s))
