"""What `LatentClass` and `LatentTransition` share as estimators."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg import Schema
from mixreg.arrays import Floats
from mixreg.mixture.classes import ClassMixture
from mixreg.mixture.layout import intervals
from mixreg.storage.left_out import LeftOut
from mixreg_lca.patterns import Answers, Patterns


class CategoricalMixture(ClassMixture):
    """A mixture for categorical items.

    Attributes
    ----------
    n_classes_ : int
        The same as ``n_components_``.
    categories_ : dict
        Each item's answers, in order.
    """

    schema = Schema(
        parameters="_item_estimates _margin_errors _profile_index",
        results="n_classes_ start_logliks_ n_recurred_ categories_ item_probabilities_ "
        "item_errors_",
    )
    state_version = 3

    categories_: dict[Any, list[Any]]
    _margin_errors: Floats | None = None

    # A table for each of 200 items takes as long as the search, so they are made on first use.
    @cached_property
    def item_probabilities_(self) -> dict[Any, pd.DataFrame]:
        check_is_fitted(self)
        return self._by_item(self._item_estimates)

    @cached_property
    def item_errors_(self) -> dict[Any, pd.DataFrame]:
        check_is_fitted(self)
        own = self.parameter_errors_[: self._item_estimates.size]
        return self._by_item(own if self._margin_errors is None else self._margin_errors)

    @classmethod
    def upgraded_state(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Version 1 holds a table for each item. Neither it nor 2 holds the rows' covariates."""
        if version == 1:
            estimates, errors = (
                [*state.pop(name).values()] for name in ("item_probabilities_", "item_errors_")
            )
            state["_item_estimates"], state["_item_errors"] = map(np.hstack, (estimates, errors))
            state["_profile_index"] = estimates[0].index
        if state.get("covariate_levels_") is not None:
            state["design_"] = LeftOut("design_", (len(state["labels_"]),))
        state["parameter_errors_"] = np.append(state.pop("_item_errors"), state["weight_errors_"])
        return state | {
            "n_components_": state["n_classes_"],
            "sampling_weights_": bool(state["sampling_weights"]),
            "failures_": {},
        }

    def item_intervals(self) -> pd.DataFrame:
        """Each item probability with its standard error and 95% interval."""
        profiles = next(iter(self.item_probabilities_.values())).index.to_frame()
        labels = [
            (item, answer, *profile)
            for item, answers in self.categories_.items()
            for answer in answers
            for profile in profiles.to_numpy(object).tolist()
        ]
        estimates, errors = (
            np.concatenate([table.to_numpy().T.ravel() for table in tables.values()])
            for tables in (self.item_probabilities_, self.item_errors_)
        )
        index = pd.MultiIndex.from_tuples(labels, names=["item", "answer", *profiles.columns])
        return intervals(estimates, errors, index, df=self.survey_df_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags

    def _patterns(self, answers: Answers) -> Patterns:
        n, sizes = answers.shape[2], np.array([len(each) for each in self.categories_.values()])
        return Patterns(np.ones(n), np.empty((n, 0)), answers, sizes)

    def _keep_items(self, estimates: Floats, index: pd.Index, errors: Floats | None = None) -> None:
        """``estimates`` holds, for each profile in ``index``, a value for each category. They
        need ``errors`` unless the parameters begin with them."""
        self.n_classes_, self._item_estimates = self.n_components_, estimates
        self._profile_index, self._margin_errors = index, errors
        for name in ("item_probabilities_", "item_errors_"):
            vars(self).pop(name, None)

    def _item_labels(self, when: str = "") -> list[tuple[int, Any, str]]:
        return [
            (k, item, f"P({answer}){when}")
            for k in self._class_numbers()
            for item, answers in self.categories_.items()
            for answer in answers
        ]

    def _by_item(self, values: Floats) -> dict[Any, pd.DataFrame]:
        """A table for each item, from profiles x all categories."""
        # Most items have the same answers, and making an index is slow.
        answer_index = lru_cache(typed=True)(lambda *answers: pd.Index(answers, name="answer"))
        index = self._profile_index
        values, tables, start = values.reshape(len(index), -1), {}, 0
        for item, categories in self.categories_.items():
            answers = answer_index(*categories)
            tables[item] = pd.DataFrame(values[:, start : start + len(answers)], index, answers)
            start += len(answers)
        return tables
