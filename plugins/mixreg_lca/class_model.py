"""The latent class model. Class shares, or classes x terms of coefficients, follow the items."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.inference.logit import class_priors, whitener
from mixreg_lca.model import Model, draw
from mixreg_lca.patterns import Patterns
from mixreg_lca.steps import class_step


@dataclass(frozen=True)
class ClassModel(Model):
    """Items are independent within a class, whose prior may depend on covariates."""

    step = class_step

    @cached_property
    def shape(self) -> Ints:
        return np.array([self.n_classes, 1, 0])

    @property
    def n_terms(self) -> int:
        return int(self.patterns.design.shape[1])

    @property
    def n_distributions(self) -> int:
        return 0 if self.n_terms else 1

    @property
    def n_outputs(self) -> int:
        return self.n_classes

    def structural_start(self, generator: np.random.Generator | None, count: int) -> Floats:
        if self.n_terms:
            return np.zeros((count, self.n_classes * self.n_terms))
        return np.full((count, self.n_classes), 1 / self.n_classes)

    def coefficients(self, point: Floats) -> Floats:
        """(K − 1) x terms, against the first class."""
        all_classes = point[self.n_item_entries :].reshape(self.n_classes, -1)
        return np.asarray(all_classes[1:] - all_classes[0])

    def priors(self, point: Floats, rows: Patterns) -> Floats:
        """Rows x classes, before the answers are seen."""
        if self.n_terms:
            return class_priors(rows.design, self.coefficients(point))
        return np.broadcast_to(point[self.n_item_entries :], (len(rows), self.n_classes))

    def shares(self, point: Floats) -> Floats:
        """The mean prior of each class."""
        if not self.n_terms:
            return point[self.n_item_entries :].copy()
        weights = self.patterns.weights
        return np.asarray(weights @ self.priors(point, self.patterns) / weights.sum())

    def without_covariates(self, point: Floats, shares: Floats) -> Floats:
        """The parameters of the model of the answers alone."""
        return np.concatenate([point[: self.n_item_entries], shares])

    def whitened(self, point: Floats) -> tuple[Self, Floats]:
        if not self.n_terms:
            return self, point
        transform = whitener(self.patterns.design, self.patterns.weights)
        rows = self.patterns.with_design(self.patterns.design @ transform)
        return self.on(rows), self.transformed(point, np.asarray(np.linalg.inv(transform)))

    def transformed(self, point: Floats, transform: Floats) -> Floats:
        """The parameters for a design that, times ``transform``, is this model's."""
        coefficients = point[self.n_item_entries :].reshape(self.n_classes, -1) @ transform.T
        return np.concatenate([point[: self.n_item_entries], coefficients.ravel()])

    def draw_classes(self, point: Floats, rows: Patterns, generator: np.random.Generator) -> Ints:
        return draw(self.priors(point, rows), np.arange(len(rows)), generator)[None]

    def structural_scores(self, point: Floats, rows: Patterns, outputs: Floats) -> Floats:
        residuals = (outputs - self.priors(point, rows).T)[1:]
        if not self.n_terms:
            return np.asarray(residuals)
        return np.asarray((residuals[:, None] * rows.design.T).reshape(-1, len(rows)))

    def in_order(self, point: Floats) -> Floats:
        order = np.argsort(-self.shares(point), kind="stable")
        structure = point[self.n_item_entries :].reshape(self.n_classes, -1)
        return np.concatenate([self.profiles(point)[0, order].ravel(), structure[order].ravel()])
