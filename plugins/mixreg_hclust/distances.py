"""The distances between the rows of a table, in R's condensed order: (1,2), (1,3), …, (2,3), …"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from numba import int64

from mixreg import InputError, Metric, lanes
from mixreg.arrays import Floats, Ints
from mixreg.compiled import kernel
from mixreg.inputs import LARGEST_VALUE, describe_row
from mixreg.lanes import WIDTH
from mixreg.limits import require_memory
from mixreg.parallel import map_threads
from mixreg.references import resolve
from mixreg_hclust.pointers import DISTANCE, INDICES, ROW, STRIPS, SWEEP, TABLE, driver, pointer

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


@dataclass(frozen=True)
class Rows:
    """Prepared rows, and the metric that compares them."""

    values: Floats
    names: pd.Index
    metric: Metric

    @property
    def terms(self) -> int:
        return int(self.values.shape[1])

    @cached_property
    def sweep(self) -> Any:
        """The compiled `Metric.sweep`, if there is one."""
        sweep = self.metric.sweep
        return sweep and pointer(resolve(sweep), SWEEP, f"metric {self.metric.name!r}")

    @property
    def all_by_sweep(self) -> bool:
        return not self._by_pairs.any()

    @cached_property
    def _by_pairs(self) -> Ints:
        """Which rows need `Metric.distance`: those with gaps, or all if there is no sweep."""
        has_gap = np.isnan(self.values).any(axis=1)
        return np.asarray(has_gap | (self.metric.sweep is None), np.int64)

    @cached_property
    def _strips(self) -> Floats:
        return lanes.to_strips(self.values)

    def take(self, rows: Ints) -> Self:
        return replace(self, values=self.values[rows], names=self.names[rows])

    def fill(self, first: int, last: int, out: Floats) -> None:
        if not self._by_pairs.all():
            fill = driver(_fill_by_sweeps, TABLE, STRIPS, SWEEP, int64, int64, ROW)
            fill(self.values, self._strips, self.sweep, first, last, out)
        if not self.all_by_sweep:
            function = resolve(self.metric.distance)
            distance = pointer(function, DISTANCE, f"metric {self.metric.name!r}")
            fill = driver(_fill_by_pairs, TABLE, INDICES, DISTANCE, int64, int64, ROW)
            fill(self.values, self._by_pairs, distance, first, last, out)
        if (place := first_unusable(out)) is not None:
            pair = describe_pair(self.names, pairs_before(first, len(self.names)) + place)
            cause = "They have no usable column in common" if math.isnan(out[place]) else ""
            raise InputError(
                f"The {self.metric.name} distance between {pair} is {out[place]}. "
                f"{cause or 'It must be finite and not negative'}: drop one of them, "
                "fill any gaps, or choose another metric."
            )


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


def require_matrix(n: int, copies: int = 1) -> None:
    """Refuse to store the distances between n objects if they do not fit in memory."""
    require_memory(
        copies * matrix_bytes(n),
        f"The matrix of distances between {n:,} objects",
        'HClust with linkage="single" or "ward" needs no matrix (with Euclidean distances, no '
        "gaps and r_compat unset), nor does KMeans. Or cluster a sample of the rows.",
    )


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


def _fill_by_pairs(
    values: Floats, wanted: Ints, distance: Any, first: int, last: int, out: Floats
) -> None:
    place = 0
    for i in range(first, last):
        x = values[i]
        for j in range(i + 1, len(values)):
            if wanted[i] | wanted[j]:
                out[place] = distance(x, values[j])
            place += 1


def _fill_by_sweeps(
    values: Floats, strips: Floats, sweep: Any, first: int, last: int, out: Floats
) -> None:
    n = len(values)
    to_all = np.empty(len(strips) * WIDTH)
    place = 0
    for i in range(first, last):
        sweep(values[i], strips, (i + 1) // WIDTH, len(strips), to_all)
        source, target = to_all[i + 1 : n], out[place:]
        for j in range(len(source)):
            target[j] = source[j]
        place += len(source)
