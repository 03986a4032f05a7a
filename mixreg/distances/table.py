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
from mixreg.distances.compiling import DISTANCE, INDICES, ROW, STRIPS, SWEEP, TABLE, driver, pointer
from mixreg.distances.condensed import describe_pair, first_unusable, pairs_before
from mixreg.references import resolve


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
