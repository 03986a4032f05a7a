"""`GrowthMixture`: classes of people whose measurements follow different curves."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg import InputError, Schema, Summary
from mixreg.arrays import Bools, Floats, Ints
from mixreg.base import Clusterer
from mixreg.data import variables
from mixreg.data.inputs import as_frame, values_and_ranges
from mixreg.data.missing_codes import codes_in, refuse_codes
from mixreg.distances.matrices import refuse_distances
from mixreg.inference import logit
from mixreg.mixture import roles
from mixreg.mixture.choosing import Candidate, Settings
from mixreg.mixture.classes import ClassMixture
from mixreg.mixture.information import Uncertainty
from mixreg.mixture.people import People
from mixreg.mixture.product import Table
from mixreg.references import Reference
from mixreg.rrandom import Seed
from mixreg.settings import choice, whole_number
from mixreg_growth import reading, results
from mixreg_growth.curves import Curves
from mixreg_growth.discrete import Discrete
from mixreg_growth.model import Growth, table_of
from mixreg_growth.normal import Normal
from mixreg_growth.reading import Panel
from mixreg_growth.visits import Scale, Visits

MOST_DEGREE = 6
_RANDOM = ("none", "intercept", "slope")


class GrowthMixture(ClassMixture):
    """A growth mixture, or without random effects a latent class growth analysis.

    Parameters
    ----------
    n_classes : int or sequence of int, optional
        One number of classes, or several for BIC to choose from. By default the number rises
        from 1 until BIC has twice failed to improve.
    degree : int
        That of each class's polynomial in time: 1 for a line, 2 for a parabola.
    random : {"slope", "intercept", None}
        How people differ within a class: in intercept and slope, in intercept, or None.
    family : {"normal", "poisson", "binomial"}
        The outcome is normal, a poisson count, or binomial (0 or 1). The last two need random to
        be None.
    equal_random : bool
        All classes have the same variances and covariance of the random effects.
    equal_residuals : bool
        All classes have the same residual variance.
    residual_by_wave : bool
        Each different time has a residual variance of its own.
    n_init : int
        Random starts, of which the best fifth, and at least 5, run to convergence.
    bootstrap : int
        Replicates for the bootstrap likelihood-ratio test of each number of classes against one
        fewer; 0 for no test.
    covariate_method : {"one-step", "ML", "BCH"}
        one-step puts the covariates of membership in the model; ML and BCH relate them to the
        classes afterwards, by three-step analysis.
    outcome_method : {"BCH", "ML"}
        The three-step correction for outcomes, BCH or ML.
    reference_class : int
        The class that odds ratios are against.
    categorical : str or list of str, optional
        The covariates and outcomes whose numbers are codes of categories.
    sampling_weights : bool, optional
        Whether the weights are a survey's, and not counts of people. They are then scaled to a
        mean of 1, and standard errors allow for them. By default, weights with fractions are.
    max_iter : int
        The most passes over the data from one start.
    tol : float
        Stop when a step raises the log-likelihood by no more than this.
    random_state : int
        The seed.
    n_jobs : int, optional
        Threads; by default one for each core.

    Attributes
    ----------
    coef_ : DataFrame
        Classes x terms: each class's polynomial, in the units of time as given.
    curves_ : DataFrame
        Each person's most probable class, from 1, and own polynomial in that class.
    posteriors_ : ndarray of shape (n_people, n_components_)
        Each person's class probabilities, in the order of `curves_`.
    labels_ : ndarray of shape (n_rows,)
        The class of each row's person, from 0.
    times_ : ndarray
        The different times; or if there are over 60, an even grid from the first to the last.

    Examples
    --------
    >>> chicks = mixreg.datasets.load("ChickWeight")
    >>> fit = mixreg.GrowthMixture(2).fit(chicks, outcome="weight", id="Chick", time="Time")
    >>> list(fit.coef_)
    ['intercept', 'slope']
    """

    schema = Schema(
        parameters="long_columns_ scales_ curve_covariances_ n_measurements_",
        results="n_classes_ coef_ times_ parameters_",
        rows="curves_ people_ names_ row_times_",
    )
    plots: ClassVar[Mapping[str, Reference]] = {
        "trajectories": "mixreg_growth.plots:trajectories",
        **ClassMixture.plots,
    }

    def __init__(
        self,
        n_classes: Any = None,
        *,
        degree: int = 1,
        random: str | None = "slope",
        family: str = "normal",
        equal_random: bool = True,
        equal_residuals: bool = True,
        residual_by_wave: bool = False,
        n_init: int = 20,
        bootstrap: int = 0,
        covariate_method: str = "one-step",
        outcome_method: str = "BCH",
        reference_class: int = 1,
        categorical: Any = None,
        sampling_weights: bool | None = None,
        max_iter: int = 10_000,
        tol: float = 1e-10,
        random_state: Seed = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.n_classes = n_classes
        self.degree = degree
        self.random = random
        self.family = family
        self.equal_random = equal_random
        self.equal_residuals = equal_residuals
        self.residual_by_wave = residual_by_wave
        self.n_init = n_init
        self.bootstrap = bootstrap
        self.covariate_method = covariate_method
        self.outcome_method = outcome_method
        self.reference_class = reference_class
        self.categorical = categorical
        self.sampling_weights = sampling_weights
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        outcome: Any = None,
        id: Any = None,
        time: Any = None,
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
            A long table, with a row for each measurement. Or a wide one, with a row for each
            person, whose columns are the times 0, 1, 2... unless their names are numbers.
        y : None
            Ignored.
        outcome, id, time : str or array-like, optional
            For a long table: what was measured, on whom and when.
        sample_weight, covariates, outcomes, strata, psu, group : optional
            As for `Mixture`, as names or values for each row. They describe people, so a person's
            rows must agree. ``outcomes`` are those of a three-step analysis.

        Returns
        -------
        self
        """
        self._settings()
        if isinstance(y, pd.DataFrame):
            raise InputError("Give covariates or outcomes by name: fit(table, covariates=others).")
        given = {"sample_weight": sample_weight, "covariates": covariates, "outcomes": outcomes}
        given |= {"strata": strata, "psu": psu, "group": group}
        if outcome is not None and not isinstance(outcome, str):
            column = roles.one_column(
                {"outcome": variables.beside(outcome, as_frame(X).index, "outcome")}, "outcome"
            )
            X, outcome = as_frame(X).assign(**{str(column.name): column}), str(column.name)
        offered, extras = roles.split_off(X, id=id, time=time, **given)
        people = self._find_people(X, offered, extras, outcome)
        of_people = {role: extras[role] for role in given if role in extras}
        table = self.data_
        if self.long_columns_ is not None:
            of_people = {role: people.one_each(own, role) for role, own in of_people.items()}
            table = table.groupby(people.codes).first().set_axis(people.names)
        super().fit(table, **of_people)
        self.uncertainty_ = self.uncertainty_[self.people_]
        self.n_classes_ = self.n_components_
        block, rows = self._curves(), self._training_rows()[0]
        self.curves_ = self._curve_table(rows, self.posteriors_, self.names_)
        coefficients = block.raw_coefficients(self._params()[:, : block.n_terms])
        self.coef_ = pd.DataFrame(coefficients, self._class_numbers(), self.curves_.columns[1:])
        return self

    def predict(self, X: Any, covariates: Any = None, *, id: Any = None, time: Any = None) -> Ints:
        """The class of each row's person, from 0; -1 for a person without a value.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            New people, in the form of the training table.
        covariates, id, time : str or array-like, optional
            Those that ``X`` does not hold under the names that they had in the fit.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        people, rows, _, posteriors = self._follow(X, covariates, id, time)
        return np.where(rows.empty, -1, posteriors.argmax(axis=1))[people.codes]

    def predict_proba(
        self, X: Any, covariates: Any = None, *, id: Any = None, time: Any = None
    ) -> Floats:
        """Rows x classes: the probabilities of each row's person. The arguments are `predict`'s."""
        people, _, _, posteriors = self._follow(X, covariates, id, time)
        return posteriors[people.codes]

    def predict_curves(
        self, X: Any, covariates: Any = None, *, id: Any = None, time: Any = None
    ) -> pd.DataFrame:
        """For new people, what `curves_` holds. The arguments are those of `predict`."""
        people, rows, _, posteriors = self._follow(X, covariates, id, time)
        return self._curve_table(rows, posteriors, people.names)

    def score_samples(
        self, X: Any, covariates: Any = None, *, id: Any = None, time: Any = None
    ) -> Floats:
        """The log-likelihood of each person's values. The arguments are those of `predict`."""
        return self._follow(X, covariates, id, time)[2]

    def trajectories(self, times: Any = None) -> pd.DataFrame:
        """Each class's mean outcome, with pointwise 95% intervals.

        Parameters
        ----------
        times : array-like, optional
            By default `times_`.

        Returns
        -------
        DataFrame
            The columns class, time, mean, lower and upper.
        """
        check_is_fitted(self)
        times = (
            self.times_ if times is None else variables.measurements(pd.Series(times, name="times"))
        )
        return results.trajectories(self, times)

    @property
    def estimates_(self) -> pd.DataFrame:
        return results.in_own_units(
            super().estimates_, self, self._params(), self.parameter_errors_
        )

    def summary(self) -> Summary:
        return results.summary(self, super().summary())

    def row_results(self) -> pd.DataFrame:
        table = Clusterer.row_results(self)
        table[[f"probability_{k}" for k in self._class_numbers()]] = self.posteriors_[self.people_]
        curves = self.curves_.iloc[self.people_, 1:].set_axis(table.index)
        if self.long_columns_ is not None:
            block, rows = self._curves(), self._training_rows()[0]
            own = self._own_coefficients(rows, self.posteriors_)[self.people_]
            powers = block.time.powers(self.row_times_, block.n_terms)
            table["fitted"] = block.mean((own * powers.T).sum(axis=1))
        return pd.concat([table, curves], axis=1)

    def set_labels(
        self,
        labels: Ints,
        n_clusters: int | None = None,
        index: pd.Index | None = None,
        empty: Bools | None = None,
    ) -> None:
        """For ``fit``: give each row the label of its person."""
        empty = None if empty is None else empty[self.people_]
        super().set_labels(labels[self.people_], n_clusters, index, empty)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = False
        return tags

    # Reading

    def _find_people(
        self, X: Any, offered: pd.DataFrame, extras: dict[str, pd.DataFrame], outcome: Any
    ) -> People:
        """Remember the outcome's columns, and each row's person and time."""
        self.long_columns_: dict[str, Any] | None = None
        frame, names = as_frame(X), offered.columns
        if outcome is None and "id" not in extras and "time" not in extras:
            people = People(np.arange(len(frame)), refuse_distances(offered).index)
            times = reading.column_times(names)
        elif "id" not in extras or "time" not in extras or (outcome is None and len(names) > 1):
            raise InputError("A long table needs outcome, id and time; a wide one needs none.")
        elif outcome is not None and outcome not in names:
            raise InputError(f"outcome names {outcome!r}, which is no column, or has another use.")
        else:
            names = names if outcome is None else pd.Index([outcome])
            people, times = reading.long_places(extras)
            self.long_columns_ = {role: extras[role].columns[0] for role in ("id", "time")}
            self._refuse_codes(extras["time"])
        refuse_codes(codes_in(*values_and_ranges(frame[names], allow_gaps=True), names))
        self.remember_columns(X, frame, frame.columns.get_indexer(names))
        self.constant_columns_ = []
        self.people_, self.names_, self.row_times_ = people.codes, people.names, times
        return people

    def _panel(self) -> Panel:
        people = People(self.people_, self.names_)
        return Panel.of(self.data_, people, self.row_times_, self._family())

    def _read(self, X: Any, offered: pd.DataFrame, used: Bools) -> tuple[Table, Bools]:
        every = self._panel().visits()
        if n_silent := int((used & (every.counts == 0)).sum()):
            self.notes_.append(f"People with no value were not fitted: {n_silent:,}.")
        used = used & (every.counts > 0)
        if used.sum() < 2:
            raise InputError(f"Two people must have a value (n_samples = {used.sum()}).")
        visits = every[np.flatnonzero(used)]
        times, by_wave = np.unique(visits.times), bool(self.residual_by_wave)
        reading.require_support(
            visits, times, int(self.degree), self._n_random(), by_wave, self._variable()
        )
        if n_repeats := reading.count_repeats(visits):
            self.notes_.append(
                f"Values at a time that their person already has count as further measurements: "
                f"{n_repeats:,}. Remove them if they are duplicates."
            )
        self.scales_ = np.array([[v.mean(), v.std() or 1] for v in (visits.times, visits.values)])
        self.n_measurements_, most = len(visits.times), reading.MOST_WAVES
        self.n_incomplete_ = int((visits.counts < visits.counts.max()).sum())
        size = int(np.clip(visits.counts.max(), self.degree + 2, most))
        self.times_ = times if len(times) <= most else np.linspace(times[0], times[-1], size)
        return self._table(every, strict=False), used

    def _table(self, visits: Visits, strict: bool) -> Table:
        """A time that is no wave has no residual variance. Unless ``strict``, it is a gap."""
        if self.residual_by_wave and not (known := np.isin(visits.times, self.times_)).all():
            if strict:
                raise InputError(
                    f"The time {visits.times[known.argmin()]:g} is none of the fit's waves, so it "
                    "has no residual variance. Round it to its wave, or drop the row."
                )
            values = np.where(known, visits.values, np.nan)
            visits = Visits.of(visits.people, visits.times, values, len(visits))
        return table_of(visits, self._curves())

    def _follow(
        self, X: Any, covariates: Any, id: Any, time: Any
    ) -> tuple[People, Table, Floats, Floats]:
        """New people, with their log-likelihoods and posteriors."""
        frame, design = self._columns_of(X), None
        people, times = (
            People(np.arange(len(frame)), frame.index),
            reading.column_times(frame.columns),
        )
        if self.long_columns_ is not None:
            given = {"id": id, "time": time}
            given = {r: self.long_columns_[r] if v is None else v for r, v in given.items()}
            people, times = reading.long_places(roles.split_off(X, **given)[1])
        self._refuse_codes(frame)
        rows = self._table(Panel.of(frame, people, times, self._family()).visits(), strict=True)
        if self.covariate_levels_ is not None:
            table = people.one_each(self._new_covariates(X, covariates), "covariates")
            design = logit.design_matrix(table, self.covariate_levels_)
        return people, rows, *self._classify(rows, design, people.names)

    # The model

    def _settings(self) -> Settings:
        if whole_number("degree", self.degree, 0) > MOST_DEGREE:
            raise InputError(f"degree may be at most {MOST_DEGREE}, not {self.degree}.")
        if self._family() != "normal" and (self._n_random() or self.residual_by_wave):
            raise InputError(
                f"The {self._family()} family has neither random effects nor a residual variance. "
                "Set random=None, and leave residual_by_wave out."
            )
        if self._n_random() > self.degree + 1:
            raise InputError('A curve of degree 0 has no slope. Set random="intercept" or None.')
        return self._checked("n_classes", self.n_classes, 20)

    def _family(self) -> str:
        return choice("family", self.family, ("normal", "poisson", "binomial"))

    def _n_random(self) -> int:
        return _RANDOM.index(choice("random", str(self.random), _RANDOM))

    def _variable(self) -> Any:
        return "outcome" if self.long_columns_ is None else self.data_.columns[0]

    def _curves(self) -> Curves:
        time, outcome = (Scale(*each) for each in self.scales_)
        first = self._variable(), int(self.degree), time
        if self._family() != "normal":
            return Discrete(*first, self._family(), self.times_)
        waves = self.times_ if self.residual_by_wave else None
        equal = bool(self.equal_random), bool(self.equal_residuals)
        return Normal(*first, outcome, self._n_random(), waves, *equal)

    def _model(self, rows: Table, n_classes: int) -> Growth:
        return Growth(rows, n_classes, [self._curves()])

    def _params(self) -> Floats:
        """Classes x the block's parameters."""
        return self._plain_point()[: -self.n_components_].reshape(self.n_components_, -1)

    def _blank(self, n: int) -> Table:
        people, times = np.repeat(np.arange(n), len(self.times_)), np.tile(self.times_, n)
        return table_of(Visits.of(people, times, np.zeros(len(times)), n), self._curves())

    def _training_rows(self) -> tuple[Table, pd.Index]:
        rows = self._table(self._panel().visits(), strict=False)
        return replace(rows, weights=self.row_weights_), self.names_

    def _labels(self) -> list[tuple[int, Any, str]]:
        names = self._curves().names
        return [(k, *name) for k in self._class_numbers() for name in names] + self._share_labels()

    def _sample(self, model: Any, generator: np.random.Generator) -> tuple[pd.DataFrame, Ints]:
        """People who are measured at each of `times_`, in the form of the training table."""
        visits, classes = model.draw_visits(self._plain_point(), model.rows, generator)
        if self.long_columns_ is None:
            wide = pd.DataFrame(visits.values.reshape(len(classes), -1), columns=self.times_)
            wide = wide.reindex(columns=reading.column_times(self.data_.columns))
            return wide.set_axis(self.data_.columns, axis=1), classes
        names = self.long_columns_["id"], self.long_columns_["time"], self._variable()
        columns = visits.people + 1, visits.times, visits.values
        return pd.DataFrame(dict(zip(names, columns, strict=True))), classes[visits.people]

    # Results

    def _search(
        self, rows: Any, places: Ints, settings: Settings
    ) -> tuple[Candidate, Uncertainty | None]:
        best, found = super()._search(rows, places, settings)
        errors, self.curve_covariances_ = results.precision(best.model, best.maximum.point, found)
        self.parameter_errors_ = np.append(errors, self.parameter_errors_[errors.size :])
        self.notes_ += results.boundary_notes(
            best.model.curves, best.model.params(best.maximum.point)
        )
        return best, found

    def _intervals(
        self, model: Any, point: Floats, found: Uncertainty, index: pd.Index
    ) -> pd.DataFrame:
        table, errors = (
            super()._intervals(model, point, found, index),
            results.precision(model, point, found)[0],
        )
        return results.in_own_units(table, self, model.params(point), errors.ravel())

    def _own_coefficients(self, rows: Table, posteriors: Floats) -> Floats:
        """People x terms, in each person's most probable class."""
        every = self._curves().own_coefficients(self._params(), rows.data[0])
        own = every[posteriors.argmax(axis=1), :, np.arange(len(rows))]
        return np.where(rows.empty[:, None], np.nan, own)

    def _curve_table(self, rows: Table, posteriors: Floats, names: pd.Index) -> pd.DataFrame:
        block = self._curves()
        terms = [term for _, term in block.names[: block.n_terms]]
        table = pd.DataFrame(
            block.raw_coefficients(self._own_coefficients(rows, posteriors)), names, terms
        )
        classes = pd.arrays.IntegerArray(posteriors.argmax(axis=1) + 1, rows.empty)
        table.insert(0, "class", pd.Series(classes, names))
        return table

    def _group_sizes(self) -> Ints | Floats:
        return np.bincount(self.posteriors_[self.row_weights_ > 0].argmax(axis=1))
