"""The estimator for any `Model` whose number of classes BIC chooses, from random starts."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from mixreg import Schema
from mixreg.arrays import Bools, Floats, Ints
from mixreg.compute.parallel import one_blas_thread
from mixreg.data import variables
from mixreg.data.inputs import as_frame
from mixreg.errors import InputError
from mixreg.inference import logit
from mixreg.inference.three_step import METHODS
from mixreg.mixture.analyses import groups, related
from mixreg.mixture.choosing import Candidate, Choice, Settings
from mixreg.mixture.errors import information
from mixreg.mixture.estimators import roles
from mixreg.mixture.estimators.fitted import FittedClasses
from mixreg.references import Reference
from mixreg.settings import (
    choice,
    one_or_several,
    positive_number,
    repeats,
    whole_number,
    whole_numbers,
)

MOST_CLASSES = 100
MOST_IN_COVARIANCE = 150
"""The most estimates whose covariance matrix a summary holds."""


class ClassMixture(FittedClasses):
    """A subclass reads the columns and builds the `Model`, as `FittedClasses` lists.

    Attributes
    ----------
    aic_, n_used_ : float
        AIC, and the rows in the likelihood, counted by their weights.
    row_weights_ : ndarray of shape (n_rows,)
        Each row's weight in the likelihood; 0 if it was left out.
    n_starts_, n_recurred_ : int
        The starts, and how many of those that were continued reached the best maximum.
    start_logliks_ : ndarray
        Where those ended.
    """

    schema = Schema(
        parameters="parameters_ parameter_errors_ covariate_levels_ notes_ n_incomplete_ n_iter_ "
        "converged_ sampling_weights_ start_logliks_ n_recurred_ points_ free_covariance_",
        results="aic_ entropy_ criteria_ n_used_ n_starts_ weight_errors_",
        rows="posteriors_ row_weights_ design_",
    )
    plots: ClassVar[Mapping[str, Reference]] = {
        "criteria": "mixreg.mixture.estimators.plots:criteria"
    }

    n_init: int | None
    bootstrap: int
    covariate_method: str
    outcome_method: str
    categorical: Any
    max_iter: int | None
    tol: float

    @one_blas_thread()
    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        covariates: Any = None,
        outcomes: Any = None,
        strata: Any = None,
        psu: Any = None,
        group: Any = None,
    ) -> Self:
        """Fit each number of classes, and keep the one with the best BIC.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The table, which may have gaps.
        y : None
            Ignored.
        sample_weight, covariates, outcomes : array-like, DataFrame, str or list of str, optional
            Values for each row, or the names of columns of ``X``, which are then not fitted.
        strata, psu : array-like or str, optional
            A survey's strata and primary sampling units, for the standard errors.
        group : array-like or str, optional
            Groups with shares of their own, which are tested for having the same classes.

        Returns
        -------
        self
        """
        if isinstance(y, pd.DataFrame):
            raise InputError("Give covariates or outcomes by name: fit(items, covariates=table).")
        settings = self._settings()
        method = choice("covariate_method", self.covariate_method, ("one-step", *METHODS))
        choice("outcome_method", self.outcome_method, METHODS)
        offered, extras = self._split_off(
            X,
            sample_weight=sample_weight,
            covariates=covariates,
            outcomes=outcomes,
            strata=strata,
            psu=psu,
            group=group,
        )
        groups.among_covariates(extras)
        in_model = extras.get("covariates") if method == "one-step" else None
        self.notes_ = []
        weights = roles.row_weights(extras, len(offered))
        used = weights > 0
        if in_model is not None:
            used = self._keeping(used, variables.present(in_model), "that lack a covariate")
        self.row_weights_ = weights  # As given, until the rows are known.
        every, used = self._read(X, offered, used)
        self._keep_weights(weights * used, offered, extras)

        self.covariate_levels_ = self.design_ = transform = None
        rows = replace(every, weights=self.row_weights_) if sample_weight is not None else every
        if in_model is not None:
            self.covariate_levels_ = levels = logit.covariate_levels(in_model, used)
            self.design_ = design = logit.design_matrix(in_model, levels, strict=False)
            transform = self._whitener(design[used], self.row_weights_[used])
            rows = rows.with_design(design)
        rows, places = (rows if used.all() else rows.take(np.flatnonzero(used))).distinct()
        rows = rows if transform is None else rows.with_design(rows.design @ transform)

        best, found = self._search(rows, places, settings)
        self.weights_ = best.outputs @ rows.weights / self.n_used_
        self.weight_errors_ = self.parameter_errors_[-self.n_components_ :]
        if transform is not None:
            self._keep_coefficients(best, found, transform)
        self.posteriors_ = np.empty((len(used), self.n_components_))
        self.posteriors_[used] = best.outputs.T[places]
        if len(others := np.flatnonzero(~used)):
            left_out = None if self.design_ is None else self.design_[others]
            index = offered.index[others]
            self.posteriors_[others] = self._classify(every.take(others), left_out, index)[1]
        empty = every.empty & ~used
        self.uncertainty_ = np.where(empty, np.nan, 1 - self.posteriors_.max(axis=1))
        self.set_labels(self.posteriors_.argmax(axis=1), self.n_components_, empty=empty)
        methods = method, self.outcome_method
        self.notes_ += related.relate(
            self, extras.get("covariates"), extras.get("outcomes"), methods
        )
        if group is not None:
            column = roles.one_column(extras, "group")
            self.notes_ += groups.compare(self, groups.ClassRefits(self), column)
        self._test_classes()
        return self

    def _split_off(self, X: Any, **given: Any) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
        """`roles.split_off`, with the setting ``categorical`` and the check for codes of gaps."""
        offered, extras = roles.split_off(X, **given)
        if self.categorical is not None:
            names = one_or_several("categorical", self.categorical)
            offered, extras = roles.as_categorical(offered, extras, names)
        for role, table in extras.items():
            if role.endswith(("covariates", "outcomes")):
                self._refuse_codes(table)
        return offered, extras

    def _test_classes(self) -> None:
        self.notes_ += related.test_classes(self)
        if self.lmr_tests_ is not None:
            counts = [int(name.split()[-1]) for name in self.lmr_tests_.index]
            self.criteria_["LMR_p"] = self.lmr_tests_["p"].set_axis(counts)

    def _checked(self, name: str, counts: Any, n_init: int, max_iter: int = 10_000) -> Settings:
        """``counts`` is the setting ``name``. The others are defaults."""
        counts = None if counts is None else whole_numbers(name, counts)
        if counts and counts[-1] > MOST_CLASSES:
            raise InputError(f"{name} may be at most {MOST_CLASSES}, not {counts[-1]}.")
        return Settings(
            repeats("bootstrap (the number of replicates)", self.bootstrap, 0),
            whole_number("max_iter", max_iter if self.max_iter is None else self.max_iter),
            self._stream(None),
            self.n_jobs,
            counts,
            repeats("n_init", n_init if self.n_init is None else self.n_init),
            positive_number("tol", self.tol),
        )

    def _keeping(self, used: Bools, fit_for_use: Bools, which: str) -> Bools:
        if not (used & fit_for_use).any():
            raise InputError(
                f"No row is left to fit without those {which}. Leave out the columns with the "
                "most gaps."
            )
        if n_lost := int((used & ~fit_for_use).sum()):
            self.notes_.append(f"{self._unit_name(len(used))} {which} were not fitted: {n_lost:,}.")
        return used & fit_for_use

    def _unit_name(self, count: int) -> str:
        """What a note calls the ``count`` things that `_keeping` chooses among."""
        return "Rows"

    def _remember(self, X: Any, offered: pd.DataFrame, used: list[Any]) -> None:
        """Record the ``used`` columns of X. Those not even ``offered`` have other roles."""
        if not used:
            raise InputError(
                "No column has two different values in the rows that can be used "
                f"(n_samples = {len(offered)}), so there are no classes to find."
            )
        self._refuse_codes(frame := as_frame(X))
        self.remember_columns(X, frame, np.sort(frame.columns.get_indexer(pd.Index(used))))
        self.constant_columns_ = [str(name) for name in offered.columns.drop(used)]

    def _keep_weights(
        self, weights: Floats, table: pd.DataFrame, extras: dict[str, pd.DataFrame] | None = None
    ) -> None:
        self.row_weights_ = self._counted(weights, table, extras or {})
        if self.sampling_weights_ and self.sampling_weights is None and self.units_ is None:
            self.notes_.append("The weights have fractions, so they count as sampling weights.")
        if self.bootstrap:
            self._require_simple_sample()

    def _search(
        self, rows: Any, places: Ints, settings: Settings
    ) -> tuple[Candidate, information.Uncertainty | None]:
        """Choose a model and keep its results. ``places`` has each fitted row's among ``rows``."""
        search = Choice(cache(partial(self._model, rows)), settings)
        best, criteria = search.run()
        model, maximum = best.model, best.maximum
        self.notes_ += search.notes
        related.forget(self)
        self.points_ = {k: cell.fit.maximum.point for k, cell in search.winners.items() if cell.fit}
        self.criteria_ = search.criteria()
        self.failures_ = {count: reason for (count, _), reason in search.failures.items()}
        self.n_components_, self.n_parameters_ = model.n_classes, model.n_parameters
        self.loglik_, self.entropy_ = maximum.loglik, criteria["entropy"]
        self.aic_, self.bic_ = criteria["AIC"], criteria["BIC"]
        self.n_used_ = float(rows.weights.sum())
        self.n_starts_ = settings.n_starts(model) if len(maximum.logliks) > 1 else 1
        self.n_iter_, self.converged_ = maximum.n_iter, maximum.converged
        self.start_logliks_, self.n_recurred_ = maximum.logliks, maximum.n_recurred
        self.parameters_, self.free_covariance_ = maximum.point, None
        self.parameter_errors_ = np.full(len(maximum.point), np.nan)
        if model.layout.n_free > information.MOST_PARAMETERS:
            most = f"{information.MOST_PARAMETERS:,}"
            self.notes_.append(f"Standard errors are computed for at most {most} parameters.")
            return best, None
        survey = self._survey().used(places)
        found = model.uncertainty(maximum.point, best.outputs, survey)
        self.parameter_errors_ = found.errors
        if len(maximum.point) <= MOST_IN_COVARIANCE:
            self.free_covariance_ = found.covariance
        if n_free := int(np.isnan(found.errors).sum()):
            self.notes_.append(
                f"Estimates that the data do not determine have no standard error: {n_free}."
            )
        return best, found

    def _whitener(self, design: Floats, weights: Floats) -> Floats:
        return logit.whitener(design, weights, self.covariate_levels_)

    def _keep_coefficients(
        self, best: Candidate, found: information.Uncertainty | None, transform: Floats
    ) -> None:
        model, point = best.model, best.maximum.point
        self.parameters_ = model.transformed(point, transform)
        coefficients = model.coefficients(point)
        own = model.logits
        covariance = np.full((coefficients.size,) * 2, np.nan)
        unknown = np.zeros(coefficients.size, bool)
        if self.n_components_ == 1:
            self.weight_errors_ = np.zeros(1)
            self.notes_.append("With one class, covariates have nothing to explain.")
        else:
            if found is not None:
                covariance = found.covariance[own, own]
                unknown = logit.undetermined(found.information[own, own], transform)
            self.weight_errors_ = model.share_errors(point, covariance)
            self._tabulate(coefficients, covariance, transform, unknown)
        errors = model.split(self.parameter_errors_)[0]
        self.parameter_errors_ = np.append(errors, self.weight_errors_)

    def _tabulate(
        self, coefficients: Floats, covariance: Floats, transform: Floats, unknown: Bools
    ) -> None:
        levels, df = self.covariate_levels_ or {}, self._coefficient_df()
        result = logit.coefficient_tables(
            coefficients, covariance, transform, levels, unknown, df, self.survey_df_
        )
        related.keep_coefficients(self, result)
        self.notes_ += result.notes
