"""Which class a row is in, before its values are seen."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Protocol, Self

import numpy as np
from scipy import special

from mixreg.arrays import Floats, Ints
from mixreg.inference import logit
from mixreg.inference.wald import standard_errors
from mixreg.mixture.errors.information import ClassUncertainty, Uncertainty
from mixreg.mixture.layout import LEAST
from mixreg.mixture.model import Coded, Model, draw


class Membership(Protocol):
    """The priors of the classes. ``params`` is classes x terms, and ``design`` rows x terms."""

    def log_priors(self, params: Floats, design: Floats) -> Floats:
        """Classes x rows, or classes x 1 if the rows are alike."""

    def accumulate(self, params: Floats, design: Floats, z: Floats) -> Floats:
        """Statistics that add over rows, from classes x rows of posteriors times weights."""

    def m_step(self, stats: Floats, previous: Floats) -> Floats:
        """The next parameters."""


class Shares:
    """Every row has the same priors, which are the parameters."""

    def log_priors(self, params: Floats, design: Floats) -> Floats:
        return np.log(np.maximum(params, LEAST))

    def accumulate(self, params: Floats, design: Floats, z: Floats) -> Floats:
        return np.asarray(z.sum(axis=1, keepdims=True))

    def m_step(self, stats: Floats, previous: Floats) -> Floats:
        return np.asarray(stats / stats.sum())


@dataclass(frozen=True)
class Logit:
    """The log-odds of the classes are linear in the design. An M-step is one Newton step."""

    reach: Floats
    """The largest size of each term."""

    def log_priors(self, params: Floats, design: Floats) -> Floats:
        return np.asarray(special.log_softmax(params @ design.T, axis=0))

    def accumulate(self, params: Floats, design: Floats, z: Floats) -> Floats:
        weights, priors = z.sum(axis=0), logit.class_priors(design, params[1:] - params[0])
        slope = (z - priors.T * weights)[1:] @ design
        return np.column_stack([logit.curvature(design, priors, weights), slope.ravel()])

    def m_step(self, stats: Floats, previous: Floats) -> Floats:
        others = np.linalg.pinv(stats[:, :-1], hermitian=True) @ stats[:, -1]
        step = np.append(np.zeros(len(self.reach)), others).reshape(previous.shape)
        # If no log-odds change by more than r, the curvature grows by at most exp(r). So this
        # much of the step is sure to gain.
        r = np.ptp(step, axis=0) @ self.reach + LEAST
        return np.asarray(previous + step * np.log1p(r) / r)


@dataclass(frozen=True)
class ClassModel(Model[Coded]):
    """Each row is in one class. A point ends with the shares, or with classes x terms of
    coefficients if the rows have covariates."""

    uncertainty_type: ClassVar[type[Uncertainty]] = ClassUncertainty

    transform: Floats | None = field(default=None, kw_only=True)
    """The rows' design is that of the covariates, times this."""

    @property
    def n_terms(self) -> int:
        return int(self.rows.design.shape[1])

    @cached_property
    def membership(self) -> Membership:
        return Logit(np.abs(self.rows.design).max(axis=0)) if self.n_terms else Shares()

    def split(self, point: Floats) -> tuple[Floats, Floats]:
        """Views of the classes' own parameters, and of the membership's."""
        first = len(point) - self.n_classes * max(1, self.n_terms)
        return point[:first], point[first:].reshape(self.n_classes, -1)

    def even_membership(self) -> Floats:
        """The end of a point that makes all classes equally likely."""
        k = self.n_classes
        return np.zeros(k * self.n_terms) if self.n_terms else np.full(k, 1 / k)

    @property
    def logits(self) -> slice:
        """Where `coefficients` are among the free parameters."""
        return slice(self.layout.n_free - (self.n_classes - 1) * self.n_terms, None)

    def with_terms(self, plain: Floats) -> Floats:
        """The point that gives every row the shares of a point without covariates."""
        coefficients = np.zeros((self.n_classes, self.n_terms))
        coefficients[:, 0] = np.log(plain[-self.n_classes :] + LEAST) / self.rows.design[0, 0]
        return np.append(plain[: -self.n_classes], coefficients)

    def halved(self, membership: Floats, k: int) -> Floats:
        """The membership's classes x parameters, with half of class k in a new last class."""
        grown = np.vstack([membership, membership[k]])
        if self.n_terms:  # The first term is constant.
            grown[[k, -1], 0] -= np.log(2) / self.rows.design[0, 0]
        else:
            grown[[k, -1]] /= 2
        return grown

    def coefficients(self, point: Floats) -> Floats:
        """(K − 1) x terms, against the first class."""
        every = self.split(point)[1]
        return np.asarray(every[1:] - every[0])

    def priors(self, point: Floats, rows: Coded) -> Floats:
        """Rows x classes."""
        if self.n_terms:
            return logit.class_priors(rows.design, self.coefficients(point))
        return np.broadcast_to(point[-self.n_classes :], (len(rows), self.n_classes))

    def shares(self, point: Floats) -> Floats:
        """The mean prior of each class."""
        if not self.n_terms:
            return point[-self.n_classes :].copy()
        return np.asarray(self.weights @ self.priors(point, self.rows) / self.weights.sum())

    def share_errors(self, point: Floats, covariance: Floats) -> Floats:
        """The standard errors of `shares`, given the covariance of the coefficients."""
        priors = self.priors(point, self.rows)
        weighted = self.rows.design * (self.weights / self.weights.sum())[:, None]
        slopes = np.array(
            [
                ((own[1:] - priors[:, 1:]).T * priors[:, k] @ weighted).ravel()
                for k, own in enumerate(np.eye(self.n_classes))
            ]
        )
        return standard_errors(slopes @ covariance @ slopes.T)

    def membership_scores(self, point: Floats, rows: Coded, posteriors: Floats) -> Floats:
        """The last rows of `scores`."""
        residuals = (posteriors - self.priors(point, rows).T)[1:]
        if not self.n_terms:
            return np.asarray(residuals)
        return np.asarray((residuals[:, None] * rows.design.T).reshape(-1, len(rows)))

    def draw_classes(self, point: Floats, rows: Coded, generator: np.random.Generator) -> Ints:
        return draw(self.priors(point, rows), np.arange(len(rows)), generator)

    def reported(self, point: Floats) -> Floats:
        """The classes' parameters, the shares, and the coefficients of the covariates as given."""
        if not self.n_terms:
            return point
        coefficients = self.coefficients(self.transformed(point, self.transform))
        return np.concatenate([self.split(point)[0], self.shares(point), coefficients.ravel()])

    def whitened(self, point: Floats) -> tuple[Self, Floats]:
        if not self.n_terms:
            return self, point
        more = logit.whitener(self.rows.design, self.weights)
        rows = self.rows.with_design(self.rows.design @ more)
        transform = more if self.transform is None else self.transform @ more
        point = self.transformed(point, np.asarray(np.linalg.inv(more)))
        return replace(self, rows=rows, transform=transform), point

    def transformed(self, point: Floats, transform: Floats | None) -> Floats:
        """The point for a design that, times ``transform``, is this model's."""
        own, every = self.split(point)
        return point if transform is None else np.append(own, every @ transform.T)
