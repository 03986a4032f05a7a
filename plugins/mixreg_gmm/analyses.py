"""What can be learned from a mixture that was fitted by EM: tests, errors, merging, projection."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from mixreg import CovarianceModel, InputError, registry
from mixreg.arrays import Floats
from mixreg.parallel import one_blas_thread
from mixreg.rrandom import Seed, random_stream
from mixreg.settings import choice, repeats
from mixreg_gmm import directions, grid, resampling, simulation
from mixreg_gmm.em import mixture_of
from mixreg_gmm.fitted import FittedMixture
from mixreg_gmm.influence import first_step_influence
from mixreg_gmm.merging import Merged, merge_by_entropy
from mixreg_gmm.models import SINGLE_NORMALS
from mixreg_gmm.problem import Problem
from mixreg_gmm.rows import Rows
from mixreg_gmm.state import Mixture

if TYPE_CHECKING:
    from mixreg.inference import ThreeStep

COVARIATES = "Covariates: log-odds against cluster 1 (ML)"
OUTCOMES = "Outcomes by cluster (BCH)"


class AnalysedMixture(FittedMixture):
    """The analyses of `Mclust`. All need the training data."""

    bootstrap: int
    model_name_: str
    n_components_: int
    best_by_count_: dict[int, dict[str, Any]]
    """For each G, the best model's name, log-likelihood, parameter count and parameters."""

    def problem(self) -> Problem:
        """The training data and settings again, for running more EM on them."""
        raise NotImplementedError

    @property
    def criteria_(self) -> pd.DataFrame:
        """The best model for each number of components. Higher criteria are better."""
        from mixreg.inference import criteria_row, criteria_table

        problem, table = self.problem(), {}
        for g, best in self.best_by_count_.items():
            posteriors = problem.rows.evaluate(self._mixture_with(g)).posteriors
            posteriors = posteriors[:, : g + (self.noise_weight_ is not None)]
            counts = best["loglik"], best["n_parameters"]
            row = criteria_row(*counts, posteriors, problem.weights, higher_is_better=True)
            table[g] = {"model": best["model"], **row}
        return criteria_table(table)

    def bootstrap_test(
        self,
        n_replicates: int = 999,
        *,
        model: str | None = None,
        level: float = 0.05,
        random_state: Seed = None,
    ) -> pd.DataFrame:
        """The bootstrap likelihood-ratio test of 1 component against 2, 2 against 3, and so on.

        It stops at the first p-value above ``level``, or after the largest G of the search. It
        uses the chosen covariance model, unless ``model`` is given.
        """
        check_is_fitted(self)
        if not 0 <= level <= 1:
            raise InputError(f"level must lie between 0 and 1, such as 0.05, not {level!r}.")
        described = grid.named(model or self.model_name_)
        counts = range(1, max(2, *self.best_by_count_) + 1)
        nested = clone(self).set_params(n_components=counts, models=described.name, bootstrap=0)
        if not isinstance(nested.init, str):
            nested.set_params(init="SVD")
        nested.fit(self.data_, sample_weight=self.sample_weight_)
        mixtures = {g: nested._mixture_with(g) for g in nested.best_by_count_}
        stream = random_stream(self.random_state if random_state is None else random_state)
        return simulation.sequential_test(
            self.problem(), described, mixtures, n_replicates, level, stream
        )

    def resample(
        self, kind: str = "nonparametric", n_replicates: int = 999, *, random_state: Seed = None
    ) -> resampling.Resampled:
        """Standard errors and intervals for the proportions, means and covariances.

        ``kind`` is the "nonparametric", "weighted" (likelihood) or "parametric" bootstrap, or
        the "jackknife".
        """
        kind, problem = choice("kind", kind, resampling.KINDS), self.problem()
        if not self.n_components_:
            raise InputError("The fit is noise alone, so it has no parameters to resample.")
        refitted, copies, n_failed = resampling.refits(
            problem,
            self.covariance_model(),
            self._mixture_with(self.n_components_),
            kind,
            repeats("n_replicates", n_replicates, 2),
            random_stream(self.random_state if random_state is None else random_state),
        )
        table = resampling.parameter_table(
            self.mixture(), refitted, problem.names, self.center_, self.scale_
        )
        replicates = table.iloc[1:].reset_index(drop=True)
        return resampling.Resampled(kind, table.iloc[0], replicates, copies, n_failed)

    def merge_components(self) -> Merged:
        """Clusters of several components each, for groups that are not Gaussian."""
        return merge_by_entropy(self._own_posteriors(), self.sample_weight_, self.data_.index)

    @one_blas_thread()
    def reduction(self, mean_weight: float = 1.0) -> directions.Reduction:
        """The directions that show the components best.

        A ``mean_weight`` of 1 looks at their means only, and 0 at their covariances only.
        """
        if not 0 <= mean_weight <= 1:
            raise InputError(f"mean_weight must lie between 0 and 1, not {mean_weight!r}.")
        kernels = self.reduction_kernels()
        eigenvalues, basis = kernels.solve(mean_weight)
        names = directions.direction_names(len(eigenvalues))
        return directions.Reduction(
            pd.DataFrame(basis, self.data_.columns, names, copy=False),
            pd.Series(eigenvalues, names, copy=False),
            pd.DataFrame(kernels.centred @ basis, self.data_.index, names, copy=False),
        )

    def three_step(self) -> "ThreeStep":
        """The classified rows, ready for ``.covariates(table)`` and ``.outcomes(table)``."""
        from mixreg.inference import ThreeStep

        posteriors, problem = self._own_posteriors(), self.problem()
        weights = np.ones(len(posteriors)) if self.sample_weight_ is None else self.sample_weight_
        model = problem.maximiser(self.covariance_model(), self.n_components_)
        with one_blas_thread():
            first_step = first_step_influence(
                model, self.training_values(), weights, posteriors, problem.control
            )
        return ThreeStep(posteriors, weights, index=self.data_.index, first_step=first_step)

    def covariance_model(self) -> CovarianceModel:
        """The description of the chosen model."""
        check_is_fitted(self)
        return SINGLE_NORMALS.get(self.model_name_) or registry.covariance_models[self.model_name_]

    def _analyse(self, covariates: Any, outcomes: Any) -> None:
        """The tables that ``fit`` was asked for, under the titles that the summary gives them."""
        self.analyses_: dict[str, pd.DataFrame] = {}
        self.analysis_notes_: list[str] = []
        if repeats("bootstrap", self.bootstrap, 0):
            self.analyses_["Criteria (higher is better)"] = self.criteria_
            test = self.bootstrap_test(self.bootstrap).drop(columns="replicates")
            self.analyses_["Bootstrap likelihood-ratio test"] = test
        if covariates is None and outcomes is None:
            return
        if self.n_components_ < 2:
            self.analysis_notes_.append("With one cluster, three-step analysis has nothing to do.")
            return
        analysis = self.three_step()
        for table, relate, title in (
            (covariates, analysis.covariates, COVARIATES),
            (outcomes, analysis.outcomes, OUTCOMES),
        ):
            if table is not None:
                result = relate(table)
                self.analyses_ |= {title: result.estimates, f"{title}: Wald tests": result.tests}
                self.analysis_notes_ += result.notes
        if analysis.first_step is None:
            self.analysis_notes_.append("The three-step intervals take the mixture as known.")

    def _mixture_with(self, g: int) -> Mixture:
        """The best fit with g components, with the parameters that its labels come from."""
        best = self.best_by_count_[g]
        parameters = best["proportions"], best["means"], best["covariances"]
        return mixture_of(*parameters, self.noise_volume_ or math.inf)

    def _own_posteriors(self) -> Floats:
        check_is_fitted(self)
        if self.noise_weight_ is not None:
            raise InputError("This analysis needs a mixture without a noise component.")
        mixture = self._mixture_with(self.n_components_)
        return Rows(self.training_values()).evaluate(mixture, self.n_jobs).posteriors[:, :-1]
