"""The methods that `compare` tries. Their descriptions say how."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mixreg import registry
from mixreg.abilities import describe
from mixreg.arrays import Ints
from mixreg.assessment.estimators import (
    Partitioner,
    copy_of,
    fitted_numbers,
    input_tag,
    with_k,
)
from mixreg.assessment.structure import valley_depth
from mixreg.compute.parallel import map_threads
from mixreg.errors import InputError
from mixreg.references import resolve
from mixreg.settings import one_or_several
from mixreg.words import joined

WIDE_COLUMNS = 10
MOST_FOUND = 50


@dataclass
class Contender:
    """One method, with an estimator for each k that it could fit."""

    name: str
    template: Any
    takes_k: bool = True
    estimators: dict[int, Any] = field(default_factory=dict)
    numbers: dict[int, Ints] = field(default_factory=dict)
    bic: dict[int, float] = field(default_factory=dict)
    """For a mixture, the best BIC of each k, 1 included. Higher is better."""
    uncertainty: dict[int, float] = field(default_factory=dict)
    valley: float = 0
    """For a mixture, the `valley_depth` of the clustering with the best BIC."""
    notes: list[str] = field(default_factory=list)

    @property
    def best_k(self) -> int:
        """By BIC; 1 for any method but a mixture."""
        return max(self.bic, key=self.bic.__getitem__, default=1)

    def fit(self, data: pd.DataFrame, ks: Sequence[int], most: int, n_jobs: int | None) -> None:
        """Cluster ``data`` for each k. A failure is a note, and costs the others nothing."""
        try:
            if not self.takes_k:
                self._fit_own_k(data, most)
                return
            searches = describe(self.template).covariance_models
            self.estimators = (
                self._best_models(data, ks)
                if searches
                else {k: with_k(self.template, k) for k in ks}
            )
            self.numbers = self.refit(data, list(self.estimators), n_jobs, self.uncertainty)
            if self.best_k in self.numbers:
                self.valley = valley_depth(data.to_numpy(), self.numbers[self.best_k])
        except Exception as error:
            self.notes.append(f"{self.name} could not be fitted: {error}")
            return
        if missing := [str(k) for k in ks if k not in self.numbers]:
            self.notes.append(f"{self.name} has no fit for k = {', '.join(missing)}.")

    def refit(
        self,
        data: pd.DataFrame,
        ks: Sequence[int],
        n_jobs: int | None = 1,
        uncertainty: dict[int, float] | None = None,
    ) -> dict[int, Ints]:
        """Cluster numbers for each k that can be fitted."""

        def by_own_estimator(k: int) -> Ints:
            numbers = fitted_numbers(fit := copy_of(self.estimators[k]), data)
            if uncertainty is not None and hasattr(fit, "uncertainty_"):
                uncertainty[k] = float(np.mean(fit.uncertainty_))
            return numbers

        differ_in_k_alone = ks and self.takes_k and not self.bic
        partition = Partitioner(self.template, data) if differ_in_k_alone else by_own_estimator
        found = {}

        def attempt(k: int) -> None:
            with suppress(ValueError):
                found[k] = partition(k)

        map_threads(attempt, ks, n_jobs if self.bic else 1)
        return {k: found[k] for k in ks if k in found}

    def _fit_own_k(self, data: pd.DataFrame, most: int) -> None:
        numbers = fitted_numbers(copy_of(self.template), data)
        if 2 <= (k := int(numbers.max())) <= min(most, MOST_FOUND):
            self.estimators, self.numbers = {k: self.template}, {k: numbers}
        else:
            found = f"{k} clusters, too many to compare" if k > 1 else "no separate clusters"
            self.notes.append(f"{self.name} finds {found}.")

    def _best_models(self, data: pd.DataFrame, ks: Sequence[int]) -> dict[int, Any]:
        search = with_k(self.template, [1, *ks])
        # With no more rows than columns, the search keeps to the diagonal models by itself.
        if WIDE_COLUMNS < data.shape[1] < len(data):
            models = [model for model in registry.covariance_models if model.columns != "one"]
            search = copy_of(search, models=[model.name for model in models if not model.slow])
            self.notes.append(
                f"With more than {WIDE_COLUMNS} columns, the slow mixture models "
                f"{joined(model.name for model in models if model.slow)} are left out."
            )
        table = search.fit(data).bic_table_.dropna(how="all")
        self.bic = table.max(axis=1).to_dict()
        best = table.idxmax(axis=1).drop(1, errors="ignore")
        return {k: copy_of(with_k(self.template, k), models=model) for k, model in best.items()}


def contenders(methods: Any, **settings: Any) -> Iterator[Contender]:
    """The ``methods`` that are named; by default all that are `Method.compared`."""
    if methods is None:
        chosen = [method for method in registry.methods if method.compared]
    else:
        chosen = [registry.methods[name] for name in one_or_several("methods", methods)]
    for method in dict.fromkeys(chosen):
        estimator = None
        if method.kind == "clusterer":
            try:
                k = {method.k_parameter: 2} if method.k_parameter else {}
                # Each cell of a search is fitted again alone, and must then be the same fit.
                starts = {"n_init": 1} if method.covariance_models else {}
                estimator = copy_of(resolve(method.estimator)(**k), **settings | starts)
            except Exception:  # A plugin that was not asked for must not stop the comparison.
                if methods is not None:
                    raise
        if estimator is None or input_tag(estimator, "categorical"):
            if methods is not None:
                raise InputError(f"{method.name} does not cluster numeric data.")
        elif linkages := describe(estimator).linkages:
            for linkage in (*linkages, *_from_plugins(registry.linkages)):
                yield Contender(f"{method.name} {linkage}", copy_of(estimator, linkage=linkage))
        else:
            yield Contender(method.name, estimator, method.k_parameter is not None)


def _from_plugins(catalogue: registry.Catalogue[Any]) -> list[str]:
    return [each.name for each in catalogue if catalogue.provider(each.name) != registry.BUILT_IN]
