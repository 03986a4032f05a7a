"""The latent class model. Class shares, or classes x terms of coefficients, follow the items."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from mixreg.arrays import Floats, Ints
from mixreg.mixture.errors.information import Uncertainty
from mixreg.mixture.membership import ClassModel
from mixreg_lca.model import PackedModel
from mixreg_lca.patterns import Patterns
from mixreg_lca.steps import class_step


class _SparseUncertainty(Uncertainty):
    """The first step from a sparse table of the answers, so that no scores are stored."""

    model: "PackedClasses"

    def first_step(self, loadings: Floats) -> Floats:
        model, z, given = self.model, self.outputs, self._answers
        profiles, shares = model.profiles(self.point)[0], model.shares(self.point)
        # The slope of the posteriors is a score with other memberships.
        members = z * (loadings - (z * loadings).sum(axis=0))
        counts = np.asarray(members @ given)
        slope = np.append(counts - profiles * self._item_totals(counts), members.sum(axis=1))
        change = np.zeros(len(self.point))
        change[model.free] = self.inverse @ slope[model.free]
        of_items, of_shares = model.profiles(change)[0], change[model.n_item_entries :]
        by_class = given @ (of_items - self._item_totals(profiles * of_items)).T
        by_class += of_shares - shares @ of_shares
        return np.asarray(np.einsum("ik,ki->i", by_class, z))

    @cached_property
    def _answers(self) -> csr_array:
        """Rows x categories, with 1 for each answer."""
        rows = self.model.rows
        answered = (answers := rows.answers[0].T) >= 0
        categories = (answers + rows.edges[:-1].astype(np.int32))[answered]
        row_starts = np.concatenate([[0], answered.sum(axis=1).cumsum()])
        shape = len(rows), int(rows.edges[-1])
        return csr_array((np.ones(len(categories)), categories, row_starts), shape=shape)

    def _item_totals(self, values: Floats) -> Floats:
        rows = self.model.rows
        return np.asarray(np.add.reduceat(values, rows.edges[:-1], axis=1)[:, rows.owners])


@dataclass(frozen=True)
class PackedClasses(ClassModel[Patterns], PackedModel):
    """Items are independent within a class, whose prior may depend on covariates."""

    step = class_step
    uncertainty_type: ClassVar[type[Uncertainty]] = _SparseUncertainty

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
