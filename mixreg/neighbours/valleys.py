"""Whether a valley of density is deeper than chance makes one in a single cloud.

A ball at the pass of a valley holds m rows, and an equal ball at the peak on one side holds N. The
root of a count has a standard error of ½, so the depth is √2 (√N − √m) standard errors. Both places
were picked for being extreme, so the depth that counts rises with the number of places.
"""

import numpy as np
from scipy.special import fdtri

from mixreg.arrays import Floats
from mixreg.neighbours.kdtree import kd_tree
from mixreg.neighbours.nearest import core_squares

_PROBES = 512
_SCALE = 1.2
"""Set on clouds without groups. benchmarks/valleys.py counts how many of them are then split."""
_CHANCE = 0.01


def rows_needed(floor: float, n: int, breadth: float = 1) -> float:
    """The rows that a peak must have in a ball that holds ``floor`` other rows at the pass.

    The best of k places is about √log k standard errors out. So is the worst, which is the pass in
    a thin cloud. Across a ``breadth`` of several balls, all must be low at once.
    """
    places = max(n / (4 * floor + 4), 2)
    depth = _SCALE * np.sqrt(np.log(places)) * (1 + breadth**-0.5)
    return float((np.sqrt(floor) + depth / np.sqrt(2)) ** 2)


def clearances(values: Floats, cores: Floats, k: int, n_jobs: int | None = None) -> Floats:
    """For each row, the length of a link beyond which the row is a real peak on its side.

    The link is one of `spanning_tree(values, k)`, which also gives the ``cores``. They must not be
    0, and k must be at least 2.
    """
    n = len(values)
    dimension = _dimension(values, cores, k)
    breadth = max(n / (4 * k), 1) ** (1 - 1 / dimension)
    # A far group can be too small for any count. The ratio of two balls' volumes is an F variate.
    lengths = cores * fdtri(2 * k - 2, 2 * k - 2, 1 - _CHANCE / n) ** (1 / dimension)
    balls, tree = {1: rows_needed(k - 1, n, breadth)}, kd_tree(values, n_jobs)
    if values.shape[1] > 1:  # Along a line, such gaps are common by chance.
        # A link across a gap has an empty ball of half its length. That counts as Anscombe's ⅜.
        balls[2] = rows_needed(3 / 8, n)
    for factor, others in balls.items():
        if (count := 1 + int(np.ceil(others))) <= n:
            lengths = np.minimum(lengths, factor * np.sqrt(core_squares(tree, count, None, n_jobs)))
    return np.asarray(lengths * (1 + 1e-9))  # On a grid, equal lengths differ by rounding.


def _dimension(values: Floats, cores: Floats, k: int) -> float:
    """The power of the radius by which a ball's count grows from k to a quarter of the rows."""
    step = 1 + len(values) // _PROBES
    probes = values[::step]
    count = min(len(probes), max(len(probes) // 4, 2 * k // step, 2))
    widening = np.median(np.sqrt(core_squares(kd_tree(probes), count, None, 1)) / cores[::step])
    if widening <= 1:
        return 1
    growth = (count - 1) * step / (k - 1)
    return float(np.clip(np.log(growth) / np.log(widening), 1, values.shape[1]))
