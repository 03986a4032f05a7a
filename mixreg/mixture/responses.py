"""The distributions of a response, given its linear predictor η and perhaps a dispersion.

Arrays are classes x rows. Slopes in the dispersion are those in its logarithm.
"""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from scipy import special

from mixreg.arrays import Bools, Floats, Ints
from mixreg.data import variables
from mixreg.errors import InputError
from mixreg.words import listed

NORMAL, POISSON, BINOMIAL = range(3)
LARGEST_ETA = 300.0
"""A class's mean may overflow at rows that are far from it, and have no weight in it."""
_SUMMED = 4096


class Observed(Protocol):
    """Responses, and the binomial's trials."""

    @property
    def y(self) -> Floats: ...

    @property
    def trials(self) -> Floats: ...

    @property
    def counts(self) -> tuple[Floats, Ints]:
        """For the negative binomial: the distinct responses, and each row's place among them."""


class Slopes(NamedTuple):
    """Of the log density: the slopes, and minus the second derivatives."""

    eta: Floats
    eta_eta: Floats
    dispersion: Any = None
    eta_dispersion: Any = None
    dispersion_dispersion: Any = None


class Response(ABC):
    """A family with its usual link."""

    link: str
    dispersion: str | None = None
    """The name of the parameter that a class has beside its coefficients."""
    code: int | None = None
    """Its number for compiled code, if that knows it."""

    @abstractmethod
    def mean(self, eta: Floats) -> Floats:
        """The inverse of the link."""

    @abstractmethod
    def rough_eta(self, rows: Observed) -> Floats:
        """The link of each response, kept finite."""

    @abstractmethod
    def constants(self, rows: Observed) -> Floats:
        """The part of each row's log density that has no parameter."""

    @abstractmethod
    def log_density(self, eta: Floats, dispersion: Floats, rows: Observed) -> Floats:
        """The rest of it."""

    @abstractmethod
    def slopes(self, eta: Floats, dispersion: Floats, rows: Observed) -> Slopes:
        """Those of `log_density`."""

    @abstractmethod
    def draw(
        self, eta: Floats, dispersion: Floats, trials: Floats, generator: np.random.Generator
    ) -> Any:
        """A response for each entry of ``eta``."""


class Normal(Response):
    link, dispersion, code = "identity", "variance", NORMAL

    def mean(self, eta: Floats) -> Floats:
        return eta

    def rough_eta(self, rows: Observed) -> Floats:
        return rows.y

    def constants(self, rows: Observed) -> Floats:
        return np.full(len(rows.y), -math.log(2 * math.pi) / 2)

    def log_density(self, eta: Floats, dispersion: Floats, rows: Observed) -> Floats:
        return np.asarray((rows.y - eta) ** 2 * (-0.5 / dispersion) - np.log(dispersion) / 2)

    def slopes(self, eta: Floats, dispersion: Floats, rows: Observed) -> Slopes:
        residuals = rows.y - eta
        slope = residuals * (1 / dispersion)
        half = slope * residuals / 2
        return Slopes(slope, np.broadcast_to(1 / dispersion, eta.shape), half - 0.5, slope, half)

    def draw(
        self, eta: Floats, dispersion: Floats, trials: Floats, generator: np.random.Generator
    ) -> Any:
        return generator.normal(eta, np.sqrt(dispersion))


class Poisson(Response):
    link = "log"
    code: int | None = POISSON

    def mean(self, eta: Floats) -> Floats:
        return np.exp(np.minimum(eta, LARGEST_ETA))

    def rough_eta(self, rows: Observed) -> Floats:
        return np.log(rows.y + 0.5)

    def constants(self, rows: Observed) -> Floats:
        return -special.gammaln(rows.y + 1)

    def log_density(self, eta: Floats, dispersion: Floats, rows: Observed) -> Floats:
        return rows.y * eta - self.mean(eta)

    def slopes(self, eta: Floats, dispersion: Floats, rows: Observed) -> Slopes:
        mean = self.mean(eta)
        return Slopes(rows.y - mean, mean)

    def draw(
        self, eta: Floats, dispersion: Floats, trials: Floats, generator: np.random.Generator
    ) -> Any:
        return generator.poisson(np.minimum(self.mean(eta), 1e15))


class NegativeBinomial(Poisson):
    """The variance is μ + αμ², for the dispersion α. These forms stay exact as α goes to 0."""

    dispersion, code = "dispersion", None

    def log_density(self, eta: Floats, dispersion: Floats, rows: Observed) -> Floats:
        eta = np.minimum(eta, LARGEST_ETA)
        logs = (rows.y + 1 / dispersion) * np.log1p(dispersion * np.exp(eta))
        return np.asarray(_rising(dispersion, rows)[0][:, rows.counts[1]] + rows.y * eta - logs)

    def slopes(self, eta: Floats, dispersion: Floats, rows: Observed) -> Slopes:
        y, mean, size = rows.y, self.mean(eta), 1 / dispersion
        p = 1 / (1 + dispersion * mean)
        q, logs = dispersion * mean * p, np.log1p(dispersion * mean)
        _, first, second = _rising(dispersion, rows)[:, :, rows.counts[1]]
        slope, curve = (y - mean) * p, (y + size) * p * q
        own = first + size * (logs - q) - y * q
        return Slopes(slope, curve, own, slope * q, size * (logs - 2 * q) + curve - second)

    def draw(
        self, eta: Floats, dispersion: Floats, trials: Floats, generator: np.random.Generator
    ) -> Any:
        rates = generator.gamma(1 / dispersion, dispersion * self.mean(eta))
        return generator.poisson(np.minimum(rates, 1e15))


class Binomial(Response):
    link, code = "logit", BINOMIAL

    def mean(self, eta: Floats) -> Floats:
        return special.expit(eta)

    def rough_eta(self, rows: Observed) -> Floats:
        return np.log((rows.y + 0.5) / (rows.trials - rows.y + 0.5))

    def constants(self, rows: Observed) -> Floats:
        beta = special.betaln(rows.y + 1, rows.trials - rows.y + 1)
        return np.asarray(-beta - np.log1p(rows.trials))

    def log_density(self, eta: Floats, dispersion: Floats, rows: Observed) -> Floats:
        logs = np.maximum(eta, 0) + np.log1p(np.exp(-np.abs(eta)))
        return np.asarray(rows.y * eta - rows.trials * logs)

    def slopes(self, eta: Floats, dispersion: Floats, rows: Observed) -> Slopes:
        p, q = special.expit(eta), special.expit(-eta)
        return Slopes(rows.y * q - (rows.trials - rows.y) * p, rows.trials * p * q)

    def draw(
        self, eta: Floats, dispersion: Floats, trials: Floats, generator: np.random.Generator
    ) -> Any:
        return generator.binomial(trials.astype(np.int64), self.mean(eta))


RESPONSES: dict[str, Response] = {
    "normal": Normal(),
    "poisson": Poisson(),
    "binomial": Binomial(),
    "negative-binomial": NegativeBinomial(),
}


def two_answers(cells: pd.Series, rows: Bools) -> list[Any] | None:
    """The categories of a binomial response, unless it is numbers. The second is the success."""
    if variables.holds_numbers(cells):
        return None
    if len(found := variables.find_categories(cells, rows)) != 2:
        raise InputError(
            f"A binomial response needs two categories, and {cells.name!r} has {len(found)}: "
            f"{listed(found)}. Recode it."
        )
    return found


def successes(cells: pd.Series, answers: list[Any]) -> Floats:
    """0 or 1 for `two_answers`, with NaN for gaps."""
    codes = variables.category_codes(cells, answers)
    return np.where(codes < 0, np.nan, codes)


def _rising(dispersion: Floats, rows: Observed) -> Floats:
    """Σ log(1 + jα) over j < y, and its two derivatives: 3 x classes x distinct counts.

    Gamma functions of 1/α would cancel, so they only give the terms after the first `_SUMMED`.
    """
    y, size = rows.counts[0], 1 / dispersion
    head = np.minimum(y, _SUMMED)
    steps = dispersion * np.arange(head.max(initial=0) + 1)
    terms = np.array([np.log1p(steps), steps / (1 + steps), steps / (1 + steps) ** 2])
    sums = (terms.cumsum(axis=2) - terms)[:, :, head.astype(np.int64)]
    if (tail := y > head).any():
        ends, rest = np.array([y[tail] + size, head[tail] + size]), y[tail] - _SUMMED
        logs, first, second = (
            np.subtract(*values)
            for values in (special.gammaln(ends), special.digamma(ends), special.zeta(2, ends))
        )
        logs, first = logs - rest * np.log(size), size * first
        sums[:, :, tail] += [logs, rest - first, first + size**2 * second]
    return np.asarray(sums)
