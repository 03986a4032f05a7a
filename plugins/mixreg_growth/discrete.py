"""Trajectories of counts and of yes-or-no answers: regressions on the powers of time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mixreg.arrays import Bools, Floats
from mixreg.mixture.responses import BINOMIAL, RESPONSES
from mixreg_growth.curves import Curves, OfCurves, in_classes
from mixreg_growth.visits import Scale, Visits
from mixreg_regression.layout import whitening
from mixreg_regression.model import Regressions
from mixreg_regression.rows import Observations

_SEPARATED = 1e-8
"""A variance of the outcome below this marks a curve that is running off to infinity."""


class Discrete(Curves):
    """The polynomial is the log of a rate, or a log-odds. ``span`` has the first and last time."""

    def __init__(self, variable: Any, degree: int, time: Scale, family: str, span: Floats) -> None:
        super().__init__(variable, degree, time)
        self.response, self.shared = RESPONSES[family], np.zeros(self.n_terms, bool)
        self.grid = time.powers(np.linspace(span[0], span[-1], 10 * self.n_terms), self.n_terms)
        self.whitening = whitening(self.grid.T, self.shared, self.terms)

    def rows(self, visits: Visits) -> Observations:
        x = self.whitening.T @ self.time.powers(visits.times, self.n_terms)
        ones = np.ones(len(visits.times))
        return Observations.of(visits.counts, x, visits.values, ones, 0 * ones, self.response)

    def mean(self, predictor: Floats) -> Floats:
        return self.response.mean(predictor)

    def at_bound(self, params: Floats) -> Bools:
        """All of a class whose mean reaches 0, or for answers 1, at some time."""
        means = self.mean(params @ self.grid)
        variances = means * (1 - means) if self.response.code == BINOMIAL else means
        return np.broadcast_to(variances.min(axis=1, keepdims=True) < _SEPARATED, params.shape)

    def notes(self, params: Floats) -> list[str]:
        if not (separated := self.at_bound(params)[:, 0]).any():
            return []
        return [
            f"The outcome is certain at some times{in_classes(separated)} (complete separation). "
            "The mean curve holds, but its coefficients are unbounded and have no standard errors."
        ]


@dataclass(frozen=True)
class DiscreteGrowth(OfCurves, Regressions):
    """Latent class growth analysis of counts or answers."""

    curves: Discrete
