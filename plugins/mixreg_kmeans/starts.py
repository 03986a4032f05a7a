"""Starting centres, as starts x k x d. Random numbers are drawn here, on the caller's thread."""

import math

import numpy as np

from mixreg.arrays import Floats
from mixreg.lanes import WIDTH
from mixreg.rrandom import RRandom
from mixreg_kmeans import seeding_kernels
from mixreg_kmeans.rows import Rows

_MOST_STARTS_TOGETHER = 10
_MOST_GAPS = 2**21


def random_rows(values: Floats, distinct: Floats, k: int, n_init: int, stream: RRandom) -> Floats:
    """R's starts: k of the distinct rows, except that a lone start tries all rows first."""
    if n_init == 1:
        start = values[stream.sample(len(values), k) - 1]
        if len(set(map(tuple, start.tolist()))) == k:
            return start[None]
    return distinct[stream.samples(n_init, len(distinct), k) - 1]


def spread_rows(rows: Rows, k: int, n_init: int, stream: RRandom, n_jobs: int | None) -> Floats:
    """Greedy k-means++: each centre is the best of a few rows drawn by squared distance."""
    cumulative = rows.weights.cumsum()
    # The usual 2 + ln k candidates, and more where they help (many centres) and cost little.
    n_trials = max(2 + int(math.log(k)), min(k // 5, 64 // rows.strips.shape[1]))
    # Each start holds a number for each row: on a long table, in all at most half as many as it.
    at_once = max(1, rows.strips.shape[1] // 2, _MOST_GAPS // len(cumulative))
    starts: list[Floats] = []
    while n_starts := min(_MOST_STARTS_TOGETHER, n_init - len(starts)):
        drawn = cumulative.searchsorted(stream.runif(n_starts) * cumulative[-1])
        firsts = np.ascontiguousarray(rows.strips[drawn // WIDTH, :, drawn % WIDTH])
        uniforms = stream.runif((k - 1) * n_starts * n_trials).reshape(k - 1, n_starts, n_trials)
        for first in range(0, n_starts, at_once):
            own = slice(first, first + at_once)
            starts.extend(_spread(rows, firsts[own], uniforms[:, own].copy(), n_jobs))
    return np.array(starts)


def _spread(rows: Rows, firsts: Floats, uniforms: Floats, n_jobs: int | None) -> Floats:
    """The centres of several starts, as starts x k x d."""
    (n_strips, d, _), n_starts = rows.strips.shape, len(firsts)
    gaps, centres = (
        np.full((n_strips, n_starts, WIDTH), np.inf),
        np.empty((len(uniforms) + 1, n_starts, d)),
    )
    candidates, newest = firsts, firsts
    for number in range(len(centres)):
        totals = np.empty((n_strips, len(candidates)))
        rows.try_candidates(gaps, newest, candidates, totals, n_jobs)
        newest = centres[number]
        candidates = seeding_kernels.choose_and_draw(
            rows.strips, rows.weights, gaps, candidates, totals, newest, uniforms[number:]
        )
    return centres.transpose(1, 0, 2)
