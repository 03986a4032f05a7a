"""The estimator for a table in which a person may have several rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mixreg import Schema
from mixreg.arrays import Bools, Floats, Ints
from mixreg.inference import logit
from mixreg.mixture.choosing import Settings
from mixreg.mixture.classes import ClassMixture
from mixreg.mixture.estimators.people import People
from mixreg.mixture.swaps import with_swaps


class PersonMixture(ClassMixture):
    """The engine sees a row for each person, so `posteriors_`, weights and BIC are the people's.

    Labels and `row_results` follow the table. Without `people_`, each row stands alone.
    """

    schema = Schema(rows="people_")
    people_: Ints | None
    uncertainty_: Floats

    def people(self) -> People | None:
        """Each training row's person, and the people's names; None if rows stand alone."""
        raise NotImplementedError

    def set_labels(
        self,
        labels: Ints,
        n_clusters: int | None = None,
        index: pd.Index | None = None,
        empty: Bools | None = None,
    ) -> None:
        """For ``fit``: give each row the label of its person."""
        empty = None if empty is None else self._on_rows(empty)
        super().set_labels(self._on_rows(labels), n_clusters, index, empty)

    def _checked(self, name: str, counts: Any, n_init: int, max_iter: int = 10_000) -> Settings:
        return replace(super()._checked(name, counts, n_init, max_iter), climb=with_swaps)

    def _fit_people(self, table: pd.DataFrame, extras: dict[str, pd.DataFrame]) -> None:
        """The engine's ``fit``. ``extras`` are its arguments, with a value for each row."""
        if (people := self.people()) is not None:
            extras = {role: people.one_each(own, role) for role, own in extras.items()}
            table = people.first_values(table)
        super().fit(table, **extras)
        self.uncertainty_ = self._on_rows(self.uncertainty_)

    def _new_design(self, X: Any, covariates: Any, people: People | None) -> Floats | None:
        """A one-step model's terms of membership, for each of the ``people`` or else each row."""
        if self.covariate_levels_ is None:
            return None
        table = self._new_covariates(X, covariates)
        table = table if people is None else people.one_each(table, "covariates")
        return logit.design_matrix(table, self.covariate_levels_)

    def _on_rows(self, values: Any) -> Any:
        return values if self.people_ is None else values[self.people_]

    def _unit_name(self, count: int) -> str:
        people = self.people()
        return "People" if people is not None and count == len(people.names) else "Rows"

    def _group_sizes(self) -> Ints | Floats:
        return np.bincount(self.posteriors_[self.row_weights_ > 0].argmax(axis=1))
