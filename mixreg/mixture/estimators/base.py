"""The interface that every mixture has."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg import InputError, Schema
from mixreg.arrays import Floats, Ints
from mixreg.base import Clusterer
from mixreg.compute.parallel import one_blas_thread
from mixreg.inference import StepThree, ThreeStep
from mixreg.inference.survey import Survey
from mixreg.mixture.analyses import related, resampling
from mixreg.mixture.analyses.lmr import REPLICATES, Nested, lmr_table, mplus_table
from mixreg.mixture.estimators import roles
from mixreg.mixture.estimators.weights import counted
from mixreg.rrandom import RRandom, Seed, random_stream
from mixreg.settings import choice, repeats


class BaseMixture(Clusterer):
    """A mixture that was fitted by maximum likelihood.

    Each also has ``predict``, ``predict_proba``, ``score_samples``, ``sample``,
    ``bootstrap_test``, ``estimate_covariance`` and ``three_step``.

    Attributes
    ----------
    n_components_, n_parameters_ : int
        The size of the chosen model.
    loglik_, bic_, entropy_ : float
        Its log-likelihood, BIC and relative entropy.
    weights_, weight_errors_ : ndarray of shape (n_components_,)
        The classes' shares, and their standard errors.
    posteriors_ : ndarray of shape (n_rows, n_components_)
        Each row's class probabilities.
    estimates_ : DataFrame
        The columns class, variable, parameter, estimate, se, lower and upper (95%).
    criteria_ : DataFrame
        A row for each number of classes that has a fit.
    failures_ : dict
        For each model that has no fit, the reason.
    maxima_ : DataFrame
        The log-likelihoods that the chosen model's starts reached, and how often.
    lmr_tests_ : DataFrame or None
        With the setting ``lmr``, what `lmr_test` gave.
    coefficients_, covariate_tests_, coefficient_covariance_ : DataFrame or None
        Log-odds against class 1, Wald tests, and the coefficients' covariance.
    outcomes_, outcome_tests_, outcome_pairs_ : DataFrame or None
        Each class's means or shares, Wald tests, and the differences between classes.
    adjusted_outcomes_, adjusted_tests_, adjusted_pairs_ : DataFrame or None
        The same, adjusted for the covariates.
    group_test_, group_shares_, group_estimates_ : DataFrame or None
        The test that classes are the same in each group, their shares there if so, and each
        group's own estimates.
    survey_df_ : int or None
        With strata or psu, the degrees of freedom of intervals and tests.
    """

    schema = Schema(
        parameters="survey_df_",
        results=f"n_components_ n_parameters_ loglik_ bic_ weights_ failures_ {related.RESULTS}",
        rows="units_ strata_",
    )

    random_state: Seed
    n_jobs: int | None
    n_components_: int
    weights_: Floats
    sampling_weights: bool | None
    lmr: bool = False
    reference_class: int = 1
    sampling_weights_: bool = False
    units_: Ints | None = None
    strata_: Ints | None = None
    survey_df_: int | None = None
    lmr_tests_: pd.DataFrame | None = None
    coefficients_: pd.DataFrame | None = None
    covariate_tests_: pd.DataFrame | None = None
    coefficient_covariance_: pd.DataFrame | None = None
    outcomes_: pd.DataFrame | None = None
    outcome_tests_: pd.DataFrame | None = None
    outcome_pairs_: pd.DataFrame | None = None
    adjusted_outcomes_: pd.DataFrame | None = None
    adjusted_tests_: pd.DataFrame | None = None
    adjusted_pairs_: pd.DataFrame | None = None
    group_test_: pd.DataFrame | None = None
    group_shares_: pd.DataFrame | None = None
    group_estimates_: pd.DataFrame | None = None

    if TYPE_CHECKING:

        def score_samples(self, X: Any) -> Floats: ...
        def three_step(self) -> ThreeStep: ...
        @property
        def posteriors_(self) -> Floats: ...

    @property
    def distance_based(self) -> bool:
        return False

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of ``score_samples``; ``y`` is ignored."""
        return float(self.score_samples(X).mean())

    def average_posteriors(self) -> pd.DataFrame:
        """For the rows assigned to each class, their mean probability of each class.

        Returns
        -------
        DataFrame
            Assigned classes by classes. Rows count by their weights, and at each wave.
        """
        check_is_fitted(self)
        weights, posteriors = self._survey().weights, self.posteriors_
        k = posteriors.shape[-1]
        z = posteriors.reshape(-1, k)
        members = np.eye(k)[z.argmax(axis=1)].T * np.repeat(weights, len(z) // len(weights))
        numbers = np.arange(1, k + 1) % (self.n_components_ + 1)  # Noise is 0.
        table = pd.DataFrame(
            members @ z, pd.Index(numbers, name="assigned"), pd.Index(numbers, name="class")
        )
        return table.div(members.sum(axis=1), axis=0)

    def odds_ratios(self, reference: int | None = None) -> pd.DataFrame:
        """How each covariate multiplies the odds of each class, with 95% intervals.

        Parameters
        ----------
        reference : int, optional
            The class, from 1, that the odds are against; by default ``reference_class``.

        Returns
        -------
        DataFrame
            For each other class and term: odds_ratio, lower, upper and p.
        """
        check_is_fitted(self)
        if self.coefficients_ is None or self.coefficient_covariance_ is None:
            raise InputError("Odds ratios need two classes, and fit(table, covariates=...).")
        result = StepThree(
            self.coefficients_,
            pd.DataFrame(),
            covariance=self.coefficient_covariance_,
            df=self._coefficient_df(),
        )
        return result.odds_ratios(self.reference_class if reference is None else reference)

    @one_blas_thread()
    def lmr_test(
        self, n_replicates: int = REPLICATES, *, mplus: bool = False, random_state: Seed = None
    ) -> pd.DataFrame:
        """The Lo-Mendell-Rubin test of each number of classes against one fewer.

        Parameters
        ----------
        n_replicates : int
            The simulated tables for each test. The least p-value is 1 / (n_replicates + 1).
        mplus : bool
            Simulate nothing, and give what Mplus prints. Its p-values do not hold their level.
        random_state : int, optional
            The seed; by default the fit's.

        Returns
        -------
        DataFrame
            The likelihood ratio LR, df, the adjusted ratio, a survey's scaling, and p. With
            ``mplus``, the last two give way to mean, sd, VLMR_p and LMR_p.
        """
        check_is_fitted(self)
        effort = self._effort(repeats("n_replicates", n_replicates), random_state)
        fits, survey = self._nested_fits()
        if mplus:
            return mplus_table(fits, survey, self._n_answered())
        return lmr_table(fits, survey, effort)

    @one_blas_thread()
    def resample(
        self, kind: str = "nonparametric", n_replicates: int = 999, *, random_state: Seed = None
    ) -> resampling.Resampled:
        """Standard errors and intervals for the estimates, by refitting.

        Parameters
        ----------
        kind : {"nonparametric", "weighted", "parametric", "jackknife"}
            The kind of bootstrap, or the jackknife.
        n_replicates : int
            The number of refits. The jackknife makes one for each row.
        random_state : int, optional
            The seed; by default the fit's.

        Returns
        -------
        Resampled
            Its ``table()`` has the errors and intervals.
        """
        check_is_fitted(self)
        kind = choice("kind", kind, resampling.KINDS)
        effort = self._effort(repeats("n_replicates", n_replicates, 2), random_state)
        fit, labels = self._refittable()
        survey = self._survey().used() if self.sampling_weights_ else None
        found, lost = resampling.resample(fit, kind, labels, effort, survey), [*self._limits()]
        found.estimates.iloc[lost] = found.replicates.iloc[:, lost] = np.nan
        return found

    def _limits(self) -> dict[int, str]:
        """The places of the parameters that ran to a limit and are no estimates, and why."""
        return {}

    def _refittable(self) -> tuple[resampling.Fit, pd.Index]:
        """The chosen model on the training rows, and a label for each of its `reported`."""
        raise NotImplementedError

    def _nested_fits(self) -> tuple[Iterator[Nested], Survey]:
        """The fits that `lmr_test` compares, in order; and how their rows were sampled."""
        raise NotImplementedError

    def _n_answered(self) -> int:
        """The units that have a value, whatever their weight."""
        return int((self.labels_ >= 0).sum())

    def _survey(self) -> Survey:
        """How the training rows were sampled. One that was not fitted has no weight."""
        raise NotImplementedError

    def _coefficient_df(self) -> float | None:
        return self.survey_df_

    def _counted(
        self, weights: Floats, table: pd.DataFrame, extras: dict[str, pd.DataFrame]
    ) -> Floats:
        """Keep the design that ``extras`` give. Returns the weights as the likelihood has them."""
        self.units_, self.strata_ = roles.sampling_units(extras)
        sampling = self.sampling_weights
        if self.units_ is not None:
            if sampling is not None and not sampling:
                raise InputError(
                    "strata and psu need sampling weights. Leave sampling_weights out."
                )
            sampling = True
        weights, self.sampling_weights_ = counted(weights, sampling, table)
        self.survey_df_ = Survey(weights, True, self.units_, self.strata_).df
        if self.survey_df_ == 0:
            raise InputError("No stratum has two units with weight. Check psu, or merge strata.")
        return weights

    def _require_simple_sample(self) -> None:
        if self.sampling_weights_:
            raise InputError(
                "The bootstrap test assumes a simple random sample, so it cannot be used with "
                "sampling_weights, strata or psu. Use lmr, which allows for them, or if the "
                "weights count rows, set sampling_weights=False."
            )

    def _stream(self, random_state: Seed) -> RRandom:
        return random_stream(self.random_state if random_state is None else random_state)

    def _effort(self, n_replicates: int, random_state: Seed) -> resampling.Effort:
        max_iter = self.get_params()["max_iter"] or 10_000
        return resampling.Effort(n_replicates, max_iter, self._stream(random_state), self.n_jobs)
