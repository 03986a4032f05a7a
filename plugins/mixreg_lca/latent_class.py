"""Latent class analysis."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg import Schema
from mixreg.arrays import Bools, Floats, Ints
from mixreg.errors import InputError
from mixreg.inference import ThreeStep, logit, variables
from mixreg.inference.three_step import METHODS
from mixreg.inputs import as_frame
from mixreg.parallel import one_blas_thread
from mixreg.references import Reference
from mixreg.rrandom import Seed
from mixreg.settings import choice, one_or_several
from mixreg.summary import Summary
from mixreg_lca import items, summaries, uncertainty
from mixreg_lca.base import CategoricalMixture
from mixreg_lca.class_model import ClassModel
from mixreg_lca.diagnostics import pair_residuals
from mixreg_lca.patterns import Answers
from mixreg_lca.search import Candidate, Search


class LatentClass(CategoricalMixture):
    """Latent class analysis of binary and polytomous items, in any coding and with gaps.

    Parameters
    ----------
    n_classes : one number of classes, or several for BIC to choose from. By default the number
        rises from 1 until BIC has twice failed to improve; with r_compat it is 2.
    n_init : random starts, of which the best fifth run to convergence. By default 100; with
        r_compat 1, and all are run.
    bootstrap : replicates for the bootstrap likelihood-ratio test of each number of classes
        against one fewer; 0 for no test.
    covariate_method : one-step puts the covariates in the model; ML and BCH relate them to the
        classes afterwards, by three-step analysis.
    outcome_method : the three-step correction for outcomes, BCH or ML.
    categorical : the covariates and outcomes whose numbers are codes of categories.
    sampling_weights : the weights are survey weights, not counts of rows. They are scaled to a
        mean of 1, and standard errors allow for them.
    gaps : use or drop the rows that lack some answers. By default they are used; with r_compat,
        dropped. Dropped rows are still classified.
    max_iter : the most passes over the data from one start. By default 10000; with r_compat 1000.
    tol : stop when a step would raise the log-likelihood by no more than this.
    r_compat : give poLCA's defaults, starts, order of classes and result.
    random_state : the seed, as in R's set.seed.
    n_jobs : threads; by default one for each core.

    Attributes
    ----------
    weights_, weight_errors_ : the classes' shares and their standard errors.
    item_probabilities_, item_errors_ : for each item, a table of classes by answers.
    posteriors_, uncertainty_ : each row's class probabilities, and 1 minus the largest.
    coefficients_, covariate_tests_ : log-odds against class 1, and Wald tests; or None.
    outcomes_, outcome_tests_ : each class's means or shares, and Wald tests; or None.
    row_weights_ : each row's weight in the likelihood; 0 if it was left out.
    """

    schema = Schema(
        parameters="covariate_levels_",
        results="coefficients_ covariate_tests_ outcomes_ outcome_tests_",
        rows="row_weights_",
    )
    plots: ClassVar[Mapping[str, Reference]] = {
        "profiles": "mixreg_lca.plots:class_profiles",
        "criteria": "mixreg_lca.plots:criteria",
    }

    def __init__(
        self,
        n_classes: Any = None,
        *,
        n_init: int | None = None,
        bootstrap: int = 0,
        covariate_method: str = "one-step",
        outcome_method: str = "BCH",
        categorical: Any = None,
        sampling_weights: bool = False,
        gaps: str | None = None,
        max_iter: int | None = None,
        tol: float = 1e-10,
        r_compat: bool = False,
        random_state: Seed = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.n_classes = n_classes
        self.n_init = n_init
        self.bootstrap = bootstrap
        self.covariate_method = covariate_method
        self.outcome_method = outcome_method
        self.categorical = categorical
        self.sampling_weights = sampling_weights
        self.gaps = gaps
        self.max_iter = max_iter
        self.tol = tol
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
    ) -> Self:
        """Fit to the items in ``X``; ``y`` is ignored.

        ``sample_weight``, ``covariates`` and ``outcomes`` are values for each row, or the names
        of columns of ``X``, which are then not items.
        """
        if isinstance(y, pd.DataFrame):
            raise InputError("Give covariates or outcomes by name: fit(items, covariates=table).")
        settings = self._settings(self.r_compat)
        method = choice("covariate_method", self.covariate_method, ("one-step", *METHODS))
        choice("outcome_method", self.outcome_method, METHODS)
        offered, extras = items.split_off(
            X, sample_weight=sample_weight, covariates=covariates, outcomes=outcomes
        )
        if self.categorical is not None:
            extras = items.as_categorical(extras, one_or_several("categorical", self.categorical))
        in_model = extras.get("covariates") if method == "one-step" else None
        self.notes_ = []
        answers = self._read_items(X, offered, items.row_weights(extras, len(offered)), in_model)

        used, design, transform = self.row_weights_ > 0, None, np.empty((0, 0))
        self.covariate_levels_ = None
        if in_model is not None:
            self.covariate_levels_ = levels = logit.covariate_levels(in_model, used)
            design = logit.design_matrix(in_model, levels, strict=False)
            transform = logit.whitener(design[used], self.row_weights_[used], levels)
            transform = np.eye(len(transform)) if self.r_compat else transform
        rows = self._patterns(answers, self.row_weights_, design)
        rows = rows if used.all() else rows.take(np.flatnonzero(used))
        rows, places = rows.distinct()
        rows = rows if design is None else rows.with_design(rows.design @ transform)

        best = self._keep_search(Search(lambda count: ClassModel(rows, count), settings))
        self._keep_estimates(best, places, transform)
        self.posteriors_ = np.empty((len(used), self.n_classes_))
        self.posteriors_[used] = best.outputs.T[places]
        if not used.all():
            left_out = None if design is None else design[~used]
            self.posteriors_[~used] = self._classify(answers[:, :, ~used], left_out)[1]
        self.uncertainty_ = 1 - self.posteriors_.max(axis=1)
        self.set_labels(self.posteriors_.argmax(axis=1), self.n_classes_)
        self._relate(extras.get("covariates") if in_model is None else None, extras.get("outcomes"))
        return self

    def predict_proba(self, X: Any, covariates: Any = None) -> Floats:
        """Rows x classes of posterior probabilities.

        A one-step model's covariates are looked for in ``X`` if they are not given. A row that
        lacks one is classified from its answers and the classes' shares.
        """
        return self._classify_new(X, covariates)[1]

    def predict(self, X: Any, covariates: Any = None) -> Ints:
        """Each row's most probable class, counted from 0."""
        return np.asarray(self.predict_proba(X, covariates).argmax(axis=1))

    def score_samples(self, X: Any, covariates: Any = None) -> Floats:
        """The log-probability of each row's answers."""
        return self._classify_new(X, covariates)[0]

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    @one_blas_thread()
    def bivariate_residuals(self) -> pd.DataFrame:
        """Each pair of items' misfit. A residual well above 4 suggests local dependence."""
        check_is_fitted(self)
        rows = self._patterns(self._coded(self.data_, strict=False), self.row_weights_)
        profiles = ClassModel(rows, self.n_classes_).profiles(self.parameters_)[0]
        return pair_residuals(rows, profiles, self.posteriors_.T, list(self.categories_))

    @one_blas_thread()
    def three_step(self) -> ThreeStep:
        """The rows, classified by their answers alone, ready for covariates and outcomes."""
        check_is_fitted(self)
        rows = self._patterns(self._coded(self.data_, strict=False), self.row_weights_)
        rows, places = rows.distinct()
        model = ClassModel(rows, self.n_classes_)
        point = model.without_covariates(self.parameters_, self.weights_)
        posteriors = model.evaluate(point)[2]
        return ThreeStep(
            posteriors.T[places],
            self.row_weights_,
            index=self.data_.index,
            sampling_weights=self.sampling_weights,
            first_step=uncertainty.first_step_influence(model, point, posteriors, places),
        )

    def summary(self) -> Summary:
        return summaries.of_classes(self, super().summary())

    def row_results(self) -> pd.DataFrame:
        names = [f"probability_{number}" for number in self._class_numbers()]
        results = super().row_results()
        results[names] = self.posteriors_
        return results

    def plot_kinds(self) -> list[str]:
        return ["profiles", *(["criteria"] if len(self.criteria_) > 1 else [])]

    def _read_items(
        self, X: Any, offered: pd.DataFrame, weights: Floats, covariates: pd.DataFrame | None
    ) -> Answers:
        """Settle the rows and items that the likelihood uses, and code all rows' answers."""
        default = "drop" if self.r_compat else "use"
        gaps = choice("gaps", default if self.gaps is None else self.gaps, ("use", "drop"))
        used = weights > 0
        if covariates is not None:
            used = self._keeping(used, variables.present(covariates), "that lack a covariate")
        if gaps == "drop":
            used = self._keeping(used, variables.present(offered), "with gaps")
        found = items.all_categories(offered, used, self.r_compat)
        self.categories_ = {name: each for name, each in found.items() if len(each) > 1}
        self._remember_items(X, offered, list(self.categories_))
        answers = self._coded(self.data_, strict=False)
        if not self.r_compat:
            used = self._keeping(used, answers[0].max(axis=0) >= 0, "with no answer")
        self.n_incomplete_ = int((used & (answers[0].min(axis=0) < 0)).sum())
        self.row_weights_ = self._counting(weights * used, "rows")
        return answers

    def _keeping(self, used: Bools, fit_for_use: Bools, which: str) -> Bools:
        if not (used & fit_for_use).any():
            raise InputError(
                f"No row is left to fit without those {which}. Leave out the columns with the "
                "most gaps."
            )
        if n_lost := int((used & ~fit_for_use).sum()):
            self.notes_.append(f"Rows {which} were classified but not fitted: {n_lost:,}.")
        return used & fit_for_use

    def _keep_estimates(self, best: Candidate[ClassModel], places: Ints, transform: Floats) -> None:
        model, point, n_entries = best.model, best.maximum.point, best.model.n_item_entries
        found = self._covariance(best, places, self.row_weights_[self.row_weights_ > 0])
        errors = self._probability_errors(best, found)
        self._keep_items(point[:n_entries], errors[:n_entries], self._class_numbers())
        self.weights_ = best.outputs @ model.patterns.weights / self.n_used_
        self.weight_errors_ = errors[n_entries : n_entries + self.n_classes_]
        self.coefficients_: pd.DataFrame | None = None
        self.covariate_tests_: pd.DataFrame | None = None
        if self.covariate_levels_ is None:
            return
        self.parameters_ = model.transformed(point, transform)
        if self.n_classes_ == 1:
            self.weight_errors_ = np.zeros(1)
            self.notes_.append("With one class, covariates have nothing to explain.")
            return
        coefficients = model.coefficients(point)
        own = slice(-coefficients.size, None)
        covariance = np.full((coefficients.size,) * 2, np.nan)
        unknown = np.zeros(coefficients.size, bool)
        if found is not None:
            covariance = found[0][own, own]
            unknown = (
                unknown if self.r_compat else logit.undetermined(found[1][own, own], transform)
            )
        self.weight_errors_ = uncertainty.share_errors(model, point, covariance)
        df = best.criteria["df"] if self.r_compat else None
        self.coefficients_, self.covariate_tests_ = logit.coefficient_tables(
            coefficients, covariance, transform, self.covariate_levels_, unknown, df
        )
        self.notes_ += logit.undetermined_notes(self.coefficients_) if unknown.any() else []

    def _relate(self, covariates: pd.DataFrame | None, outcomes: pd.DataFrame | None) -> None:
        """The three-step analyses that ``fit`` was asked for."""
        self.outcomes_: pd.DataFrame | None = None
        self.outcome_tests_: pd.DataFrame | None = None
        if covariates is None and outcomes is None:
            return
        if self.n_classes_ == 1:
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

    def _coded(self, frame: pd.DataFrame, strict: bool) -> Answers:
        return items.coded(frame, list(self.categories_.values()), strict)[None]

    def _classify_new(self, X: Any, covariates: Any) -> tuple[Floats, Floats]:
        frame, design = self._items_of(X), None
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
        return self._classify(self._coded(frame, strict=True), design)

    def _classify(self, answers: Answers, design: Floats | None) -> tuple[Floats, Floats]:
        """Each row's log-likelihood and posteriors."""
        known = None if design is None else np.nan_to_num(design)
        model = ClassModel(self._patterns(answers, design=known), self.n_classes_)
        _, logliks, posteriors = model.evaluate(self.parameters_)
        if design is not None and (lacking := np.isnan(design).any(axis=1)).any():
            plain = model.on(self._patterns(answers[:, :, lacking]))
            point = model.without_covariates(self.parameters_, self.weights_)
            _, logliks[lacking], posteriors[:, lacking] = plain.evaluate(point)
        return logliks, np.ascontiguousarray(posteriors.T)
