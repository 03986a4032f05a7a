"""The estimator for any `Model` whose number of classes BIC chooses, from random starts."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg import Schema
from mixreg.arrays import Bools, Floats, Ints
from mixreg.compute.parallel import one_blas_thread
from mixreg.data import variables
from mixreg.data.inputs import as_frame, describe_row
from mixreg.errors import InputError
from mixreg.inference import ThreeStep, logit
from mixreg.inference.three_step import METHODS
from mixreg.limits import require_memory
from mixreg.mixture import information, resampling, roles
from mixreg.mixture.base import BaseMixture
from mixreg.mixture.choosing import Candidate, Choice, Settings
from mixreg.mixture.layout import intervals
from mixreg.mixture.starts import tally_maxima
from mixreg.mixture.weights import counted
from mixreg.references import Reference
from mixreg.rrandom import Seed
from mixreg.settings import (
    choice,
    one_or_several,
    positive_number,
    repeats,
    whole_number,
    whole_numbers,
)

MOST_CLASSES = 100
LABELS = ["class", "variable", "parameter"]


class ClassMixture(BaseMixture):
    """A subclass reads the columns and builds the `Model`; all else is here.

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
    coefficients_, covariate_tests_ : DataFrame or None
        Log-odds against class 1, and Wald tests.
    outcomes_, outcome_tests_ : DataFrame or None
        Each class's means or shares, and Wald tests.
    """

    schema = Schema(
        parameters="parameters_ parameter_errors_ covariate_levels_ notes_ n_incomplete_ n_iter_ "
        "converged_ sampling_weights_ start_logliks_ n_recurred_",
        results="aic_ entropy_ criteria_ n_used_ n_starts_ weight_errors_ coefficients_ "
        "covariate_tests_ outcomes_ outcome_tests_",
        rows="posteriors_ row_weights_ design_",
    )
    plots: ClassVar[Mapping[str, Reference]] = {"criteria": "mixreg.mixture.plots:criteria"}

    n_init: int | None
    bootstrap: int
    covariate_method: str
    outcome_method: str
    categorical: Any
    sampling_weights: bool | None
    max_iter: int | None
    tol: float

    notes_: list[str]
    n_incomplete_: int
    parameters_: Floats
    design_: Floats | None = None
    covariate_levels_: logit.Levels | None = None
    coefficients_: pd.DataFrame | None = None
    covariate_tests_: pd.DataFrame | None = None
    outcomes_: pd.DataFrame | None = None
    outcome_tests_: pd.DataFrame | None = None

    # What a subclass supplies

    def _settings(self) -> Settings:
        """As a rule, `_checked` with the defaults."""
        raise NotImplementedError

    def _read(self, X: Any, offered: pd.DataFrame, used: Bools) -> tuple[Any, Bools]:
        """Learn the columns from the ``used`` rows. Returns `_rows`, and those that are to be
        fitted, and sets `n_incomplete_`."""
        raise NotImplementedError

    def _rows(self, frame: pd.DataFrame, strict: bool) -> Any:
        """The `Rows` of the fitted columns, with weights of 1 and no covariates."""
        raise NotImplementedError

    def _blank(self, n: int) -> Any:
        """`Rows` without gaps, whose values do not matter."""
        raise NotImplementedError

    def _model(self, rows: Any, n_classes: int) -> Any:
        """The `Model`. For `fit` as it is here, a `ClassModel`."""
        raise NotImplementedError

    def _labels(self) -> list[tuple[int, Any, str]]:
        """The class, variable and parameter of each entry of `_plain_point`."""
        raise NotImplementedError

    def _sample(self, model: Any, generator: np.random.Generator) -> tuple[pd.DataFrame, Ints]:
        """A table and its classes from `_plain_point`, with as many rows as ``model``."""
        raise NotImplementedError

    # Fitting

    @one_blas_thread()
    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        covariates: Any = None,
        outcomes: Any = None,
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

        Returns
        -------
        self
        """
        if isinstance(y, pd.DataFrame):
            raise InputError("Give covariates or outcomes by name: fit(items, covariates=table).")
        settings = self._settings()
        method = choice("covariate_method", self.covariate_method, ("one-step", *METHODS))
        choice("outcome_method", self.outcome_method, METHODS)
        offered, extras = roles.split_off(
            X, sample_weight=sample_weight, covariates=covariates, outcomes=outcomes
        )
        if self.categorical is not None:
            extras = roles.as_categorical(extras, one_or_several("categorical", self.categorical))
        in_model = extras.pop("covariates", None) if method == "one-step" else None
        for table in (in_model, extras.get("covariates"), extras.get("outcomes")):
            if table is not None:
                self._refuse_codes(table)
        self.notes_ = []
        weights = roles.row_weights(extras, len(offered))
        used = weights > 0
        if in_model is not None:
            used = self._keeping(used, variables.present(in_model), "that lack a covariate")
        every, used = self._read(X, offered, used)
        self._keep_weights(weights * used, offered)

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
        self.coefficients_ = self.covariate_tests_ = self.outcomes_ = self.outcome_tests_ = None
        if transform is not None:
            self._keep_coefficients(best, found, transform)
        self.posteriors_ = np.empty((len(used), self.n_components_))
        self.posteriors_[used] = best.outputs.T[places]
        if len(others := np.flatnonzero(~used)):
            left_out = None if self.design_ is None else self.design_[others]
            index = offered.index[others]
            self.posteriors_[others] = self._classify(every.take(others), left_out, index)[1]
        self.uncertainty_ = 1 - self.posteriors_.max(axis=1)
        self.set_labels(self.posteriors_.argmax(axis=1), self.n_components_)
        self._relate(extras.get("covariates"), extras.get("outcomes"))
        return self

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
            self.notes_.append(f"Rows {which} were classified but not fitted: {n_lost:,}.")
        return used & fit_for_use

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

    def _keep_weights(self, weights: Floats, table: pd.DataFrame) -> None:
        self.row_weights_, self.sampling_weights_ = counted(weights, self.sampling_weights, table)
        if self.sampling_weights_ and self.sampling_weights is None:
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
        self.criteria_ = search.criteria()
        self.failures_ = {count: reason for (count, _), reason in search.failures.items()}
        self.n_components_, self.n_parameters_ = model.n_classes, model.n_parameters
        self.loglik_, self.entropy_ = maximum.loglik, criteria["entropy"]
        self.aic_, self.bic_ = criteria["AIC"], criteria["BIC"]
        self.n_used_ = float(rows.weights.sum())
        self.n_starts_ = settings.n_starts(model) if len(maximum.logliks) > 1 else 1
        self.n_iter_, self.converged_ = maximum.n_iter, maximum.converged
        self.start_logliks_, self.n_recurred_ = maximum.logliks, maximum.n_recurred
        self.parameters_ = maximum.point
        self.parameter_errors_ = np.full(len(maximum.point), np.nan)
        if model.layout.n_free > information.MOST_PARAMETERS:
            most = f"{information.MOST_PARAMETERS:,}"
            self.notes_.append(f"Standard errors are computed for at most {most} parameters.")
            return best, None
        squares: Any = None
        if self.sampling_weights_:
            squares = np.bincount(places, self.row_weights_[self.row_weights_ > 0] ** 2)
        found = information.uncertainty(model, maximum.point, best.outputs, squares)
        self.parameter_errors_ = found.errors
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
        own = slice(model.layout.n_free - coefficients.size, None)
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
        self,
        coefficients: Floats,
        covariance: Floats,
        transform: Floats,
        unknown: Bools,
        df: float | None = None,
    ) -> None:
        self.coefficients_, self.covariate_tests_ = logit.coefficient_tables(
            coefficients, covariance, transform, self.covariate_levels_ or {}, unknown, df
        )
        self.notes_ += logit.undetermined_notes(self.coefficients_) if unknown.any() else []

    def _relate(self, covariates: pd.DataFrame | None, outcomes: pd.DataFrame | None) -> None:
        """The three-step analyses that ``fit`` was asked for."""
        if covariates is None and outcomes is None:
            return
        if self.n_components_ == 1:
            self.notes_.append("With one class, three-step analysis has nothing to compare.")
            return
        analysis = self.three_step()
        if covariates is not None:
            result = analysis.covariates(covariates, self.covariate_method)
            self.coefficients_, self.covariate_tests_ = result.estimates, result.tests
            self.notes_ += result.notes
        if outcomes is not None:
            result = analysis.outcomes(outcomes, self.outcome_method)
            self.outcomes_, self.outcome_tests_ = result.estimates, result.tests

    # New rows

    def predict_proba(self, X: Any, covariates: Any = None) -> Floats:
        """Each row's class probabilities.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            New rows, which may have gaps.
        covariates : DataFrame or array-like, optional
            Those of a one-step model, if they are not in ``X``. A row that lacks one is
            classified from its values and the classes' shares.

        Returns
        -------
        ndarray of shape (n_rows, n_components_)
        """
        return self._classify_new(X, covariates)[1]

    def predict(self, X: Any, covariates: Any = None) -> Ints:
        """Each row's most probable class under `predict_proba`, counted from 0."""
        return np.asarray(self.predict_proba(X, covariates).argmax(axis=1))

    def score_samples(self, X: Any, covariates: Any = None) -> Floats:
        """The log-likelihood of each row's values. The arguments are those of `predict_proba`."""
        return self._classify_new(X, covariates)[0]

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> tuple[pd.DataFrame, Ints]:
        """Random rows from the fitted mixture.

        Parameters
        ----------
        n_samples : int
            The number of rows.
        random_state : int, optional
            The seed; by default the fit's.

        Returns
        -------
        table : DataFrame
            The fitted columns.
        classes : ndarray of shape (n_samples,)
            Each row's class, from 0.
        """
        check_is_fitted(self)
        n = whole_number("n_samples", n_samples)
        require_memory(16 * n * len(self.parameters_), "The sample", "Lower n_samples.")
        model = self._model(self._blank(n), self.n_components_)
        return self._sample(model, self._stream(random_state).generator())

    def _columns_of(self, X: Any) -> pd.DataFrame:
        frame = self.match_columns(X)
        if frame.shape[1] > len(self.used_columns_):
            frame = frame.iloc[:, self.used_columns_]
        return frame.set_axis(self.data_.columns, axis=1)

    def _classify_new(self, X: Any, covariates: Any) -> tuple[Floats, Floats]:
        frame, design = self._columns_of(X), None
        if self.covariate_levels_ is not None:
            names = list(self.covariate_levels_)
            table = as_frame(X)
            if covariates is not None:
                table = variables.beside(covariates, frame.index, "covariates")
                unnamed = not isinstance(covariates, pd.DataFrame | pd.Series | Mapping)
                if unnamed and table.shape[1] == len(names):
                    table = table.set_axis(names, axis=1)
            if missing := [name for name in names if name not in table.columns]:
                raise InputError(
                    f"The model has the covariate {missing[0]!r}. Give it as a column of the "
                    "table or in covariates, with gaps where it is unknown."
                )
            design = logit.design_matrix(table[names], self.covariate_levels_)
        return self._classify(self._rows(frame, strict=True), design, frame.index)

    def _classify(self, rows: Any, design: Floats | None, index: pd.Index) -> tuple[Floats, Floats]:
        """Each row's log-likelihood and posteriors."""
        known = rows if design is None else rows.with_design(np.nan_to_num(design))
        _, logliks, posteriors = self._model(known, self.n_components_).evaluate(self.parameters_)
        if design is not None and len(lacking := np.flatnonzero(np.isnan(design).any(axis=1))):
            plain = self._model(rows.take(lacking), self.n_components_)
            _, logliks[lacking], posteriors[:, lacking] = plain.evaluate(self._plain_point())
        if not np.isfinite(logliks.sum()):
            row = describe_row(index, int(np.isfinite(logliks).argmin()))
            raise InputError(f"No class can give the values of {row}. Correct or empty its cells.")
        return logliks, np.ascontiguousarray(posteriors.T)

    def _plain_point(self) -> Floats:
        """The parameters of the model without covariates."""
        if self.covariate_levels_ is None:
            return self.parameters_
        first = len(self.parameter_errors_) - self.n_components_
        return np.append(self.parameters_[:first], self.weights_)

    # Results and analyses

    @property
    def estimates_(self) -> pd.DataFrame:
        check_is_fitted(self)
        sets = self._model(self._blank(1), self.n_components_).layout.sets
        index, point = self._label_index(), self._plain_point()
        table = intervals(point, self.parameter_errors_, index[: len(point)], sets)
        if self.covariate_levels_ is not None and self.coefficients_ is not None:
            table = pd.concat([table, self.coefficients_[[*table]].set_axis(index[len(point) :])])
        return table.reset_index()

    @property
    def maxima_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return tally_maxima(self.start_logliks_)

    @one_blas_thread()
    def bootstrap_test(
        self, n_replicates: int = 999, *, level: float = 0.05, random_state: Seed = None
    ) -> pd.DataFrame:
        """The bootstrap likelihood-ratio test of 1 class against 2, 2 against 3, and so on.

        Parameters
        ----------
        n_replicates : int
            The simulated tables for each test.
        level : float
            Stop at the first p-value above this, or after the most classes that the fit tried.
        random_state : int, optional
            The seed; by default the fit's.

        Returns
        -------
        DataFrame
            For each test, the statistic, the p-value and the replicates.
        """
        check_is_fitted(self)
        self._require_simple_sample()
        settings = replace(
            self._settings(), n_replicates=n_replicates, stream=self._stream(random_state)
        )
        model: Any = self._refittable()[0].model
        search = Choice(partial(self._model, model.rows), settings)
        fits = search.fits(range(1, max(2, *self.criteria_.index) + 1))
        return resampling.sequential_test(fits, level, settings)

    @one_blas_thread()
    def three_step(self) -> ThreeStep:
        """The rows, classified by their own values, ready for covariates and outcomes.

        Returns
        -------
        ThreeStep
            It has ``covariates(table)`` and ``outcomes(table)``.
        """
        check_is_fitted(self)
        every, index = self._training_rows()
        rows, places = every.distinct()
        model, point = self._model(rows, self.n_components_), self._plain_point()
        outputs = model.evaluate(point)[2]
        influence = model.first_step(point, outputs)
        return ThreeStep(
            outputs[: self.n_components_].T[places],
            self.row_weights_,
            index=index,
            sampling_weights=self.sampling_weights_,
            first_step=lambda c: influence(np.array([np.bincount(places, k) for k in c.T]))[places],
        )

    def row_results(self) -> pd.DataFrame:
        results = super().row_results()
        results[[f"probability_{number}" for number in self._class_numbers()]] = self.posteriors_
        return results

    def plot_kinds(self) -> list[str]:
        return [kind for kind in self.plots if kind != "criteria" or len(self.criteria_) > 1]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags

    def _class_numbers(self) -> pd.Index:
        return pd.RangeIndex(1, self.n_components_ + 1, name="class")

    def _label_index(self) -> pd.Index:
        labels = self._labels()
        if self.covariate_levels_ is not None and self.coefficients_ is not None:
            labels += [(k, term, "log-odds") for k, term in self.coefficients_.index]
        return pd.MultiIndex.from_tuples(labels, names=LABELS)

    def _share_labels(self) -> list[tuple[int, Any, str]]:
        return [(k, "", "share") for k in self._class_numbers()]

    def _training_rows(self) -> tuple[Any, pd.Index]:
        """Every unit of the training table, with its weight and no covariates; and their names."""
        rows = self._rows(self.data_, strict=False)
        return replace(rows, weights=self.row_weights_), self.data_.index

    def _refittable(self) -> tuple[resampling.Fit, pd.Index]:
        rows = self._training_rows()[0]
        rows = rows if self.design_ is None else rows.with_design(self.design_)
        rows = rows.take(np.flatnonzero(self.row_weights_))
        rows = rows if self.sampling_weights_ else rows.distinct()[0]
        model, point = self._model(rows, self.n_components_).whitened(self.parameters_)
        return resampling.Fit(model, point, self.loglik_), self._label_index()
