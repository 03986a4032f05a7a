"""Trajectories of counts and of yes-or-no answers: a generalised linear model in each class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mixreg.arrays import Bools, Floats, Ints
from mixreg.mixture.responses import RESPONSES
from mixreg_growth.curves import Curves
from mixreg_growth.visits import Scale, Visits

_SEPARATED = 1e-8
"""A variance of the outcome below this marks a curve that is running off to infinity."""
_NO_DISPERSION = np.empty(0)


@dataclass
class _Observed:
    y: Floats
    trials: Any = 1.0
    counts: Any = None


class Discrete(Curves):
    """The polynomial is the log of a rate, or a log-odds. ``span`` has the first and last time."""

    def __init__(self, variable: Any, degree: int, time: Scale, family: str, span: Floats) -> None:
        super().__init__(variable, degree, time)
        self.response, self.binary = RESPONSES[family], family == "binomial"
        self.grid = time.powers(np.linspace(span[0], span[-1], 10 * self.n_terms), self.n_terms)

    def summed(self, visits: Visits) -> Visits:
        """The part of the log density that has no parameter."""
        return visits.with_sums(
            visits.totals(self.response.constants(_Observed(visits.values)))[:, None]
        )

    def mean(self, predictor: Floats) -> Floats:
        return self.response.mean(predictor)

    def add_log_density(self, params: Floats, data: Visits, out: Floats) -> None:
        eta = params @ self._design(data)
        out += data.totals(self.response.log_density(eta, _NO_DISPERSION, _Observed(data.values)))
        out += data.sums.T

    def accumulate(self, params: Floats, data: Visits, z: Floats) -> Floats:
        """Classes x terms x (terms + 1): the curvature, and the slope."""
        design, rows, z = self._design(data), _Observed(data.values), z[:, data.people]
        eta = params @ design if params.any() else self.response.rough_eta(rows)[None]
        slope, curve = self.response.slopes(eta, _NO_DISPERSION, rows)[:2]
        if not params.any():  # A start regresses the working response.
            slope = slope + curve * eta
        return np.dstack([(z * curve)[:, None] * design @ design.T, z * slope @ design.T])

    def m_step(self, stats: Floats, previous: Floats) -> Floats:
        step = (np.linalg.pinv(stats[:, :, :-1], hermitian=True) @ stats[:, :, -1:])[:, :, 0]
        # If η changes by at most r, the curvature grows by at most exp(r). So this much gains.
        r = np.abs(step @ self.grid).max(axis=1, keepdims=True) + 1e-100
        return np.asarray(previous + step * np.log1p(r) / r if previous.any() else step)

    def scores(self, params: Floats, data: Visits) -> Floats:
        design = self._design(data)
        slopes = self.response.slopes(params @ design, _NO_DISPERSION, _Observed(data.values))
        return data.totals(slopes.eta[:, None] * design)

    def curvature(self, params: Floats, data: Visits, z: Floats) -> Floats:
        return self.accumulate(params + 1e-300, data, z)[:, :, :-1]

    def draw(
        self, params: Floats, visits: Visits, classes: Ints, generator: np.random.Generator
    ) -> Floats:
        eta = (params[classes[visits.people]].T * self._design(visits)).sum(axis=0)
        return np.asarray(
            self.response.draw(eta, _NO_DISPERSION, np.ones(len(eta)), generator), float
        )

    def separated(self, params: Floats) -> Bools:
        """The classes whose mean reaches 0, or for answers 1, at some time."""
        means = self.mean(params @ self.grid)
        return np.asarray(
            ((means * (1 - means) if self.binary else means) < _SEPARATED).any(axis=1)
        )

    def _design(self, visits: Visits) -> Floats:
        return self.time.powers(visits.times, self.n_terms)
