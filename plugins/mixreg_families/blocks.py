"""Exponential families: the log density is linear in features of the row, whose sums are the
sufficient statistics. A gap's features are zero. One matrix product serves all the columns."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from mixreg.arrays import Bools, Floats, Ints
from mixreg.data import variables
from mixreg.data.inputs import numeric_values
from mixreg.mixture.em import NoFit
from mixreg.mixture.families import require_in_range
from mixreg.mixture.layout import LEAST, POSITIVE, REAL
from mixreg.mixture.model import draw
from mixreg.mixture.product import Block

_COLLAPSED = 1e-10
"""Less of a column's variance than this is lost in the rounding of the features."""


class Linear(Block):
    """``data`` is rows x features."""

    def coefficients(self, params: Floats) -> Floats:
        """Classes x features."""
        raise NotImplementedError

    def add_log_density(self, params: Floats, data: Floats, out: Floats) -> None:
        out += self.coefficients(params) @ data.astype(np.float64, copy=False).T

    def accumulate(self, params: Floats, data: Floats, z: Floats) -> Floats:
        return z @ data

    def _require_values(self, sizes: Floats, least: float = 0.0) -> None:
        """``sizes`` is classes x columns."""
        if not (enough := (sizes > least).all(axis=0)).all():
            raise NoFit(f"a class collapsed in {list(self.codings)[enough.argmin()]!r}")


class Normal(Linear):
    """All means, then all variances. The features are 1, u and u², for the z-score u."""

    def __init__(self, codings: dict[Any, Any]) -> None:
        super().__init__(codings)
        self.centre, self.spread = np.array([*codings.values()]).T
        self.names = [(column, name) for name in ("mean", "variance") for column in codings]
        self.sets = np.repeat([REAL, POSITIVE], len(codings))
        self.scales = np.append(self.spread, self.spread**2)

    @staticmethod
    def coding(column: pd.Series, rows: Bools) -> list[float]:
        values = variables.measurements(column)[rows]
        return [float(np.nanmean(values)), float(np.nanstd(values))]

    def prepare(self, frame: pd.DataFrame, strict: bool) -> Floats:
        u = (numeric_values(frame[[*self.codings]], allow_gaps=True) - self.centre) / self.spread
        return _features(u, u**2)

    def coefficients(self, params: Floats) -> Floats:
        means, variances = self._standardised(params)
        constants = means**2 / variances + np.log(2 * math.pi * variances * self.spread**2)
        return np.concatenate([-constants / 2, means / variances, -0.5 / variances], axis=1)

    def m_step(self, stats: Floats, previous: Floats) -> Floats:
        sizes, sums, squares = _parts(stats, 3)
        means = sums / sizes
        self._require_values(variances := squares / sizes - means**2, _COLLAPSED)
        return np.concatenate([self.centre + means * self.spread, variances * self.spread**2], 1)

    def scores(self, params: Floats, data: Floats) -> Floats:
        (seen, u, _), (means, variances) = _parts(data, 3), self._standardised(params)
        residuals, variances = (u.T - means[:, :, None]) * seen.T, variances[:, :, None]
        of_means = residuals / (variances * self.spread[:, None])
        return np.hstack([of_means, (residuals**2 / variances - seen.T) / 2])

    def curvature(self, params: Floats, data: Floats, z: Floats) -> Floats:
        sizes = z @ _parts(data, 3)[0]
        return _diagonal(np.hstack([sizes / _parts(params, 2)[1], sizes / 2]))

    def sample(
        self, params: Floats, classes: Ints, generator: np.random.Generator
    ) -> dict[Any, Any]:
        means, variances = _parts(params[classes], 2)
        return dict(zip(self.codings, generator.normal(means, np.sqrt(variances)).T, strict=True))

    def _standardised(self, params: Floats) -> tuple[Floats, Floats]:
        means, variances = _parts(params, 2)
        return (means - self.centre) / self.spread, variances / self.spread**2


class Poisson(Linear):
    """The features are 1, y and log y!."""

    sets = POSITIVE

    def __init__(self, codings: dict[Any, Any]) -> None:
        super().__init__(codings)
        self.names = [(column, "rate") for column in codings]

    def prepare(self, frame: pd.DataFrame, strict: bool) -> Floats:
        y = numeric_values(frame[[*self.codings]], allow_gaps=True)
        for name, counts in zip(self.codings, np.nan_to_num(y.T), strict=True):
            require_in_range(frame[name], (counts >= 0) & (counts % 1 == 0), "poisson")
        return _features(y, special.gammaln(y + 1))

    def coefficients(self, params: Floats) -> Floats:
        return np.concatenate([-params, np.log(params), np.full(params.shape, -1.0)], axis=1)

    def m_step(self, stats: Floats, previous: Floats) -> Floats:
        sizes, sums, _ = _parts(stats, 3)
        self._require_values(sizes)
        return np.maximum(sums / sizes, LEAST)

    def scores(self, params: Floats, data: Floats) -> Floats:
        seen, y, _ = _parts(data, 3)
        return y.T - params[:, :, None] * seen.T

    def curvature(self, params: Floats, data: Floats, z: Floats) -> Floats:
        return _diagonal(params * (z @ _parts(data, 3)[0]))

    def sample(
        self, params: Floats, classes: Ints, generator: np.random.Generator
    ) -> dict[Any, Any]:
        return dict(zip(self.codings, generator.poisson(params[classes]).T, strict=True))


class Categorical(Linear):
    """The features are indicators of each column's categories."""

    sets: Ints

    def __init__(self, codings: dict[Any, Any]) -> None:
        super().__init__(codings)
        self.names = [(column, f"P({each})") for column in codings for each in codings[column]]
        self.sets = np.repeat(np.arange(len(codings)), [*map(len, codings.values())])
        self.together = np.equal.outer(self.sets, self.sets).astype(np.float64)

    @staticmethod
    def coding(column: pd.Series, rows: Bools) -> list[Any]:
        return variables.find_answers(column, rows)

    def prepare(self, frame: pd.DataFrame, strict: bool) -> Bools:
        return np.hstack(
            [
                variables.category_codes(frame[name], own, strict)[:, None] == range(len(own))
                for name, own in self.codings.items()
            ]
        )

    def coefficients(self, params: Floats) -> Floats:
        return np.log(np.maximum(params, LEAST))

    def m_step(self, stats: Floats, previous: Floats) -> Floats:
        counts = stats + LEAST  # A class in which nobody answered gets even chances.
        return np.asarray(counts / (counts @ self.together))

    def scores(self, params: Floats, data: Floats) -> Floats:
        return data.T - params[:, :, None] * (self.together @ data.T)

    def curvature(self, params: Floats, data: Floats, z: Floats) -> Floats:
        expected = params * (z @ data @ self.together)
        return _diagonal(expected) - expected[:, :, None] * params[:, None] * self.together

    def sample(
        self, params: Floats, classes: Ints, generator: np.random.Generator
    ) -> dict[Any, Any]:
        return {
            name: pd.Index(own)[draw(params[:, self.sets == j], classes, generator)]
            for j, (name, own) in enumerate(self.codings.items())
        }


def _features(values: Floats, more: Floats) -> Floats:
    return np.asarray(np.nan_to_num(np.hstack([~np.isnan(values), values, more]), copy=False))


def _parts(table: Floats, count: int) -> list[Floats]:
    """Its columns, cut into equal tables."""
    return [*table.reshape(len(table), count, -1).swapaxes(0, 1)]


def _diagonal(values: Floats) -> Floats:
    return values[:, :, None] * np.eye(values.shape[1])
