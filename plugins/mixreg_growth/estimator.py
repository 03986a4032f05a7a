"""`GrowthMixture`: classes of people whose measurements follow different curves."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg import InputError, Schema, Summary
from mixreg.arrays import Floats, Ints
from mixreg.data import variables
from mixreg.data.inputs import as_frame
from mixreg.mixture.estimators import roles
from mixreg.references import Reference
from mixreg.rrandom import Seed
from mixreg_growth import results
from mixreg_growth.base import PanelMixture


class GrowthMixture(PanelMixture):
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
        The outcome is normal, a poisson count, or binomial (0 or 1, or two categories). The last
        two need random to be None.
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
    lmr : bool
        Add the Lo-Mendell-Rubin tests of the number of classes, which take 99 refits each.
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
        parameters="long_columns_ scales_ curve_covariances_ n_measurements_ answers_",
        results="n_classes_ coef_ times_ parameters_",
        rows="curves_ names_ row_times_",
    )
    plots: ClassVar[Mapping[str, Reference]] = {
        "trajectories": "mixreg_growth.plots:trajectories",
        **PanelMixture.plots,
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
        lmr: bool = False,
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
        self.lmr = lmr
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
        self._find_people(X, offered, extras, outcome)
        self._fit_people(self.data_, {role: extras[role] for role in given if role in extras})
        self.n_classes_ = self.n_components_
        vars(self).pop("curves_", None)
        block = self._curves()
        coefficients = block.raw_coefficients(self._params()[:, : block.n_terms])
        self.coef_ = pd.DataFrame(coefficients, self._class_numbers(), block.terms)
        return self

    @cached_property
    def curves_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return self._curve_table(self._training_rows()[0], self.posteriors_, self.names_)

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
        table = super().row_results()
        curves = self.curves_.iloc[self.people_, 1:].set_axis(table.index)
        if self.long_columns_ is not None:
            block, rows = self._curves(), self._training_rows()[0]
            own = self._own_coefficients(rows, self.posteriors_)[self.people_]
            powers = block.time.powers(self.row_times_, block.n_terms)
            table["fitted"] = block.mean((own * powers.T).sum(axis=1))
        return pd.concat([table, curves], axis=1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = False
        return tags
