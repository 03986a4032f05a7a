"""Each column's least and largest value, in one pass at the speed of memory."""

import numpy as np

from mixreg.arrays import Floats
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import WIDTH


def column_ranges(values: Floats) -> tuple[Floats, bool]:
    """The 2 x d ends of a row-major table, gaps aside, and whether it may have gaps."""
    n, d = values.shape
    # The cells are folded onto a strip of whole rows that fills the lanes, however few the columns.
    rows = min(n, WIDTH if d < WIDTH else 1)
    ends = np.empty((2, max(1, rows * d)))
    total = _fold(values.reshape(-1), ends)
    ends = ends[:, : rows * d].reshape(2, rows, d)
    return np.array(
        [ends[0].min(0, initial=np.inf), ends[1].max(0, initial=-np.inf)]
    ), total != total


@kernel(allocates=False)
def _fold(cells: Floats, ends: Floats) -> float:
    """Also returns the sum, which is NaN if any cell is."""
    width, sums, total = ends.shape[1], lanes.full(0.0), 0.0
    for j in range(width):
        ends[0, j], ends[1, j] = np.inf, -np.inf
    for start in range(0, len(cells), width):
        length = min(width, len(cells) - start)
        for j in range(0, length - WIDTH + 1, WIDTH):
            x = lanes.load(cells, start + j)
            lanes.store(lanes.minimum(x, lanes.load(ends, 0, j)), ends, 0, j)
            lanes.store(lanes.maximum(x, lanes.load(ends, 1, j)), ends, 1, j)
            sums += x
        for j in range(length - length % WIDTH, length):
            cell = cells[start + j]
            ends[0, j] = cell if cell < ends[0, j] else ends[0, j]
            ends[1, j] = cell if cell > ends[1, j] else ends[1, j]
            total += cell
    return total + lanes.total(sums)
