"""The distances between the rows of a table, by any metric."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numba import int64

from mixreg import InputError, Metric
from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.lanes import WIDTH
from mixreg.data.inputs import describe_row
from mixreg.distances.compiling import DISTANCE, INDICES, ROW, STRIPS, SWEEP, TABLE, driver, pointer
from mixreg.distances.condensed import describe_pair, first_unusable, pairs_before
from mixreg.references import resolve

_STRIPS_IN_CACHE = 16


@dataclass(frozen=True)
class TableDistances:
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

    @cached_property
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
        self._fill(self.values[first:last], np.arange(first, last) + 1, out)
        if (place := first_unusable(out)) is not None:
            pair = describe_pair(self.names, pairs_before(first, len(self.names)) + place)
            raise self._refusal(pair, out[place])

    def from_rows(self, rows: Ints, out: Floats | None = None) -> Floats:
        """The distances from some of the rows to all: a line for each of ``rows``."""
        out = np.empty((len(rows), len(self.names))) if out is None else out
        self._fill(self.values[rows], np.zeros(len(rows), np.int64), out.reshape(-1))
        out[np.arange(len(rows)), rows] = 0
        if (place := first_unusable(out.reshape(-1))) is not None:
            i, j = divmod(place, len(self.names))
            pair = f"{describe_row(self.names, rows[i])} and {describe_row(self.names, j)}"
            raise self._refusal(pair, out[i, j])
        return out

    def least_from(self, rows: Ints) -> Floats:
        """Each row's distance to the nearest of ``rows``."""
        if self.all_by_sweep:
            least = np.full(len(self._strips) * WIDTH, np.inf)
            lower = driver(_lower_by_sweeps, TABLE, STRIPS, SWEEP, ROW)
            lower(self.values[rows], self._strips, self.sweep, least)
            least[rows] = 0
            if first_unusable(least[: len(self.names)]) is None:
                return least[: len(self.names)]
        return np.asarray(self.from_rows(rows).min(axis=0))

    def from_points(self, points: Floats, noun: str) -> Floats:
        """As `from_rows`, for prepared rows from elsewhere. An error calls each a ``noun``."""
        out = np.empty((len(points), len(self.names)))
        self._fill(np.array(points, order="C"), np.zeros(len(points), np.int64), out.reshape(-1))
        for i, j in np.argwhere(np.isnan(out)):  # Such as 0/0 between an empty row and its copy.
            if not np.array_equal(points[i], self.values[j]):
                break
            out[i, j] = 0
        if (place := first_unusable(out.reshape(-1))) is not None:
            i, j = divmod(place, len(self.names))
            raise self._refusal(f"{describe_row(self.names, j)} and {noun} {i + 1}", out[i, j])
        return out

    def _fill(self, points: Floats, starts: Ints, out: Floats) -> None:
        """The distances from each point to the rows from its start on, end to end."""
        if not self._by_pairs.all():
            fill = driver(_fill_by_sweeps, TABLE, INDICES, STRIPS, int64, SWEEP, ROW)
            fill(points, starts, self._strips, len(self.values), self.sweep, out)
        has_gap = np.isnan(points).any(axis=1).astype(np.int64)
        if self.all_by_sweep and not has_gap.any():
            return
        fill, distance = _fill_by_pairs, resolve(self.metric.distance)
        if self.metric.compiled:
            fill = driver(fill, TABLE, INDICES, INDICES, TABLE, INDICES, DISTANCE, ROW)
            distance = pointer(distance, DISTANCE, f"metric {self.metric.name!r}")
        fill(points, starts, has_gap, self.values, self._by_pairs, distance, out)

    def _refusal(self, pair: str, distance: float) -> InputError:
        cause = "They have no usable column in common" if math.isnan(distance) else ""
        return InputError(
            f"The {self.metric.name} distance between {pair} is {distance}. "
            f"{cause or 'It must be finite and not negative'}: drop one of them, "
            "fill any gaps, or choose another metric."
        )


def _fill_by_pairs(
    points: Floats,
    starts: Ints,
    has_gap: Ints,
    values: Floats,
    wanted: Ints,
    distance: Any,
    out: Floats,
) -> None:
    place = 0
    for i in range(len(points)):
        x = points[i]
        for j in range(starts[i], len(values)):
            if has_gap[i] | wanted[j]:
                out[place] = distance(x, values[j])
            place += 1


def _fill_by_sweeps(
    points: Floats, starts: Ints, strips: Floats, n: int, sweep: Any, out: Floats
) -> None:
    to_all = np.empty(len(strips) * WIDTH)
    place = 0
    for i in range(len(points)):
        sweep(points[i], strips, starts[i] // WIDTH, len(strips), to_all)
        source, target = to_all[starts[i] : n], out[place:]
        for j in range(len(source)):
            target[j] = source[j]
        place += len(source)


def _lower_by_sweeps(points: Floats, strips: Floats, sweep: Any, least: Floats) -> None:
    """A few strips at a time, so that the table is read from memory once."""
    found = np.empty(_STRIPS_IN_CACHE * WIDTH)
    for first in range(0, len(strips), _STRIPS_IN_CACHE):
        part = strips[first : first + _STRIPS_IN_CACHE]
        target = least[first * WIDTH : (first + len(part)) * WIDTH]
        for i in range(len(points)):
            sweep(points[i], part, 0, len(part), found)
            for j in range(len(target)):
                target[j] = found[j] if found[j] < target[j] else target[j]
