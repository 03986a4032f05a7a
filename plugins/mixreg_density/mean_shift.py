"""Mean shift with a flat kernel (Comaniciu and Meer 2002)."""

from typing import NamedTuple

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.neighbours.balls import counts_within, sums_within
from mixreg.neighbours.kdtree import KDTree, kd_tree
from mixreg.neighbours.nearest import core_squares, nearest_rows
from mixreg.neighbours.valleys import rows_needed
from mixreg_density.probes import probes, sorted_distinct

_MOST_SHIFTS = 300
_SHARES = 4, 8, 16, 64
_FEWEST_ROWS = 5
_NEIGHBOURS = 8
_WAY = np.linspace(0, 1, 21)[:, None, None]


class Modes(NamedTuple):
    """Highest first."""

    radius: float
    places: Floats
    tops: Ints
    """For each mode, the highest of its cluster."""


def all_modes(points: Floats, radius: float, n_jobs: int | None) -> Modes:
    """Each mode as a cluster of its own."""
    places, _ = _shifted(kd_tree(points, n_jobs), sorted_distinct(points), radius, n_jobs)
    return Modes(radius, places, np.arange(len(places)))


def real_modes(points: Floats, n_jobs: int | None) -> Modes:
    """Modes joined unless a real valley parts them, at the radius that finds the most clusters.

    The radii are the usual distances that hold from a quarter to a 64th of the points. Of equals,
    the widest wins, unless it parts clearly more points from their near neighbours.
    """
    tree, distinct, found = kd_tree(points, n_jobs), sorted_distinct(points), []
    few = probes(distinct)
    least = int(np.clip(len(few) // 4, 2, 1 + _FEWEST_ROWS))
    counts = {max(len(few) // share, least) for share in _SHARES}
    for count in sorted(counts, reverse=True):
        # The margin keeps neighbours on a grid from being lost to rounding.
        radius = float(np.median(np.sqrt(core_squares(kd_tree(few), count)))) * (1 + 1e-9)
        places, heights = _shifted(tree, distinct, radius, n_jobs)
        kept = heights >= min(heights[0], _FEWEST_ROWS)
        found.append(_joined(tree, places[kept], heights[kept], radius, n_jobs))
    near = nearest_rows(kd_tree(few), least)[1]
    labels = [modes.tops[nearest_modes(few, modes.places, 1)] for modes in found]
    sizes = np.array([len(np.unique(each)) for each in labels])
    parted = np.array([(each[near] != each[:, None]).any(axis=1).sum() for each in labels])
    parted = np.where(sizes == sizes.max(), parted, np.inf)
    return found[np.argmax(parted < rows_needed(parted.min(), len(few)))]


def nearest_modes(points: Floats, places: Floats, n_jobs: int | None) -> Ints:
    """Which of the ``places`` is nearest to each point."""
    return nearest_rows(kd_tree(places), 1, points, n_jobs)[1][:, 0]


def _shifted(
    tree: KDTree, distinct: Floats, radius: float, n_jobs: int | None
) -> tuple[Floats, Floats]:
    """Move seeds to the mean of the points within ``radius``, until they rest.

    Returns the modes, highest first, and their counts. None is in reach of a higher one.
    """
    # One seed in each occupied cell of a grid, or in an even spread of such cells.
    seeds = probes(distinct[np.unique(np.round(distinct / radius), axis=0, return_index=True)[1]])
    seeds = seeds[kd_tree(seeds).order]  # Neighbours walk the tree together.
    counts, moving = np.zeros(len(seeds)), np.arange(len(seeds))
    for _ in range(1 + _MOST_SHIFTS):
        counts[moving], sums = sums_within(tree, radius, seeds[moving], n_jobs)
        # Rounding can carry a seed out of a tiny radius.
        moving, sums = moving[counts[moving] > 0], sums[counts[moving] > 0]
        before, seeds[moving] = seeds[moving], sums / counts[moving, None]
        moving = moving[np.linalg.norm(seeds[moving] - before, axis=1) > 1e-3 * radius]
        if not len(moving):
            break
    rivals, kept = np.lexsort([*seeds.T[::-1], counts])[::-1], []
    while len(rivals):
        kept.append(rivals[0])
        rivals = rivals[np.linalg.norm(seeds[rivals] - seeds[rivals[0]], axis=1) > radius]
    return seeds[kept], counts[kept]


def _joined(
    tree: KDTree, places: Floats, heights: Floats, radius: float, n_jobs: int | None
) -> Modes:
    """Join modes over the passes on the straight ways between neighbours, the highest first."""
    tops = np.arange(len(places))
    near = nearest_rows(kd_tree(places), min(len(places), 1 + _NEIGHBOURS))[1]
    pairs = np.unique(np.sort([tops.repeat(near.shape[1]), near.ravel()], axis=0), axis=1).T
    starts, ends = places[pairs.T]
    ways = (starts + _WAY * (ends - starts)).reshape(-1, places.shape[1])
    passes = counts_within(tree, radius, ways, n_jobs=n_jobs).reshape(len(_WAY), -1).min(axis=0)
    for i in np.argsort(-passes, kind="stable"):
        higher, lower = np.sort(tops[pairs[i]])
        if heights[lower] < rows_needed(passes[i], len(tree.order)):
            tops[tops == lower] = higher
    # A lesser mode that is under twice the height of a pass would draw rows from the other side.
    across, kept = tops[pairs[:, 0]] != tops[pairs[:, 1]], np.ones(len(places), bool)
    kept[pairs[across[:, None] & (heights[pairs] < 2 * passes[:, None])]] = False
    kept[tops] = True
    return Modes(radius, places[kept], (kept.cumsum() - 1)[tops[kept]])
