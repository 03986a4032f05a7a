"""Exponential families: the log density is linear in features of the row, whose sums are the
sufficient statistics. A gap's features are zero. One matrix product serves all the columns."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from mixreg.arrays import Bools, Floats, Ints
from mixreg.data import variables
from mixreg.mixture.em import NoFit
from mixreg.mixture.layout import LEAST, POSITIVE, REAL
from mixreg.mixture.model import draw
from mixreg_families.base import COLLAPSED, BuiltIn, diagonal, is_count, is_positive, parts


class Linear(BuiltIn):
    """``data`` is rows x features. `scores` and `curvature` must be linear in it too."""

    n_fixed = 0
    """So many of the last features have a coefficient that never changes."""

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

    family, moments = "normal", ("mean", "variance")

    def __init__(self, codings: dict[Any, Any]) -> None:
        super().__init__(codings)
        self.centre, self.spread = np.array([*codings.values()]).T
        self.names = [(column, name) for name in self.moments for column in codings]
        self.sets = np.repeat([REAL, POSITIVE], len(codings))
        self.scales = np.append(self.spread, self.spread**2)

    @classmethod
    def coding(cls, column: pd.Series, rows: Bools) -> list[float]:
        values = cls.numbers(column.to_frame())[rows]
        return [float(np.nanmean(values)), float(np.nanstd(values))]

    def prepare(self, frame: pd.DataFrame, strict: bool) -> Floats:
        u = (self.numbers(frame[[*self.codings]]) - self.centre) / self.spread
        return _features(u, u**2)

    def coefficients(self, params: Floats) -> Floats:
        means, variances = self._standardised(params)
        constants = means**2 / variances + np.log(2 * math.pi * variances * self.spread**2)
        return np.concatenate([-constants / 2, means / variances, -0.5 / variances], axis=1)

    def m_step(self, stats: Floats, previous: Floats) -> Floats:
        sizes, sums, squares = parts(stats, 3)
        means = sums / sizes
        self._require_values(variances := squares / sizes - means**2, COLLAPSED)
        return np.concatenate([self.centre + means * self.spread, variances * self.spread**2], 1)

    def scores(self, params: Floats, data: Floats) -> Floats:
        seen, u, squares = (each.T for each in parts(data, 3))
        means, variances = (each[:, :, None] for each in self._standardised(params))
        residuals = u - means * seen
        of_variances = ((squares - means * (u + residuals)) / variances - seen) / 2
        return np.hstack([residuals / (variances * self.spread[:, None]), of_variances])

    def curvature(self, params: Floats, data: Floats, z: Floats) -> Floats:
        sizes = z @ parts(data, 3)[0]
        return diagonal(np.hstack([sizes / parts(params, 2)[1], sizes / 2]))

    def sample(
        self, params: Floats, classes: Ints, generator: np.random.Generator
    ) -> dict[Any, Any]:
        means, variances = parts(params[classes], 2)
        return dict(zip(self.codings, generator.normal(means, np.sqrt(variances)).T, strict=True))

    def _standardised(self, params: Floats) -> tuple[Floats, Floats]:
        means, variances = parts(params, 2)
        return (means - self.centre) / self.spread, variances / self.spread**2


class EqualNormal(Normal):
    """All classes have the same variances."""

    def __init__(self, codings: dict[Any, Any]) -> None:
        super().__init__(codings)
        self.shared = self.sets == POSITIVE

    def m_step(self, stats: Floats, previous: Floats) -> Floats:
        sizes, sums, squares = parts(stats, 3)
        within = (squares - sums**2 / sizes).sum(axis=0) / sizes.sum(axis=0)
        return super().m_step(np.hstack([sizes, sums, sums**2 / sizes + sizes * within]), previous)


class Lognormal(Normal):
    """The same for log y. Its Jacobian, −log y, is linear in the features too."""

    family, moments = "lognormal", ("mean of log", "variance of log")
    accepts = staticmethod(is_positive)

    @classmethod
    def numbers(cls, frame: pd.DataFrame) -> Floats:
        return np.log(super().numbers(frame))

    def coefficients(self, params: Floats) -> Floats:
        logs = np.concatenate([self.centre, self.spread, 0 * self.spread])
        return np.asarray(super().coefficients(params) - logs)

    def sample(
        self, params: Floats, classes: Ints, generator: np.random.Generator
    ) -> dict[Any, Any]:
        return {name: np.exp(y) for name, y in super().sample(params, classes, generator).items()}


class Gamma(Linear):
    """All means, then all shapes. The features are 1, u and log u, for u = y / its mean."""

    family, sets = "gamma", POSITIVE
    accepts = staticmethod(is_positive)

    def __init__(self, codings: dict[Any, Any]) -> None:
        super().__init__(codings)
        self.unit = np.array([*codings.values()])
        self.names = [(column, name) for name in ("mean", "shape") for column in codings]
        self.scales = np.append(self.unit, np.full(len(codings), 10.0))

    @classmethod
    def coding(cls, column: pd.Series, rows: Bools) -> float:
        return float(np.nanmean(cls.numbers(column.to_frame())[rows]))

    def prepare(self, frame: pd.DataFrame, strict: bool) -> Floats:
        u = self.numbers(frame[[*self.codings]]) / self.unit
        return _features(u, np.log(u))

    def coefficients(self, params: Floats) -> Floats:
        means, shapes = parts(params, 2)
        rates = shapes * self.unit / means
        constants = shapes * np.log(rates) - special.gammaln(shapes) - np.log(self.unit)
        return np.concatenate([constants, -rates, shapes - 1], axis=1)

    def m_step(self, stats: Floats, previous: Floats) -> Floats:
        """Solves log a − ψ(a) = log mean − mean log, by Minka's start and Newton steps in 1/a."""
        sizes, sums, logs = parts(stats, 3)
        self._require_values(gap := np.log(sums / sizes) - logs / sizes, COLLAPSED)
        a = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
        for _ in range(3):
            a = 1 / (1 / a + (np.log(a) - special.psi(a) - gap) / (a - a**2 * special.zeta(2, a)))
        return np.concatenate([sums / sizes * self.unit, a], axis=1)

    def scores(self, params: Floats, data: Floats) -> Floats:
        seen, u, logs = (each.T for each in parts(data, 3))
        means, a = (each[:, :, None] for each in parts(params, 2))
        means = means / self.unit[:, None]
        of_shapes = (np.log(a / means) + 1 - special.psi(a)) * seen + logs - u / means
        return np.hstack([a * (u / means - seen), a * of_shapes])

    def curvature(self, params: Floats, data: Floats, z: Floats) -> Floats:
        sizes, a = z @ parts(data, 3)[0], parts(params, 2)[1]
        return diagonal(np.hstack([sizes * a, sizes * (a**2 * special.zeta(2, a) - a)]))

    def sample(
        self, params: Floats, classes: Ints, generator: np.random.Generator
    ) -> dict[Any, Any]:
        means, shapes = parts(params[classes], 2)
        drawn = np.maximum(generator.gamma(shapes, means / shapes), LEAST * self.unit)
        return dict(zip(self.codings, drawn.T, strict=True))


class Poisson(Linear):
    """The features are 1, y and log y!."""

    family, sets = "poisson", POSITIVE
    accepts = staticmethod(is_count)

    def __init__(self, codings: dict[Any, Any]) -> None:
        super().__init__(codings)
        self.names = [(column, "rate") for column in codings]
        self.n_fixed = len(codings)

    def prepare(self, frame: pd.DataFrame, strict: bool) -> Floats:
        y = self.numbers(frame[[*self.codings]])
        return _features(y, special.gammaln(y + 1))

    def coefficients(self, params: Floats) -> Floats:
        return np.concatenate([-params, np.log(params), np.full(params.shape, -1.0)], axis=1)

    def m_step(self, stats: Floats, previous: Floats) -> Floats:
        sizes, sums, _ = parts(stats, 3)
        self._require_values(sizes)
        return np.maximum(sums / sizes, LEAST)

    def scores(self, params: Floats, data: Floats) -> Floats:
        seen, y, _ = parts(data, 3)
        return y.T - params[:, :, None] * seen.T

    def curvature(self, params: Floats, data: Floats, z: Floats) -> Floats:
        return diagonal(params * (z @ parts(data, 3)[0]))

    def sample(
        self, params: Floats, classes: Ints, generator: np.random.Generator
    ) -> dict[Any, Any]:
        return dict(zip(self.codings, generator.poisson(params[classes]).T, strict=True))


class Categorical(Linear):
    """The features are indicators of each column's categories."""

    family = "categorical"
    sets: Ints

    def __init__(self, codings: dict[Any, Any]) -> None:
        super().__init__(codings)
        self.names = [(column, f"P({each})") for column in codings for each in codings[column]]
        self.sets = np.repeat(np.arange(len(codings)), [*map(len, codings.values())])
        self.together = np.equal.outer(self.sets, self.sets).astype(np.float64)

    @classmethod
    def coding(cls, column: pd.Series, rows: Bools) -> list[Any]:
        return variables.find_answers(column, rows)

    def prepare(self, frame: pd.DataFrame, strict: bool) -> Bools:
        return np.vstack(
            [
                variables.category_codes(frame[name], own, strict) == np.arange(len(own))[:, None]
                for name, own in self.codings.items()
            ]
        ).T

    def coefficients(self, params: Floats) -> Floats:
        return np.log(np.maximum(params, LEAST))

    def m_step(self, stats: Floats, previous: Floats) -> Floats:
        counts = np.maximum(stats, LEAST)  # A class in which nobody answered gets even chances.
        return np.asarray(counts / (counts @ self.together))

    def scores(self, params: Floats, data: Floats) -> Floats:
        return data.T - params[:, :, None] * (self.together @ data.T)

    def curvature(self, params: Floats, data: Floats, z: Floats) -> Floats:
        expected = params * (z @ data @ self.together)
        return diagonal(expected) - expected[:, :, None] * params[:, None] * self.together

    def sample(
        self, params: Floats, classes: Ints, generator: np.random.Generator
    ) -> dict[Any, Any]:
        return {
            name: pd.Index(own)[draw(params[:, self.sets == j], classes, generator)]
            for j, (name, own) in enumerate(self.codings.items())
        }


def _features(values: Floats, more: Floats) -> Floats:
    gaps = np.isnan(values)
    if gaps.any():
        values, more = np.where(gaps, 0, values), np.where(gaps, 0, more)
    return np.vstack([~gaps.T, values.T, more.T]).T
