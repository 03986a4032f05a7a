"""A matrix of distances, in R's condensed order: (1,2), (1,3), …, (2,3), …"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
import pandas as pd

from mixreg.arrays import Floats, Ints
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import WIDTH
from mixreg.compute.parallel import map_threads
from mixreg.data.inputs import LARGEST_VALUE, describe_row
from mixreg.limits import require_memory

LARGEST_DISTANCE = LARGEST_VALUE * 1e3
_TERMS_AT_ONCE = 2**24
_PAIRS_AT_ONCE = 2**19


class Distances(Protocol):
    """Where the distances come from: a table and a metric, or the user."""

    @property
    def names(self) -> pd.Index: ...

    @property
    def terms(self) -> int:
        """The work that one distance takes."""

    def fill(self, first: int, last: int, out: Floats) -> None:
        """Write the distances from rows ``first:last`` to the rows after each."""


def pairs_before(row: Any, n: int) -> Any:
    """Where the distances from ``row`` to later rows begin."""
    return row * (2 * n - row - 1) // 2


def row_offsets(n: int) -> Ints:
    """The distance between rows i < j is at ``row_offsets(n)[i] + j``."""
    rows = np.arange(n)
    return np.asarray(pairs_before(rows, n) - rows - 1)


@kernel()
def are_usable(distances: Floats) -> bool:
    """Whether none is missing, negative or too large to square."""
    n_usable = 0
    for j in range(len(distances)):
        n_usable += (distances[j] >= 0) & (distances[j] < LARGEST_DISTANCE)
    return n_usable == len(distances)


def first_unusable(distances: Floats) -> int | None:
    """The place of the first value that is not usable."""
    if are_usable(distances):
        return None
    return int(np.argmin((distances >= 0) & (distances < LARGEST_DISTANCE)))


def describe_pair(names: pd.Index, place: int) -> str:
    """The two rows whose distance is at ``place``."""
    n = len(names)
    i = int(np.searchsorted(pairs_before(np.arange(n), n), place, side="right")) - 1
    return f"{describe_row(names, i)} and {describe_row(names, place - row_offsets(n)[i])}"


def map_blocks(
    function: Callable[[int, int, slice], Any], source: Distances, n_jobs: int | None, pairs: int
) -> list[Any]:
    """``function(first, last, places)`` for runs of rows with about that many ``pairs``."""
    n = len(source.names)
    starts = pairs_before(np.arange(n), n)
    size = max(1, min(pairs, _TERMS_AT_ONCE // source.terms))
    edges = np.unique([*np.searchsorted(starts, np.arange(0, starts[-1], size)), n - 1]).tolist()
    blocks = [(first, last, slice(starts[first], starts[last])) for first, last in pairwise(edges)]
    return map_threads(lambda block: function(*block), blocks, n_jobs, "Distances")


def matrix_bytes(n: int) -> int:
    return 8 * int(pairs_before(n - 1, n))


def condensed(source: Distances, n_jobs: int | None, squared: bool = False) -> Floats:
    """Every distance, followed by `WIDTH` zeros so that a kernel may read whole lanes."""
    out = np.empty(matrix_bytes(len(source.names)) // 8 + WIDTH)
    out[-WIDTH:] = 0

    def fill(first: int, last: int, places: slice) -> None:
        source.fill(first, last, out[places])
        if squared:
            np.square(out[places], out=out[places])

    map_blocks(fill, source, n_jobs, _PAIRS_AT_ONCE)
    return out


def square(source: Distances, n_jobs: int | None = None) -> Floats:
    """The n x n matrix of distances. It is refused if it would not fit in memory."""
    from mixreg.distances.table import TableDistances

    n = len(source.names)
    require_memory(3 * matrix_bytes(n), "The matrix", "Ask for fewer rows.")
    if not (isinstance(source, TableDistances) and source.all_by_sweep):
        from scipy.spatial.distance import squareform  # Slow to import.

        return np.asarray(squareform(condensed(source, n_jobs)[:-WIDTH]))
    # Sweeping both halves is quicker than mirroring one.
    out, size = np.empty((n, n)), 1 + min(_PAIRS_AT_ONCE, _TERMS_AT_ONCE // source.terms) // n

    def fill(first: int) -> None:
        source.from_rows(np.arange(first, min(first + size, n)), out[first : first + size])

    map_threads(fill, range(0, n, size), n_jobs, "Distances")
    return out
