"""A mixture near its maximum: what every standard error is made from."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from mixreg.arrays import Floats
from mixreg.inference.survey import Survey


class Linearised(ABC):
    """A model supplies its inverse information and three derivatives, in any coordinates."""

    def __init__(self, inverse: Floats, survey: Survey | None) -> None:
        self.inverse = inverse
        self.survey = survey if survey is not None and survey.sampling else None

    @property
    @abstractmethod
    def scores(self) -> Floats:
        """Rows x coordinates: the slopes of each row's log-likelihood."""

    @abstractmethod
    def estimate_slopes(self) -> Floats:
        """Coordinates x reported estimates."""

    @abstractmethod
    def posterior_slope(self, loadings: Floats) -> Floats:
        """That of Σ loadings·posteriors, for classes x rows of loadings."""

    def score_covariance(self, survey: Survey) -> Floats:
        """That of the total score."""
        return survey.covariance(self.scores)

    @cached_property
    def covariance(self) -> Floats:
        """That of the coordinates: the inverse information, or under a survey the sandwich."""
        if self.survey is None:
            return self.inverse
        return np.asarray(self.inverse @ self._middle @ self.inverse.T)

    def of_estimates(self) -> Floats:
        """The covariance of the reported estimates, by the delta method."""
        slopes = self.estimate_slopes()
        return np.asarray(slopes.T @ self.covariance @ slopes)

    def design_effects(self) -> float:
        """Their sum over the parameters, the trace of A⁻¹B; NaN without a survey."""
        return np.nan if self.survey is None else float((self.inverse * self._middle).sum())

    def first_step(self, loadings: Floats) -> Floats:
        """How much one more copy of each row changes Σ loadings·posteriors, through the fit."""
        return np.asarray(self.scores @ (self.posterior_slope(loadings) @ self.inverse))

    @cached_property
    def _middle(self) -> Floats:
        assert self.survey is not None
        return self.score_covariance(self.survey)
