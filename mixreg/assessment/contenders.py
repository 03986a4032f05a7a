"""The methods that `compare` tries. Their descriptions say how."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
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
    settings_of,
    takes_distances,
    with_k,
)
from mixreg.assessment.space import Space
from mixreg.distances.clusterer import PRECOMPUTED
from mixreg.errors import InputError
from mixreg.references import resolve
from mixreg.settings import one_or_several
from mixreg.words import joined

WIDE_COLUMNS = 10


@dataclass
class Contender:
    """One method on one table, with an estimator and cluster numbers for each k that it fits."""

    name: str
    template: Any
    data: pd.DataFrame
    takes_k: bool
    estimators: dict[int, Any] = field(default_factory=dict)
    numbers: dict[int, Ints] = field(default_factory=dict)
    bic: dict[int, float] = field(default_factory=dict)
    """For a mixture, the best BIC of each k. Higher is better."""
    asked: set[int] = field(default_factory=set)
    failure: str = ""

    def fit(self, ks: Iterable[int]) -> None:
        """Add the clusters for each new k. A failure costs the other methods nothing."""
        new = sorted(set(ks) - self.asked)
        if self.failure or not new or (self.asked and not self.takes_k):
            return
        self.asked.update(new)
        try:
            if not self.takes_k:
                self._fit_own_k()
            elif describe(self.template).covariance_models:
                self._fit_mixtures(new)
            else:
                partition = self.partition
                for k in new:
                    with suppress(ValueError):
                        self.numbers[k], self.estimators[k] = partition(k), with_k(self.template, k)
        except Exception as error:
            self.failure = f"{self.name} could not be fitted: {error}"

    @cached_property
    def partition(self) -> Partitioner:
        return Partitioner(self.template, self.data)

    def notes(self) -> list[str]:
        """What it did not give, and why."""
        if self.failure:
            return [self.failure]
        missing = sorted(self.asked - set(self.numbers)) if self.takes_k else []
        return (
            [f"{self.name} has no fit for k = {', '.join(map(str, missing))}."] if missing else []
        )

    def _fit_own_k(self) -> None:
        numbers = fitted_numbers(copy_of(self.template), self.data)
        if (k := int(numbers.max())) < 2:
            self.failure = f"{self.name} finds no separate clusters."
        else:
            self.estimators[k], self.numbers[k] = self.template, numbers

    def _fit_mixtures(self, ks: list[int]) -> None:
        table = with_k(self.template, ks).fit(self.data).bic_table_.dropna(how="all")
        self.bic |= table.max(axis=1).to_dict()
        for k, model in table.idxmax(axis=1).items():
            best = copy_of(with_k(self.template, k), models=model)
            with suppress(ValueError):
                self.numbers[k], self.estimators[k] = fitted_numbers(copy_of(best), self.data), best


def contenders(
    methods: Any, space: Space, notes: list[str], **settings: Any
) -> Iterator[Contender]:
    """The ``methods`` that are named; by default all that are `Method.compared` and can take the
    table. What is left out goes into ``notes``."""
    if methods is None:
        wanted = (True, "distances") if space.of_distances else (True,)
        chosen = [method for method in registry.methods if method.compared in wanted]
    else:
        chosen = [registry.methods[name] for name in one_or_several("methods", methods)]
    settings |= {"metric": PRECOMPUTED} if space.of_distances else {}
    # Each cell of a search is fitted again alone, and must then be the same fit.
    of_mixtures = {"n_init": 1}
    if any(method.covariance_models for method in chosen):
        of_mixtures |= _for_wide_tables(space, notes)
    unsuited: dict[str, list[str]] = {}
    # A tie goes to the earlier method, and one that is told k is the easier to repeat.
    for method in sorted(dict.fromkeys(chosen), key=lambda each: each.k_parameter is None):
        estimator = None
        if method.kind == "clusterer":
            try:
                k = {method.k_parameter: 2} if method.k_parameter else {}
                estimator = resolve(method.estimator)(**k)
                own = of_mixtures if "models" in settings_of(estimator) else {}
                estimator = copy_of(estimator, **settings | own)
            except Exception:  # A plugin that was not asked for must not stop the comparison.
                if methods is not None:
                    raise
        takes_k = method.k_parameter is not None
        if estimator is None or input_tag(estimator, "categorical"):
            if methods is not None:
                raise InputError(f"{method.name} does not cluster numeric data.")
        elif lack := _lack(estimator, space):
            unsuited.setdefault(lack, []).append(method.name)
        elif linkages := describe(estimator).linkages:
            for linkage in (*linkages, *_from_plugins(registry.linkages)):
                tree = copy_of(estimator, linkage=linkage)
                yield Contender(f"{method.name} {linkage}", tree, space.data, takes_k)
        else:
            yield Contender(method.name, estimator, space.data, takes_k)
    notes += [f"{joined(names)} cannot take {lack}." for lack, names in unsuited.items()]


def _lack(estimator: Any, space: Space) -> str:
    if space.of_distances and not takes_distances(estimator):
        return "these distances"
    has_gaps = np.isnan(space.data.to_numpy()).any()
    return "gaps" if has_gaps and not input_tag(estimator, "allow_nan") else ""


def _for_wide_tables(space: Space, notes: list[str]) -> dict[str, Any]:
    """With no more rows than columns, a search keeps to the diagonal models by itself."""
    n, d = space.data.shape
    if not WIDE_COLUMNS < d < n:
        return {}
    models = [model for model in registry.covariance_models if model.columns != "one"]
    notes.append(
        f"With more than {WIDE_COLUMNS} columns, the slow mixture models "
        f"{joined(model.name for model in models if model.slow)} are left out, and k-means "
        "gives the start."
    )
    return {"models": [model.name for model in models if not model.slow], "init": "kmeans"}


def _from_plugins(catalogue: registry.Catalogue[Any]) -> list[str]:
    return [each.name for each in catalogue if catalogue.provider(each.name) != registry.BUILT_IN]
