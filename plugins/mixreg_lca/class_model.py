"""The latent class model. Class shares, or classes x terms of coefficients, follow the items."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from mixreg.arrays import Floats, Ints
from mixreg.mixture import information
from mixreg.mixture.membership import ClassModel
from mixreg_lca.model import PackedModel
from mixreg_lca.patterns import Patterns
from mixreg_lca.steps import class_step


@dataclass(frozen=True)
class PackedClasses(ClassModel[Patterns], PackedModel):
    """Items are independent within a class, whose prior may depend on covariates."""

    step = class_step

    @cached_property
    def shape(self) -> Ints:
        return np.array([self.n_classes, 1, 0])

    @property
    def n_distributions(self) -> int:
        return 0 if self.n_terms else 1

    @property
    def n_outputs(self) -> int:
        return self.n_classes

    def structural_start(self, generator: np.random.Generator, count: int) -> Floats:
        return np.tile(self.even_membership(), (count, 1))

    def structural_scores(self, point: Floats, rows: Patterns, outputs: Floats) -> Floats:
        return self.membership_scores(point, rows, outputs)

    def in_order(self, point: Floats) -> Floats:
        order = np.argsort(-self.shares(point), kind="stable")
        return np.append(self.profiles(point)[0, order], self.split(point)[1][order])

    def grown(self, point: Floats, k: int) -> Floats:
        profiles = self.profiles(point)[0, [*range(self.n_classes), k]]
        return np.append(profiles, self.halved(self.split(point)[1], k))

    def fit_statistics(self, point: Floats, logliks: Floats, outputs: Floats) -> dict[str, float]:
        if self.n_terms:
            plain = np.append(self.split(point)[0], outputs @ self.weights / self.weights.sum())
            logliks = self.on(self.rows.tallied).evaluate(plain)[1]
        return super().fit_statistics(point, logliks, outputs)

    def first_step(
        self, point: Floats, outputs: Floats, observed: bool = False
    ) -> Callable[[Floats], Floats]:
        """From a sparse table of the answers, so that no scores are stored."""
        rows, free, profiles = self.rows, self.free, self.profiles(point)[0]
        inverse = information.uncertainty(self, point, outputs, observed=observed).covariance
        answers, shares = rows.answers[0].T, self.shares(point)
        answered = answers >= 0
        categories = (answers + rows.edges[:-1].astype(np.int32))[answered]
        row_starts = np.concatenate([[0], answered.sum(axis=1).cumsum()])
        shape = len(rows), profiles.shape[1]
        given = csr_array((np.ones(len(categories)), categories, row_starts), shape=shape)

        def item_totals(values: Floats) -> Floats:
            return np.asarray(np.add.reduceat(values, rows.edges[:-1], axis=1)[:, rows.owners])

        def influence(loadings: Floats) -> Floats:
            """scores · inverse · slope, where the slope is a score with other memberships."""
            members = outputs * (loadings - (outputs * loadings).sum(axis=0))
            counts = np.asarray(members @ given)
            for_items = counts - profiles * item_totals(counts)
            change = np.zeros(len(point))
            change[free] = inverse @ np.append(for_items, members.sum(axis=1))[free]
            of_items, of_shares = self.profiles(change)[0], change[self.n_item_entries :]
            by_class = given @ (of_items - item_totals(profiles * of_items)).T
            by_class += of_shares - shares @ of_shares
            return np.asarray(np.einsum("ik,ki->i", by_class, outputs))

        return influence
