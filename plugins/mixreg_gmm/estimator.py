"""`Mclust`: the Gaussian mixture that BIC chooses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from mixreg import CovarianceModel, InputError, Schema, Summary, registry
from mixreg.arrays import Bools, Floats
from mixreg.compute.parallel import one_blas_thread
from mixreg.data.determined import determined_columns
from mixreg.data.inputs import as_frame, is_chunked, sample_weights
from mixreg.inference import ThreeStep
from mixreg.inference.survey import Survey
from mixreg.mixture.analyses import resampling
from mixreg.mixture.analyses.lmr import Nested
from mixreg.mixture.estimators import roles
from mixreg.mixture.estimators.base import BaseMixture
from mixreg.references import Reference
from mixreg.rrandom import Seed
from mixreg.settings import repeats
from mixreg_gmm import choices, training
from mixreg_gmm.analyses import directions, estimates, refitting
from mixreg_gmm.analyses.merging import Merged, merge_by_entropy
from mixreg_gmm.covariance.models import SINGLE_NORMALS
from mixreg_gmm.describe import DETERMINED, describe_fit, differences_from_r
from mixreg_gmm.fitted import FittedMixture
from mixreg_gmm.kernels.chunked import ChunkedStrips
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.starts.noise import starting_rows


class Mclust(FittedMixture, BaseMixture):
    """The search over covariance models and numbers of components, as in R's mclust.

    Parameters
    ----------
    n_components : int or sequence of int, optional
        The number of components, or several to choose from; by default from 1 until BIC has peaked.
    models : str or sequence of str, optional
        A covariance model such as VVV, or several; by default all that suit the table.
    criterion : {"BIC", "ICL"}, default="BIC"
        What chooses among them: BIC or ICL.
    init : {"SVD", "VARS", "kmeans", "random"} or array-like of shape (n_rows,), default="SVD"
        The start: SVD or VARS (mclust's trees), kmeans, random, or in Python a group for each row.
    n_init : int, optional
        This many starts for every cell, and at most 9 components unless more are asked for: 1 is
        R's search. By default, further starts go to the cells that could win.
    tol : float, default=1e-5
        EM stops when the log-likelihood changes by this share.
    max_iter : int, default=10000
        The most iterations of EM.
    prior : bool, default=False
        Use mclust's conjugate prior, which keeps covariances from becoming singular.
    noise : bool or array-like, default=False
        Add a uniform component for outliers; in Python, also the rows that start in it.
    equal_proportions : bool, default=False
        Give every component the same proportion.
    bootstrap : int, default=0
        Replicates for the likelihood-ratio test of the number of components; 0 for none.
    lmr : bool, default=False
        Add the Lo-Mendell-Rubin tests of the number of components, which take 99 refits each.
    reference_class : int, default=1
        The cluster that the odds ratios of covariates are against.
    sampling_weights : bool, optional
        Whether the weights are a survey's, and not counts; by default, fractions are.
    standardize : bool, default=False
        Fit z-scores.
    r_compat : bool, default=False
        Give R's result to the digit, without mixreg's corrections.
    random_state : int, default=1
        The seed, as in R's set.seed; mclust's start uses it above 2,000 rows.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Attributes
    ----------
    model_name_ : str
        The chosen covariance model.
    n_components_, n_parameters_, n_iter_ : int
        The size of the chosen fit, and its iterations of EM.
    loglik_, bic_, icl_ : float
        Its log-likelihood and criteria. Higher is better.
    bic_table_, icl_table_ : DataFrame
        Every number of components by every model; NaN where there is no fit.
    failures_ : dict
        For each such (G, model), the reason.
    maxima_ : DataFrame
        The log-likelihoods that the chosen cell's starts reached, and how often.
    weights_ : ndarray of shape (n_components,)
        The proportions.
    means_, variances_ : ndarray of shape (n_components, n_columns)
        In the fitted units.
    covariances_ : ndarray of shape (n_components, n_columns, n_columns)
        In the fitted units.
    uncertainty_ : ndarray of shape (n_rows,)
        1 minus each row's largest posterior probability.
    """

    schema = Schema(
        parameters="n_incomplete_ n_observations_ model_description_ ridged_ differences_ "
        "smallest_start_groups_ analyses_ analysis_notes_ sampling_weights_",
        results="model_name_ loglik_ n_parameters_ bic_ icl_ bic_table_ icl_table_ failures_ "
        "maxima_",
        rows="start_moments_ best_by_count_ init noise",
    )
    state_version = 2  # It may hold variances_ in place of covariances_; 1 needs no upgrade.
    plots: ClassVar[Mapping[str, Reference]] = {
        **FittedMixture.plots,
        "bic": "mixreg_gmm.plots.search:draw_bic",
        "icl": "mixreg_gmm.plots.search:draw_icl",
        "iterations": "mixreg_gmm.plots.iterations:draw_iterations",
    }

    model_name_: str
    model_description_: str
    loglik_: float
    bic_: float
    icl_: float
    n_parameters_: int
    n_iter_: int
    converged_: bool
    ridged_: bool
    n_observations_: float
    bic_table_: pd.DataFrame
    icl_table_: pd.DataFrame
    maxima_: pd.DataFrame
    failures_: dict[tuple[int, str], str]
    start_moments_: tuple[Floats, ...]
    smallest_start_groups_: dict[int, float]
    best_by_count_: dict[int, dict[str, Any]]

    def __init__(
        self,
        n_components: int | Sequence[int] | None = None,
        models: str | Sequence[str] | None = None,
        *,
        criterion: str = "BIC",
        init: str | ArrayLike = "SVD",
        n_init: int | None = None,
        tol: float = 1e-5,
        max_iter: int = 10_000,
        prior: bool = False,
        noise: bool | ArrayLike = False,
        equal_proportions: bool = False,
        bootstrap: int = 0,
        lmr: bool = False,
        reference_class: int = 1,
        sampling_weights: bool | None = None,
        standardize: bool = False,
        r_compat: bool = False,
        random_state: Seed = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.models = models
        self.criterion = criterion
        self.init = init
        self.n_init = n_init
        self.tol = tol
        self.max_iter = max_iter
        self.prior = prior
        self.noise = noise
        self.equal_proportions = equal_proportions
        self.bootstrap = bootstrap
        self.lmr = lmr
        self.reference_class = reference_class
        self.sampling_weights = sampling_weights
        self.standardize = standardize
        self.r_compat = r_compat
        self.random_state = random_state
        self.n_jobs = n_jobs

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
        """Search for the best mixture.

        Parameters
        ----------
        X : DataFrame, array-like or Dask table of shape (n_rows, n_columns)
            Measurements, perhaps with gaps.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,) or str, optional
            Weights, or their column's name. See ``sampling_weights``.
        covariates, outcomes : DataFrame, array-like, str or list of str, optional
            Values, or names of columns. They do not enter the fit: `three_step` relates them to
            the clusters afterwards, by ML and BCH, and the summary shows the result.
        strata, psu : array-like or str, optional
            A survey's strata and primary sampling units, for the standard errors.
        group : array-like or str, optional
            A further covariate, whose groups are tested for having the same components.
        """
        with_noise = self.noise is not False and self.noise is not None
        bootstrap = repeats("bootstrap", self.bootstrap, 0)
        if with_noise and (bootstrap or covariates is not None or outcomes is not None):
            raise InputError(
                "The bootstrap test and three-step analysis need a mixture without a noise "
                "component. Leave one or the other out."
            )
        if group is not None and (with_noise or self.prior or self.equal_proportions):
            raise InputError("The test of groups takes no noise, prior or equal_proportions.")
        given = {"sample_weight": sample_weight, "covariates": covariates, "outcomes": outcomes}
        given |= {"strata": strata, "psu": psu, "group": group}
        named = {role: each for role, each in given.items() if isinstance(each, str | list | tuple)}
        if named and isinstance(X, pd.DataFrame):
            X, tables = roles.split_off(X, **named)
            given |= tables
            if "sample_weight" in tables:
                given["sample_weight"] = roles.row_weights(tables, len(X))
        used: Bools | slice = slice(None)
        rows: Strips
        self.sampling_weights_, self.units_, self.strata_, self.survey_df_ = False, None, None, None
        if is_chunked(X):
            chunks, values = self.read_chunks(
                X,
                standardize=self.standardize,
                allow_gaps=not self.r_compat,
                prior=self.prior,
                noise=with_noise,
                bootstrap=bootstrap,
                lmr=self.lmr,
                init=not isinstance(self.init, str),
                **{role: each is not None for role, each in given.items()},
            )
            values, left_out = self._without_determined(values)
            self._convert(chunks)
            rows, self.n_incomplete_ = ChunkedStrips(chunks, values), chunks.n_incomplete
        else:
            weights = given["sample_weight"]
            if weights is not None or strata is not None or psu is not None:
                n = len(frame := as_frame(X))
                design = roles.tables_of(frame.index, strata=given["strata"], psu=given["psu"])
                weights = np.ones(n) if weights is None else sample_weights(weights, n)
                weights = self._counted(weights, frame, design)
            values = self.read_training(
                X, standardize=self.standardize, allow_gaps=True, sample_weight=weights
            )
            values, left_out = self._without_determined(values)
            rows, used = training.usable_rows(self, values)
            self.n_incomplete_ = (
                0 if isinstance(used, slice) else int(np.isnan(values).any(1).sum())
            )
        problem = training.problem_of(self, rows)
        if with_noise:
            problem.add_noise(starting_rows(self.noise, problem.filled, self.data_.index, used))
        grid = training.searched(self, problem, used)
        for stale in ("covariances_", "variances_"):
            vars(self).pop(stale, None)
        vars(self).update(training.results(grid))
        self.differences_ = [*map(DETERMINED.format, left_out), *differences_from_r(grid)]
        rows = rows if len(rows) >= len(values) else Strips(values)
        labels, self.uncertainty_ = rows.classify(
            grid.fits[self.n_components_].mixture, self.n_jobs
        )
        self.set_labels(labels, self.n_components_, empty=np.isnan(self.uncertainty_))
        analyses = refitting.asked_for(
            self, *(given[role] for role in ("covariates", "outcomes", "group"))
        )
        self.analyses_, self.analysis_notes_ = analyses
        return self

    def summary(self) -> Summary:
        """The chosen model, its clusters and the runners-up."""
        return describe_fit(self, super().summary())

    def plot_kinds(self) -> list[str]:
        """The plots of a report. `plot` draws any of `plots` on request."""
        kinds = super().plot_kinds()
        if self.bic_table_.size > 1:
            kinds.insert(1, self.criterion.lower())
        return kinds

    def covariance_model(self) -> CovarianceModel:
        """The description of the chosen model."""
        check_is_fitted(self)
        return SINGLE_NORMALS.get(self.model_name_) or registry.covariance_models[self.model_name_]

    @property
    def posteriors_(self) -> Floats:
        """The training rows' probabilities, n x G, and a last column for noise if it was fitted."""
        check_is_fitted(self)
        return refitting.posteriors(self, self.n_components_)

    @property
    def entropy_(self) -> float:
        """The relative entropy: 1 if every row's cluster is certain, and NaN for one cluster."""
        check_is_fitted(self)
        return float(refitting.criteria(self, [self.n_components_])["entropy"].iloc[0])

    @property
    def criteria_(self) -> pd.DataFrame:
        """The best model for each number of components. Higher criteria are better."""
        check_is_fitted(self)
        return refitting.criteria(self, self.best_by_count_)

    @property
    @one_blas_thread()
    def estimates_(self) -> pd.DataFrame:
        """Each share, mean, variance and covariance in the data's units, with a 95% interval."""
        check_is_fitted(self)
        model, near = refitting.model_of(self), refitting.linearised(self)
        return estimates.table(self, model, self.mixture(), near).reset_index()

    @property
    def weight_errors_(self) -> Floats:
        """The standard errors of ``weights_``."""
        return self.estimates_["se"].to_numpy()[: self.n_components_]

    def bootstrap_test(
        self,
        n_replicates: int = 999,
        *,
        model: str | None = None,
        level: float = 0.05,
        random_state: Seed = None,
    ) -> pd.DataFrame:
        """The bootstrap likelihood-ratio test of 1 component against 2, 2 against 3, and so on.

        Parameters
        ----------
        n_replicates : int, default=999
            The simulated tables for each test.
        model : str, optional
            The covariance model; by default the chosen one.
        level : float, default=0.05
            It stops at the first p-value above this, or after the largest G of the search.
        random_state : int, optional
            The seed; by default the fit's.

        Returns
        -------
        DataFrame
            Each test's statistic, p-value and replicates.
        """
        check_is_fitted(self)
        self._require_simple_sample()
        effort = self._effort(n_replicates, random_state)
        fits = refitting.bootstrap_fits(self, choices.named(model or self.model_name_))
        return resampling.sequential_test(fits, level, effort)

    @one_blas_thread()
    def estimate_covariance(self) -> pd.DataFrame:
        """The covariance matrix of the estimates, in the order of ``estimates_``."""
        check_is_fitted(self)
        if (near := refitting.linearised(self)) is None:
            raise InputError("The fit is no maximum, or has too many estimates for a covariance.")
        index = estimates.labels(self, near.parts.model)
        return pd.DataFrame(near.of_estimates(), index, index)

    def merge_components(self) -> Merged:
        """Clusters of several components each, for groups that are not Gaussian."""
        self._refuse_noise()
        return merge_by_entropy(self.posteriors_, self.sample_weight_, self.data_.index)

    @one_blas_thread()
    def reduction(self, mean_weight: float = 1.0) -> directions.Reduction:
        """The directions that show the components best.

        Parameters
        ----------
        mean_weight : float, default=1.0
            1 looks at the components' means only, and 0 at their covariances only.
        """
        return directions.reduction(self, mean_weight)

    @one_blas_thread()
    def three_step(self) -> ThreeStep:
        """The classified rows, ready for ``.covariates(table)`` and ``.outcomes(table)``."""
        self._refuse_noise()
        return refitting.three_step(self)

    def _refittable(self) -> tuple[resampling.Fit, pd.Index]:
        model = replace(refitting.model_of(self), published=self.mixture())
        point = refitting.best_with(self, self.n_components_)
        labels = model.labels(list(map(str, self.data_.columns)))
        return resampling.Fit(model, point, self.loglik_), labels

    def _nested_fits(self) -> tuple[Iterator[Nested], Survey]:
        self._refuse_noise()
        return refitting.nested_fits(self), self._survey().used()

    def _without_determined(self, values: Floats) -> tuple[Floats, list[str]]:
        """Such a column makes every full covariance singular. Returns the names of those too."""
        if self.r_compat or self.n_init == 1:
            return values, []
        weights = self.sample_weight_
        found = determined_columns(values if weights is None else values[weights > 0])
        kept = np.delete(np.arange(values.shape[1]), found)
        # Models that were named for several columns would not suit a single one.
        if not found or (len(kept) == 1 and self.models is not None):
            return values, []
        names = list(map(str, self.data_.columns[found]))
        self._keep_columns(kept)
        return values.take(kept, axis=1), names

    def _survey(self) -> Survey:
        values = self.training_values()
        weights, used = np.zeros(len(values)), training.usable_rows(self, values)[1]
        weights[used] = 1 if self.sample_weight_ is None else self.sample_weight_[used]
        return Survey(weights, self.sampling_weights_, self.units_, self.strata_)

    def _refuse_noise(self) -> None:
        check_is_fitted(self)
        if self.noise_weight_ is not None:
            raise InputError("This analysis needs a mixture without a noise component.")
