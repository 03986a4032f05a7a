"""What a `ClassMixture` asks of a subclass, and what it can do once it has parameters."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg.arrays import Bools, Floats, Ints
from mixreg.compute.parallel import one_blas_thread
from mixreg.data import variables
from mixreg.data.inputs import as_frame, describe_row
from mixreg.errors import InputError
from mixreg.inference import ThreeStep, logit
from mixreg.inference.survey import Survey
from mixreg.limits import require_memory
from mixreg.mixture.analyses import resampling
from mixreg.mixture.analyses.lmr import Nested
from mixreg.mixture.choosing import Choice, Settings
from mixreg.mixture.errors import information
from mixreg.mixture.errors.information import Uncertainty
from mixreg.mixture.estimators.base import BaseMixture
from mixreg.mixture.layout import intervals
from mixreg.mixture.starts import tally_maxima
from mixreg.rrandom import Seed
from mixreg.settings import whole_number

LABELS = ["class", "variable", "parameter"]
Label: TypeAlias = tuple[int, Any, str]


def label_index(labels: list[Label]) -> pd.Index:
    """A variable's name may itself be a tuple, which from_tuples would take apart."""
    codes, levels = zip(
        *(pd.factorize(pd.Series(each)) for each in zip(*labels, strict=True)), strict=True
    )
    return pd.MultiIndex(levels, codes, names=LABELS)


class FittedClasses(BaseMixture):
    """Prediction, sampling, the table of estimates, and the analyses that go back to the rows."""

    notes_: list[str]
    n_incomplete_: int
    loglik_: float
    criteria_: pd.DataFrame
    start_logliks_: Floats
    row_weights_: Floats
    posteriors_: Floats
    parameter_errors_: Floats
    parameters_: Floats
    design_: Floats | None = None
    covariate_levels_: logit.Levels | None = None
    points_: dict[int, Floats] | None = None
    """The maximum for each number of classes, with any design whitened."""
    free_covariance_: Floats | None = None
    """That of the chosen point's free parameters, if they are few enough for a summary."""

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

    def _labels(self) -> list[Label]:
        """The class, variable and parameter of each entry of `_plain_point`."""
        raise NotImplementedError

    def _sample(self, model: Any, generator: np.random.Generator) -> tuple[pd.DataFrame, Ints]:
        """A table and its classes from `_plain_point`, with as many rows as ``model``."""
        raise NotImplementedError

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
        """Each row's most probable class under `predict_proba`, from 0; -1 if it has no value."""
        _, posteriors, empty = self._classify_new(X, covariates)
        return np.where(empty, -1, posteriors.argmax(axis=1))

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

    def _new_covariates(self, X: Any, covariates: Any) -> pd.DataFrame:
        """Those of a one-step model, for each row of X."""
        names = list(self.covariate_levels_ or ())
        table = as_frame(X)
        if covariates is not None:
            table = variables.beside(covariates, table.index, "covariates")
            unnamed = not isinstance(covariates, pd.DataFrame | pd.Series | Mapping)
            if unnamed and table.shape[1] == len(names):
                table = table.set_axis(names, axis=1)
        if missing := [name for name in names if name not in table.columns]:
            raise InputError(
                f"The model has the covariate {missing[0]!r}. Give it as a column of the "
                "table or in covariates, with gaps where it is unknown."
            )
        return table[names]

    def _classify_new(self, X: Any, covariates: Any) -> tuple[Floats, Floats, Bools]:
        frame, design = self._columns_of(X), None
        if self.covariate_levels_ is not None:
            design = logit.design_matrix(
                self._new_covariates(X, covariates), self.covariate_levels_
            )
        rows = self._rows(frame, strict=True)
        return *self._classify(rows, design, frame.index), rows.empty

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
        table = intervals(point, self.parameter_errors_, index[: len(point)], sets, self.survey_df_)
        values = np.vstack([table, *(row[table.columns] for _, row in self._coefficient_rows())])
        return pd.DataFrame(values, index, table.columns).reset_index()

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
    def estimate_covariance(self) -> pd.DataFrame:
        """The covariance matrix of the estimates.

        Returns
        -------
        DataFrame
            A row and a column for each row of ``estimates_``; NaN where that has no error.
        """
        check_is_fitted(self)
        index, shown = self._label_index(), self.estimates_
        model, point, survey = self._fitted_model()
        if (own := self.free_covariance_) is None:
            matrix = self._linearised(model, point, survey).of_estimates()
        else:
            inverse = information.pseudo_inverse(own)
            slopes = information.differences(model, model.reported, point, inverse)
            matrix = slopes.T @ own @ slopes
        table = pd.DataFrame(matrix, index, index)
        if len(shown) < len(table):
            kept = index.isin(pd.MultiIndex.from_frame(shown[LABELS]))
            table = table.loc[kept, kept]
        return table.mask(np.isnan(np.outer(shown["se"], shown["se"])))

    @one_blas_thread()
    def three_step(self) -> ThreeStep:
        """The rows, classified by their own values, ready for covariates and outcomes.

        Returns
        -------
        ThreeStep
            It has ``covariates(table)`` and ``outcomes(table)``.
        """
        check_is_fitted(self)
        return self._three_step(self._model)

    def _three_step(self, build: Callable[[Any, int], Any]) -> ThreeStep:
        every, index = self._training_rows()
        rows, places = every.distinct()
        model, point = build(rows, self.n_components_), self._plain_point()
        outputs = model.evaluate(point)[2]
        influence = model.uncertainty(point, outputs, None, self.sampling_weights_).first_step
        return ThreeStep(
            model.memberships(outputs).T[places],
            index=index,
            survey=self._survey(),
            first_step=lambda c: influence(np.array([np.bincount(places, k) for k in c.T]))[places],
        )

    def row_results(self) -> pd.DataFrame:
        results, names = super().row_results(), [f"probability_{k}" for k in self._class_numbers()]
        results[names] = self._on_rows(self.posteriors_)
        return results

    def training_weights(self) -> Floats | None:
        return None if (self.row_weights_ == 1).all() else self._on_rows(self.row_weights_)

    def _on_rows(self, values: Any) -> Any:
        """From a value for each unit that is in one class, one for each row of the table."""
        return values

    def plot_kinds(self) -> list[str]:
        return [kind for kind in self.plots if kind != "criteria" or len(self.criteria_) > 1]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags

    def _intervals(
        self, model: Any, point: Floats, found: Uncertainty, index: pd.Index
    ) -> pd.DataFrame:
        """The estimates of another fit of this kind, without covariates."""
        return intervals(point, found.errors, index, model.layout.sets, self.survey_df_)

    def _survey(self) -> Survey:
        return Survey(self.row_weights_, self.sampling_weights_, self.units_, self.strata_)

    def _class_numbers(self) -> pd.Index:
        return pd.RangeIndex(1, self.n_components_ + 1, name="class")

    def _coefficient_rows(self) -> list[tuple[Label, pd.Series]]:
        """Those that follow the `_labels` in ``estimates_``."""
        if self.covariate_levels_ is None or self.coefficients_ is None:
            return []
        pairs: Any = self.coefficients_.iterrows()
        return [((k, term, "log-odds"), row) for (k, term), row in pairs]

    def _label_index(self) -> pd.Index:
        return label_index(self._labels() + [label for label, _ in self._coefficient_rows()])

    def _share_labels(self) -> list[Label]:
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

    def _fitted_model(self) -> tuple[Any, Floats, Survey]:
        """The chosen model on the rows that were fitted, its point, and how those were sampled."""
        model, point, *_ = self._refittable()[0]
        survey = self._survey().used() if self.sampling_weights_ else Survey(model.weights)
        return model, point, survey

    def _linearised(
        self, model: Any, point: Floats, survey: Survey | None = None, observed: bool = False
    ) -> Uncertainty:
        if model.layout.n_free > (most := information.MOST_PARAMETERS):
            raise InputError(f"This analysis takes at most {most:,} parameters.")
        found: Uncertainty = model.uncertainty(point, model.evaluate(point)[2], survey, observed)
        return found

    def _nested_fits(self) -> tuple[Iterator[Nested], Survey]:
        """Each identified model of the search, and those with a class fewer."""
        chosen, _, survey = self._fitted_model()
        settings = replace(self._settings(), n_replicates=0)
        search, tried = Choice(partial(self._model, chosen.rows), settings), self.criteria_.index

        def fits() -> Iterator[resampling.Fit]:
            for count in tried.union(tried[tried > 1] - 1):
                if (point := (self.points_ or {}).get(count)) is None:
                    yield from search.fits(range(count, count + 1))
                elif self.criteria_.at[count, "identified"]:
                    model = search.build(count)
                    yield resampling.Fit(
                        model, point, model.evaluate(point)[0], model.random_starts
                    )

        def nested(fit: Any) -> Nested:
            near = partial(self._linearised, fit.model, fit.point, observed=True)
            return Nested(fit, fit.model.n_parameters, near)

        return map(nested, fits()), survey

    def _n_answered(self) -> int:
        return int((~self._training_rows()[0].empty).sum())
