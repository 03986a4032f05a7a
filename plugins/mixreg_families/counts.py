"""Counts by their tallies: a density is looked up, and an M-step sees only the distinct values.

Arrays here are classes x columns x values, after any axes of free parameters.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import special

from mixreg.arrays import Bools, Floats, Ints
from mixreg.compute.compiled import kernel
from mixreg.mixture.em import NoFit
from mixreg.mixture.families import require_in_range
from mixreg.mixture.layout import BOUNDARY, LEAST, POSITIVE
from mixreg.mixture.product import Limits
from mixreg_families.base import BuiltIn, is_count

_LEAST_DISPERSION = 1e-6
"""Below this the difference from a Poisson count is lost in the rounding of log Γ."""
_LOG_ODDS = 25.0
_NEWTON_STEPS, _HALVINGS, _LONGEST, _SHORT = 12, 8, 2.0, 0.3


@dataclass(frozen=True)
class Coded:
    """Rows x columns of places among the ``values``. A gap's is just past them."""

    places: Ints
    values: Floats

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.places[rows], self.values)


@dataclass(frozen=True)
class Tally:
    """The weight of each value."""

    weights: Floats
    values: Floats

    def __add__(self, other: Self) -> Self:
        if other.values is self.values:
            return type(self)(self.weights + other.weights, self.values)
        values = np.union1d(self.values, other.values)
        weights = np.zeros((*self.weights.shape[:2], len(values)))
        for each in (self, other):
            weights[:, :, values.searchsorted(each.values)] += each.weights
        return type(self)(weights, values)


class Counts(BuiltIn):
    """A subclass gives its law in the free parameters: logarithms, and log-odds, for which a point
    has two probabilities. With ``inflated``, the last is the log-odds of an extra zero."""

    accepts = staticmethod(is_count)
    inflated: ClassVar[bool] = False
    free: ClassVar[list[tuple[str, ...]]]
    """The names of each free parameter's entries."""

    def __init__(self, codings: dict[Any, Any]) -> None:
        super().__init__(codings)
        free = [*self.free, ("P(count)", "P(extra zero)")] if self.inflated else self.free
        self.names = [(column, name) for column in codings for each in free for name in each]
        widths = np.array([*map(len, free)])
        self.is_odds, self.entries = widths == 2, widths.cumsum() - 1
        runs = np.arange(len(codings) * len(free)).reshape(len(codings), -1)
        self.sets = np.where(self.is_odds, runs, POSITIVE).repeat(widths, axis=1).ravel()
        self.sets[self.sets >= 0] = np.unique(self.sets[self.sets >= 0], return_inverse=True)[1]
        least = [_LEAST_DISPERSION if each == ("dispersion",) else 1e-12 for each in free]
        self.lower = np.where(self.is_odds, -_LOG_ODDS, np.log(least))[:, None, None]
        self.upper = np.where(self.is_odds, _LOG_ODDS, 100)[:, None, None]

    def log_mass(self, theta: Floats, y: Floats) -> Floats:
        """Without extra zeros."""
        raise NotImplementedError

    def derivatives(self, theta: Floats, y: Floats) -> tuple[list[Any], list[list[Any]]]:
        """The first and second, of `log_mass`."""
        raise NotImplementedError

    def guess(self, mean: Floats, variance: Floats) -> list[Floats]:
        """The free parameters, by moments."""
        raise NotImplementedError

    def counts(self, theta: Floats, generator: np.random.Generator) -> Ints:
        """Rows x columns, from free parameters x rows x columns."""
        raise NotImplementedError

    def prepare(self, frame: pd.DataFrame, strict: bool) -> Coded:
        y = self.numbers(frame[[*self.codings]])
        places, values = pd.factorize(y.ravel(), sort=True)
        return Coded(np.where(places < 0, len(values), places).reshape(y.shape), values)

    def add_log_density(self, params: Floats, data: Coded, out: Floats) -> None:
        logs = np.ascontiguousarray(_with_gap(self._logs(self._theta(params), data.values)))
        out += _looked_up(np.require(data.places, np.int64, ["C", "W"]), logs)

    def accumulate(self, params: Floats, data: Coded, z: Floats) -> Tally:
        weights = np.zeros((len(z), len(self.codings), len(data.values) + 1))
        _add_up(
            np.require(data.places, np.int64, ["C", "W"]),
            np.require(z, np.float64, ["C", "W"]),
            weights,
        )
        return Tally(weights[:, :, :-1], data.values)

    def m_step(self, stats: Tally, previous: Floats) -> Floats:
        """Newton's steps until they are short, each halved until it gains."""
        w, y = stats.weights, stats.values
        if not (sizes := w.sum(axis=2)).all():
            raise NoFit(f"a class has no value of {[*self.codings][sizes.all(axis=0).argmin()]!r}")
        theta = self._theta(previous) if previous.any() else self._start(w / sizes[..., None], y)
        theta = theta.clip(self.lower, self.upper)
        level = (w * self._logs(theta, y)).sum(axis=2)
        for _ in range(_NEWTON_STEPS):
            step = self._newton(theta, w, y)
            if np.abs(step).max() < 1e-6:  # Its gain would be lost in rounding.
                return self._params((theta + step).clip(self.lower, self.upper))
            before = theta
            for _ in range(_HALVINGS):
                tried = (before + step).clip(self.lower, self.upper)
                reached = (w * self._logs(tried, y)).sum(axis=2)
                gains = reached >= level - 1e-12 * sizes
                theta, level = np.where(gains, tried, theta), np.where(gains, reached, level)
                if gains.all():
                    break
                step = np.where(gains, step, step / 2)
            if np.abs(theta - before).max() < _SHORT:
                break
        return self._params(theta)

    def scores(self, params: Floats, data: Coded) -> Floats:
        theta = self._theta(params)
        slopes = self._slopes(theta, data.values)[0] * self._inside(theta)[..., None]
        every = _with_gap(np.einsum("pe,pkcv->kcev", self._moves(), slopes))
        own = [every[:, j].take(places, axis=2) for j, places in enumerate(data.places.T)]
        return np.hstack(own)

    def curvature(self, params: Floats, data: Coded, z: Floats) -> Floats:
        theta, w, moves = (
            self._theta(params),
            self.accumulate(params, data, z).weights,
            self._moves(),
        )
        inside = self._inside(theta)
        bends = -(self._slopes(theta, data.values)[1] * w).sum(axis=4) * inside * inside[:, None]
        total = np.einsum("pe,qf,pqkc,cd->kcedf", moves, moves, bends, np.eye(len(self.codings)))
        return np.asarray(total.reshape(len(params), params.shape[1], -1))

    def sample(
        self, params: Floats, classes: Ints, generator: np.random.Generator
    ) -> dict[Any, Any]:
        theta = self._theta(params)[:, classes]
        y = self.counts(theta, generator)
        if self.inflated:
            y *= generator.logistic(size=y.shape) > theta[-1]
        return dict(zip(self.codings, y.T, strict=True))

    def limits(self, params: Floats, sizes: Floats) -> Limits:
        names, width = np.array([name for _, name in self.names]), self.entries[-1] + 1
        zeros = self._logs(self._theta(params), np.zeros(1))[..., 0] > -BOUNDARY
        if len(self.entries) > 1:
            yield zeros.repeat(width, axis=1), "its counts are all zero"
        poisson = (names == "dispersion") & (params < 1.01 * _LEAST_DISPERSION)
        yield poisson & ~zeros.repeat(width, axis=1), "it varies no more than a Poisson count"

    def _theta(self, params: Floats) -> Floats:
        logs = np.log(np.maximum(params, LEAST)).reshape(len(params), len(self.codings), -1)
        theta = logs[..., self.entries] - self.is_odds * logs[..., self.entries - 1]
        return np.asarray(theta.transpose(2, 0, 1))

    def _params(self, theta: Floats) -> Floats:
        entries = []
        for own, is_odds in zip(theta, self.is_odds, strict=True):
            entries += [special.expit(-own), special.expit(own)] if is_odds else [np.exp(own)]
        return np.stack(entries, axis=2).reshape(theta.shape[1], -1)

    def _moves(self) -> Floats:
        """Free parameters x entries. Raising the first of two probabilities lowers the odds."""
        unit = np.eye(self.entries[-1] + 1)
        return np.asarray(unit[self.entries] - self.is_odds[:, None] * unit[self.entries - 1])

    def _inside(self, theta: Floats) -> Bools:
        return (theta > self.lower + 0.01) & (theta < self.upper - 0.01)

    def _start(self, shares: Floats, y: Floats) -> Floats:
        extra = []
        if self.inflated:  # Half of the zeros.
            extra = [special.logit((shares @ (y == 0) / 2).clip(0.01))]
            shares = shares * np.where(y == 0, 0.5, 1)
            shares /= shares.sum(axis=2, keepdims=True)
        mean = np.maximum(shares @ y, 1e-6)
        return np.array([*self.guess(mean, shares @ y**2 - mean**2), *extra])

    def _logs(self, theta: Floats, y: Floats) -> Floats:
        logs = self.log_mass(theta[..., None], y)
        if self.inflated:
            odds = theta[-1, ..., None]
            logs[..., y == 0] = np.logaddexp(logs[..., y == 0], odds)
            logs -= np.logaddexp(0, odds)
        return logs

    def _slopes(self, theta: Floats, y: Floats) -> tuple[Floats, Floats]:
        """The first and second derivatives of `_logs`."""
        first, second = self.derivatives(theta[..., None], y)
        slopes = np.zeros((*theta.shape, len(y)))
        bends = np.zeros((len(theta), *slopes.shape))
        for p, row in enumerate(second):
            slopes[p] = first[p]
            for q, each in enumerate(row):
                bends[p, q] = each
        if self.inflated:
            odds, zero = theta[-1, ..., None], y == 0
            extra = special.expit(odds - self.log_mass(theta[..., None], y[zero]))
            apart = slopes[..., zero]
            apart[-1] = -1
            bends[..., zero] = (1 - extra) * (bends[..., zero] + extra * apart * apart[:, None])
            slopes[..., zero] *= 1 - extra
            slopes[-1][..., zero] = extra
            slopes[-1] -= (chance := special.expit(odds))
            bends[-1, -1] -= chance * (1 - chance)
        return slopes, bends

    def _newton(self, theta: Floats, w: Floats, y: Floats) -> Floats:
        """Uphill, even where the likelihood is convex. What presses on a bound stays there."""
        slopes, bends = ((each * w).sum(axis=-1) for each in self._slopes(theta, y))
        moves = self._inside(theta) | ((slopes > 0) == (theta < self.lower + 1))
        values, vectors = np.linalg.eigh(np.nan_to_num(bends * moves * moves[:, None]).T)
        along = (slopes * moves).T[..., None, :] @ vectors / (np.abs(values[..., None, :]) + 1e-13)
        return np.asarray((vectors * along.clip(-_LONGEST, _LONGEST)).sum(axis=-1).T)


class ZeroInflatedPoisson(Counts):
    family, inflated = "zero-inflated-poisson", True
    free: ClassVar = [("rate",)]

    def log_mass(self, theta: Floats, y: Floats) -> Floats:
        return np.asarray(y * theta[0] - np.exp(theta[0]) - special.gammaln(y + 1))

    def derivatives(self, theta: Floats, y: Floats) -> tuple[list[Any], list[list[Any]]]:
        return [y - np.exp(theta[0])], [[-np.exp(theta[0])]]

    def guess(self, mean: Floats, variance: Floats) -> list[Floats]:
        return [np.log(mean)]

    def counts(self, theta: Floats, generator: np.random.Generator) -> Ints:
        return np.asarray(generator.poisson(np.exp(theta[0])))


class NegativeBinomial(Counts):
    """The variance is mean + dispersion · mean². R's ``size`` r is 1 / dispersion."""

    family = "negative-binomial"
    free: ClassVar = [("mean",), ("dispersion",)]

    def log_mass(self, theta: Floats, y: Floats) -> Floats:
        r, odds = np.exp(-theta[1]), theta[0] + theta[1]
        ways = special.gammaln(y + r) - special.gammaln(r) - special.gammaln(y + 1)
        return np.asarray(ways + y * odds - (y + r) * np.log1p(np.exp(odds)))

    def derivatives(self, theta: Floats, y: Floats) -> tuple[list[Any], list[list[Any]]]:
        mean, r = np.exp(theta[0]), np.exp(-theta[1])
        q = r / (r + mean)
        of_mean = (y - mean) * q
        rest = r * (np.log1p(mean / r) - special.psi(y + r) + special.psi(r))
        both = -of_mean * (1 - q)
        last = both - rest + mean * q + r**2 * (special.zeta(2, y + r) - special.zeta(2, r))
        return [of_mean, of_mean + rest], [[-(y + r) * q * (1 - q), both], [both, last]]

    def guess(self, mean: Floats, variance: Floats) -> list[Floats]:
        return [np.log(mean), np.log(np.maximum(variance / mean - 1, 0.1) / mean)]

    def counts(self, theta: Floats, generator: np.random.Generator) -> Ints:
        rates = generator.gamma(np.exp(-theta[1]), np.exp(theta[0] + theta[1]))
        return np.asarray(generator.poisson(rates))


class ZeroInflatedNegativeBinomial(NegativeBinomial):
    family, inflated = "zero-inflated-negative-binomial", True


class Binomial(Counts):
    """A column's coding is its number of trials."""

    family = "binomial"
    free: ClassVar = [("P(failure)", "P(success)")]

    def __init__(self, codings: dict[Any, Any]) -> None:
        super().__init__(codings)
        self.trials = np.array([*codings.values()], np.int64)

    @classmethod
    def coding(cls, column: pd.Series, rows: Bools) -> int:
        return int(np.nanmax(cls.numbers(column.to_frame())))

    def prepare(self, frame: pd.DataFrame, strict: bool) -> Coded:
        data = super().prepare(frame, strict)
        for (name, trials), places in zip(self.codings.items(), data.places.T, strict=True):
            possible = np.append(data.values <= trials, True)[places]
            require_in_range(frame[name], possible, f"{trials}-trial {self.family}")
        return data

    def log_mass(self, theta: Floats, y: Floats) -> Floats:
        n = self.trials[:, None]
        y = np.minimum(y, n)  # Larger values are those of other columns.
        ways = special.gammaln(n + 1) - special.gammaln(y + 1) - special.gammaln(n - y + 1)
        return np.asarray(ways + y * theta[0] - n * np.logaddexp(0, theta[0]))

    def derivatives(self, theta: Floats, y: Floats) -> tuple[list[Any], list[list[Any]]]:
        mean = self.trials[:, None] * special.expit(theta[0])
        return [y - mean], [[-mean * special.expit(-theta[0])]]

    def guess(self, mean: Floats, variance: Floats) -> list[Floats]:
        return [special.logit((mean / self.trials).clip(max=1 - 1e-6))]

    def counts(self, theta: Floats, generator: np.random.Generator) -> Ints:
        return np.asarray(generator.binomial(self.trials, special.expit(theta[0])))


class ZeroInflatedBinomial(Binomial):
    family, inflated = "zero-inflated-binomial", True


def _with_gap(table: Floats) -> Floats:
    return np.concatenate([table, np.zeros((*table.shape[:-1], 1))], axis=-1)


@kernel()
def _looked_up(places: Ints, logs: Floats) -> Floats:
    totals = np.empty((len(logs), len(places)))
    for k in range(len(logs)):
        for i in range(len(places)):
            total = 0.0
            for j in range(places.shape[1]):
                total += logs[k, j, places[i, j]]
            totals[k, i] = total
    return totals


@kernel(allocates=False)
def _add_up(places: Ints, z: Floats, weights: Floats) -> None:
    for i in range(len(places)):
        for j in range(places.shape[1]):
            for k in range(len(z)):
                weights[k, j, places[i, j]] += z[k, i]
