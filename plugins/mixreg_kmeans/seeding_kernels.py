"""The inner loops of greedy k-means++, on rows laid out as for `mixreg_kmeans.kernels`."""

import numpy as np

from mixreg import lanes
from mixreg.arrays import Floats
from mixreg.compiled import kernel
from mixreg.lanes import WIDTH
from mixreg_kmeans.kernels import COLUMNS_IN_CACHE, all_distances, distances


@kernel()
def draw_candidates(
    strips: Floats,
    weights: Floats,
    gaps: Floats,
    newest: Floats,
    potential: Floats,
    uniforms: Floats,
    candidates: Floats,
) -> None:
    """For each start, one row for each of its uniforms, drawn in proportion to weight × gap.

    A gap is the squared distance to the nearest centre; ``gaps`` does not yet count ``newest``.
    ``potential`` is the running total of weight × gap over the strips.
    """
    (n_strips, d, _), (n_starts, n_trials) = strips.shape, uniforms.shape
    chances = np.empty(WIDTH)
    for start in range(n_starts):
        for trial in range(n_trials):
            point = uniforms[start, trial] * potential[n_strips, start]
            s, above = 0, n_strips
            while above - s > 1:
                middle = (s + above) // 2
                s, above = (middle, above) if potential[middle, start] <= point else (s, middle)
            gap = lanes.minimum(distances(strips, s, newest, start), lanes.load(gaps, s, start))
            lanes.store(gap * lanes.load(weights, s), chances, 0)
            point -= potential[s, start]
            drawn = 0
            for lane in range(WIDTH):
                if point >= 0 and chances[lane] > 0:
                    drawn = lane
                point -= chances[lane]
            for j in range(d):
                candidates[start * n_trials + trial, j] = strips[s, j, drawn]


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
