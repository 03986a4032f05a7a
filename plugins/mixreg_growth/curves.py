"""`Curves`: what the blocks of all families share."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Floats, Ints
from mixreg.mixture.layout import POSITIVE
from mixreg.mixture.product import Block
from mixreg_growth.visits import Scale, Visits

_TERMS = ("intercept", "slope", "quadratic", "cubic")


class Curves(Block):
    """A class's parameters begin with its polynomial in the z-score of time.

    ``data`` is `Visits`. `names` are those of the `reported` parameters.
    """

    outcome = Scale()
    n_random = 0
    binary = False

    def __init__(self, variable: Any, degree: int, time: Scale) -> None:
        self.variable, self.n_terms, self.time = variable, degree + 1, time
        terms = [_TERMS[j] if j < len(_TERMS) else f"power {j}" for j in range(self.n_terms)]
        self.names = [(variable, term) for term in terms]

    def prepare(self, frame: pd.DataFrame, strict: bool) -> Any:
        raise NotImplementedError("A person is several rows: use summed.")

    def sample(self, params: Floats, classes: Ints, generator: Any) -> dict[Any, Any]:
        raise NotImplementedError("A person's values depend on the times: use draw.")

    def summed(self, visits: Visits) -> Visits:
        """The visits, with the `Visits.sums` that this block works from."""
        return visits

    @abstractmethod
    def draw(
        self, params: Floats, visits: Visits, classes: Ints, generator: np.random.Generator
    ) -> Floats:
        """A random value for each measurement, given each person's class."""

    def mean(self, predictor: Floats) -> Floats:
        """The outcome's mean, from the value of a polynomial."""
        return self.outcome.centre + self.outcome.spread * predictor

    def own_coefficients(self, params: Floats, visits: Visits) -> Floats:
        """Classes x terms x people: each person's polynomial, if in that class."""
        return np.repeat(params[:, : self.n_terms, None], len(visits), axis=2)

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

    def loosened(self, params: Floats) -> Floats:
        """Parameters to start from: near these, but off any boundary that EM cannot leave."""
        return params

    def bounds(self, params: Floats) -> list[Floats]:
        """Parameters near these with a variance at zero, which EM would only creep towards."""
        return []
