"""What `LatentClass` and `LatentTransition` share as estimators."""

from functools import cached_property, lru_cache
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg import Schema
from mixreg.arrays import Floats, Ints
from mixreg.base import Clusterer
from mixreg.errors import InputError
from mixreg.inputs import as_frame
from mixreg.rrandom import Seed, random_stream
from mixreg.settings import positive_number, whole_number, whole_numbers
from mixreg_lca import uncertainty
from mixreg_lca.model import Model
from mixreg_lca.patterns import Patterns, summed
from mixreg_lca.search import Candidate, Search, Settings

MOST_CLASSES = 100
Fitted = TypeVar("Fitted", bound=Model)


class CategoricalMixture(Clusterer):
    """A mixture for categorical items, whose number of classes BIC may choose.

    Attributes
    ----------
    n_classes_, loglik_, n_parameters_, aic_, bic_, entropy_ : of the chosen model.
    criteria_ : a row for each number of classes that was tried. Lower criteria are better.
    n_used_ : the rows or people in the likelihood, counted by their weights.
    n_starts_, start_logliks_, n_recurred_ : the starts, where those that were continued ended,
        and how many of them reached the best maximum.
    categories_ : each item's answers, in order.
    """

    schema = Schema(
        parameters="parameters_ notes_ n_incomplete_ n_iter_ converged_ _item_estimates "
        "_item_errors _profile_index",
        results="n_classes_ loglik_ n_parameters_ aic_ bic_ entropy_ criteria_ n_used_ "
        "n_starts_ start_logliks_ n_recurred_ categories_ weights_ weight_errors_ "
        "item_probabilities_ item_errors_",
        rows="posteriors_",
    )
    state_version = 2

    n_classes: Any
    n_init: int | None
    bootstrap: int
    sampling_weights: bool
    max_iter: int | None
    tol: float
    random_state: Seed
    n_jobs: int | None

    categories_: dict[Any, list[Any]]
    weights_: Floats
    weight_errors_: Floats
    n_incomplete_: int
    notes_: list[str]
    parameters_: Floats

    @property
    def distance_based(self) -> bool:
        return False

    # A table for each of 200 items takes as long as the search, so they are made on first use.
    @cached_property
    def item_probabilities_(self) -> dict[Any, pd.DataFrame]:
        check_is_fitted(self)
        return self._by_item(self._item_estimates)

    @cached_property
    def item_errors_(self) -> dict[Any, pd.DataFrame]:
        check_is_fitted(self)
        return self._by_item(self._item_errors)

    @classmethod
    def upgraded_state(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Version 1 holds a table for each item."""
        estimates, errors = (
            [*state.pop(n).values()] for n in ("item_probabilities_", "item_errors_")
        )
        stacked = {"_item_estimates": np.hstack(estimates), "_item_errors": np.hstack(errors)}
        return {**state, **stacked, "_profile_index": estimates[0].index}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags

    def _settings(self, as_in_r: bool = False) -> Settings:
        counts, n_init, max_iter = ([2], 1, 1000) if as_in_r else (None, 100, 10_000)
        if self.n_classes is not None:
            counts = whole_numbers("n_classes", self.n_classes)
            if counts[-1] > MOST_CLASSES:
                raise InputError(f"n_classes may be at most {MOST_CLASSES}, not {counts[-1]}.")
        if self.bootstrap and self.sampling_weights:
            raise InputError(
                "The bootstrap test assumes a simple random sample, so it cannot be used with "
                "sampling_weights. Leave out one of the two."
            )
        return Settings(
            counts,
            whole_number("n_init", n_init if self.n_init is None else self.n_init),
            whole_number("max_iter", max_iter if self.max_iter is None else self.max_iter),
            positive_number("tol", self.tol),
            whole_number("bootstrap (the number of replicates)", self.bootstrap, 0),
            as_in_r,
            random_stream(self.random_state),
            self.n_jobs,
        )

    def _remember_items(self, X: Any, offered: pd.DataFrame, used: list[Any]) -> None:
        """Record the ``used`` columns of X. Those not even ``offered`` have other roles."""
        if not used:
            raise InputError(
                "No item has two different answers in the rows that can be used "
                f"(n_samples = {len(offered)}), so there are no classes to find."
            )
        frame = as_frame(X)
        self._refuse_codes(frame)
        self.remember_columns(X, frame, np.sort(frame.columns.get_indexer(pd.Index(used))))
        self.constant_columns_ = [str(name) for name in offered.columns.drop(used)]

    def _items_of(self, X: Any) -> pd.DataFrame:
        frame = self.match_columns(X)
        if frame.shape[1] > len(self.used_columns_):
            frame = frame.iloc[:, self.used_columns_]
        return frame.set_axis(self.data_.columns, axis=1)

    def _counting(self, weights: Floats, unit: str) -> Floats:
        """The weights as the likelihood counts them."""
        if self.sampling_weights:
            return np.asarray(weights / weights[weights > 0].mean())
        if (weights != np.round(weights)).any():
            self.notes_.append(
                f"The weights count as {weights.sum():,.6g} {unit}. If they are survey weights, "
                "set sampling_weights for the right standard errors and BIC."
            )
        return weights

    def _keep_search(self, search: Search[Fitted]) -> Candidate[Fitted]:
        best = search.best
        self.notes_ += search.notes
        self.criteria_ = search.table
        self.n_classes_, self.n_parameters_ = best.model.n_classes, best.model.n_parameters
        self.loglik_, self.entropy_ = best.maximum.loglik, best.criteria["entropy"]
        self.aic_, self.bic_ = best.criteria["AIC"], best.criteria["BIC"]
        self.n_used_ = float(best.model.patterns.weights.sum())
        self.n_iter_, self.converged_ = best.maximum.n_iter, best.maximum.converged
        self.n_starts_ = search.settings.n_init if self.n_classes_ > 1 else 1
        self.start_logliks_, self.n_recurred_ = best.maximum.logliks, best.maximum.n_recurred
        self.parameters_ = best.maximum.point
        return best

    def _covariance(
        self, best: Candidate[Fitted], places: Ints, weights: Floats
    ) -> tuple[Floats, Floats] | None:
        """`uncertainty.covariance`, for rows with ``weights`` at ``places`` among the patterns."""
        if best.model.free.sum() > uncertainty.MOST_PARAMETERS:
            self.notes_.append(
                f"Standard errors are computed for at most {uncertainty.MOST_PARAMETERS:,} "
                "parameters."
            )
            return None
        squares = summed(weights**2, places) if self.sampling_weights else None
        return uncertainty.covariance(best.model, best.maximum.point, best.outputs, squares)

    def _probability_errors(
        self, best: Candidate[Fitted], found: tuple[Floats, Floats] | None
    ) -> Floats:
        if found is None:
            return np.full(len(best.maximum.point), np.nan)
        return uncertainty.probability_errors(best.model, best.maximum.point, found[0])

    def _patterns(self, answers: Any, weights: Any = None, design: Any = None) -> Patterns:
        """Waves x items x rows of coded answers; by default unweighted and without covariates."""
        n, sizes = answers.shape[2], np.array([len(each) for each in self.categories_.values()])
        weights = np.ones(n) if weights is None else weights
        return Patterns(answers, sizes, weights, np.empty((n, 0)) if design is None else design)

    def _class_numbers(self, name: str = "class") -> pd.Index:
        return pd.RangeIndex(1, self.n_classes_ + 1, name=name)

    def _keep_items(self, estimates: Floats, errors: Floats, index: pd.Index) -> None:
        """Both hold, for each profile in ``index``, a value for each of all categories."""
        self._item_estimates, self._item_errors, self._profile_index = estimates, errors, index
        for name in ("item_probabilities_", "item_errors_"):
            vars(self).pop(name, None)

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
        return uncertainty.probability_intervals(estimates, errors, index)
