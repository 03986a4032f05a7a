"""Distances stored as a triangle, and its mirror image: reading down a column is slow."""

from typing import NamedTuple, Self

import numpy as np
from numba import uint64

from mixreg.arrays import Floats, Ints
from mixreg.compute.compiled import kernel
from mixreg.compute.parallel import map_threads
from mixreg.distances.condensed import row_offsets
from mixreg.distances.precomputed import GivenDistances

_BAND = 512
_TILE = 8


class Triangle(NamedTuple):
    """One triangle of a matrix, whose entry (i, j) is at ``values[offsets[i] + j]``."""

    values: Floats
    offsets: Ints

    @classmethod
    def of(cls, given: GivenDistances) -> Self:
        """The upper triangle. Row-major distances are not copied."""
        n = len(given.names)
        offsets = row_offsets(n) if given.values.ndim == 1 else n * np.arange(n)
        return cls(given.values.ravel(), offsets)

    def mirrored(self, n_jobs: int | None) -> Self:
        """The lower triangle, from the upper."""
        n = len(self.offsets)
        lower = np.empty(n * (n - 1) // 2), np.arange(n) * np.arange(-1, n - 1) // 2
        upper = self.values.view()
        upper.flags.writeable = False  # So that one compiled kernel serves every caller.

        def mirror(first: int) -> None:
            _mirror(upper, self.offsets, *lower, first, min(first + _BAND, n))

        map_threads(mirror, range(0, n, _BAND)[::-1], n_jobs)
        return type(self)(*lower)


@kernel(inline="always")
def cell(offsets: Ints, i: int, j: int) -> int:
    """Where the distance between i and j is in an upper half. Unsigned, it needs no sign test."""
    return uint64(offsets[uint64(min(i, j))] + max(i, j))  # type: ignore[no-any-return]


@kernel()
def _mirror(
    upper: Floats, offsets: Ints, lower: Floats, lower_offsets: Ints, first: int, last: int
) -> None:
    """Write rows ``first:last`` of the lower half."""
    for start in range(0, last, _TILE):
        for i in range(max(first, start), last):
            row = lower_offsets[i]
            for j in range(start, min(start + _TILE, i)):
                lower[uint64(row + j)] = upper[uint64(offsets[uint64(j)] + i)]
