"""Student's t for one column: `Elliptical`, with EM's steps free of its matrices."""

import math
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Bools, Floats
from mixreg.compute.compiled import kernel
from mixreg.mixture.em import NoFit
from mixreg_families.base import COLLAPSED
from mixreg_families.elliptical import FIRST_DF, Elliptical, Points, df_terms, next_df


class T(Elliptical):
    family, per_column = "t", True

    def __init__(self, codings: dict[Any, Any]) -> None:
        super().__init__(codings, df=None)
        self._origin, self._unit = np.append(self.centre, [0, 0]), np.append(self.units, 1)

    @classmethod
    def coding(cls, column: pd.Series, rows: Bools) -> list[float]:
        """The median, and half the range of the middle 70%: outliers would swamp the variance."""
        y = cls.numbers(column.to_frame())[rows]
        low, middle, high = np.nanquantile(y, [0.15, 0.5, 0.85]).tolist()
        return [middle, (high - low) / 2 or float(np.nanstd(y))]

    def add_log_density(self, params: Floats, data: Points, out: Floats) -> None:
        out += _log_densities(self._standardised(params), data.values[:, 0].copy(), self.spread[0])

    def accumulate(self, params: Floats, data: Points, z: Floats) -> Any:
        return _sums(self._standardised(params), data.values[:, 0].copy(), np.ascontiguousarray(z))

    def m_step(self, stats: Any, previous: Floats) -> Floats:
        sizes, masses, sums, squares, logs, bends = stats.T
        locations, _, df = (params := self._standardised(previous)).T
        locations += sums / masses
        params[:, 1] = (squares - sums**2 / masses) / sizes
        if not params[:, 1].min() > COLLAPSED:
            raise NoFit(f"a class collapsed in {next(iter(self.codings))!r}")
        if previous.any():
            first, second = df_terms(df, (df + 1) / 2)
            slope = df / 2 * (sizes * first - logs - masses)
            df[:] = next_df(df, slope, slope + df**2 / 2 * (sizes * second + bends))
        return np.asarray(self._origin + params * self._unit)

    def _standardised(self, params: Floats) -> Floats:
        """Zeros stand for an infinite scale, under which all values weigh the same."""
        if params.any():
            return np.asarray((params - self._origin) / self._unit)
        return np.tile([0, np.inf, FIRST_DF], (len(params), 1))


@kernel()
def _log_densities(params: Floats, y: Floats, unit: float) -> Floats:
    logs = np.zeros((len(params), len(y)))
    for k in range(len(params)):
        location, df, width = params[k, 0], params[k, 2], params[k, 1] * params[k, 2]
        peak = math.lgamma((df + 1) / 2) - math.lgamma(df / 2)
        peak -= math.log(math.pi * width) / 2 + math.log(unit)
        for i in range(len(y)):
            if not math.isnan(y[i]):
                logs[k, i] = peak - (df + 1) / 2 * math.log(1 + (y[i] - location) ** 2 / width)
    return logs


@kernel()
def _sums(params: Floats, y: Floats, z: Floats) -> Floats:
    """For each class, with the residual r, q = df + r² / scale² and u = (df + 1) / q, the sums of
    z times 1, u, u·r, u·r², log(q / df) and (u − 2) / q."""
    sums = np.zeros((len(params), 6))
    for k in range(len(params)):
        location, precision, df = params[k, 0], 1 / params[k, 1], params[k, 2]
        for i in range(len(y)):
            if not math.isnan(y[i]):
                r = y[i] - location
                q = df + r * r * precision
                u = (df + 1) / q if precision else 1.0
                terms = (1.0, u, u * r, u * r * r, math.log(q / df), (u - 2) / q)
                for j in range(6):
                    sums[k, j] += z[k, i] * terms[j]
    return sums
