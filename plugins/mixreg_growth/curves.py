"""`Curves`: what the trajectories of all families share."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from mixreg.arrays import Bools, Floats, Ints
from mixreg.mixture.layout import POSITIVE, REAL
from mixreg.mixture.membership import ClassModel
from mixreg.words import joined
from mixreg_growth.visits import Scale, Visits

_TERMS = ("intercept", "slope", "quadratic", "cubic")


class Curves(ABC):
    """A class's parameters begin with its polynomial in the z-score of time.

    ``params`` is classes x parameters. `names` are those of the `reported` ones.
    """

    outcome = Scale()
    n_random = 0
    sets: Ints | int = REAL

    def __init__(self, variable: Any, degree: int, time: Scale) -> None:
        self.n_terms, self.time = degree + 1, time
        self.terms = [_TERMS[j] if j < len(_TERMS) else f"power {j}" for j in range(self.n_terms)]
        self.names = [(variable, term) for term in self.terms]

    @abstractmethod
    def rows(self, visits: Visits) -> Any:
        """The people as the model's `Rows`, with weights of 1 and no covariates."""

    @abstractmethod
    def at_bound(self, params: Floats) -> Bools:
        """Classes x parameters: the `reported` ones at the edge of their range."""

    @abstractmethod
    def notes(self, params: Floats) -> list[str]:
        """What is said of those."""

    def mean(self, predictor: Floats) -> Floats:
        """The outcome's mean, from the value of a polynomial."""
        return self.outcome.centre + self.outcome.spread * predictor

    def own_coefficients(self, params: Floats, rows: Any) -> Floats:
        """Classes x terms x people: each person's polynomial, if in that class."""
        return np.repeat(params[:, : self.n_terms, None], len(rows), axis=2)

    def raw_coefficients(self, coefficients: Floats) -> Floats:
        """Rows of polynomials, in the units of time and of the outcome."""
        raw = self.outcome.spread * coefficients @ self.time.to_raw(self.n_terms).T
        raw[:, 0] += self.outcome.centre
        return raw

    def reported(self, params: Floats) -> Floats:
        """Classes x parameters, in the table's units."""
        return self.raw_coefficients(params)

    def steps(self, params: Floats) -> Floats:
        """For central differences: a small step in each free parameter of a class."""
        return np.full(params.shape[1], 1e-4)

    def moved(self, params: Floats, step: Floats) -> Floats:
        """After a step in the free parameters."""
        return np.where(np.equal(self.sets, POSITIVE), params * np.exp(step), params + step)


class OfCurves(ClassModel[Any]):
    """A model whose point holds the classes' `curves`, and then the membership."""

    curves: Any

    def params(self, point: Floats) -> Floats:
        """Classes x the curves' parameters."""
        return self.split(point)[0].reshape(self.n_classes, -1)

    def reported(self, point: Floats) -> Floats:
        own = self.curves.reported(self.params(point))
        return np.append(own, super().reported(point)[own.size :])


def in_classes(classes: Bools) -> str:
    """For a note: which classes it is about, unless it is about all."""
    numbers = np.flatnonzero(classes) + 1
    return "" if classes.all() else f" in class{'es' * (len(numbers) > 1)} {joined(numbers)}"
