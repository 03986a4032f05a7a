"""Mean shift with a flat kernel (Comaniciu and Meer 2002)."""

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg_density import kdtree
from mixreg_density.links import cheapest_rows
from mixreg_density.neighbours import sums_within

_MOST_SHIFTS = 300


def shifted_modes(
    points: Floats, copies: Ints, seeds: Floats, square: float, n_jobs: int | None
) -> Floats:
    """Move each seed to the mean of the points within the radius √``square``, until it rests.

    Of seeds that end within that radius of each other, the one with the most points is kept.
    """
    tree, seeds = kdtree.build(points), kdtree.build(seeds).points
    terms = np.column_stack([np.ones(len(points)), tree.points]) * copies[tree.order, None]
    counts, moving = np.zeros(len(seeds)), np.arange(len(seeds))
    for _ in range(1 + _MOST_SHIFTS):
        sums = sums_within(tree, terms, seeds[moving], square, n_jobs)
        counts[moving] = sums[:, 0]
        moving, sums = moving[sums[:, 0] > 0], sums[sums[:, 0] > 0]
        before, seeds[moving] = seeds[moving], sums[:, 1:] / sums[:, :1]
        moving = moving[np.square(seeds[moving] - before).sum(axis=1) > 1e-6 * square]
        if not len(moving):
            break
    rivals, modes = seeds[np.lexsort([*seeds.T[::-1], counts])[::-1]], []
    while len(rivals):
        modes.append(rivals[0].copy())
        rivals = rivals[np.square(rivals - rivals[0]).sum(axis=1) > square]
    return np.array(modes)


def nearest_modes(queries: Floats, modes: Floats, n_jobs: int | None) -> Ints:
    """The place of each query's nearest mode."""
    tree = kdtree.build(modes)
    return np.asarray(
        tree.order[cheapest_rows(tree, np.zeros(len(modes)), queries, np.inf, n_jobs)]
    )
