"""Latent class analysis."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import permutations, product
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg.arrays import Bools, Floats, Ints
from mixreg.compute.parallel import one_blas_thread
from mixreg.data import variables
from mixreg.errors import InputError
from mixreg.inference.wald import standard_errors
from mixreg.mixture.choosing import Candidate, Settings
from mixreg.mixture.errors.information import Uncertainty, differences
from mixreg.references import Reference
from mixreg.rrandom import Seed
from mixreg.settings import choice
from mixreg.summary import Summary
from mixreg_lca import items, summaries
from mixreg_lca.base import CategoricalMixture
from mixreg_lca.class_model import PackedClasses
from mixreg_lca.dependent import JointClasses, item_sets
from mixreg_lca.diagnostics import pair_residuals
from mixreg_lca.patterns import Patterns
from mixreg_lca.polca import polca_maximum


class LatentClass(CategoricalMixture):
    """Latent class analysis of binary and polytomous items, in any coding and with gaps.

    Parameters
    ----------
    n_classes : int or sequence of int, optional
        One number of classes, or several for BIC to choose from. By default the number rises
        from 1 until BIC has twice failed to improve; with r_compat it is 2.
    dependent : list of tuple, optional
        Pairs or larger sets of items that may be associated within a class, as [("a", "b")] or
        a+b,c+d.
    n_init : int, optional
        Random starts, of which the best fifth run to convergence. By default 100; with
        r_compat 1, and all are run.
    bootstrap : int
        Replicates for the bootstrap likelihood-ratio test of each number of classes against one
        fewer; 0 for no test.
    lmr : bool
        Add the Lo-Mendell-Rubin tests of the number of classes, which take 99 refits each.
    covariate_method : {"one-step", "ML", "BCH"}
        one-step puts the covariates in the model; ML and BCH relate them to the classes
        afterwards, by three-step analysis.
    outcome_method : {"BCH", "ML"}
        The three-step correction for outcomes, BCH or ML.
    reference_class : int
        The class, from 1, that odds ratios are against.
    categorical : str or list of str, optional
        The items, covariates and outcomes whose numbers are codes of categories.
    sampling_weights : bool, optional
        Whether the weights are a survey's, and not counts of rows. They are then scaled to a mean
        of 1, and standard errors allow for them. By default, weights with fractions are.
    gaps : {"use", "drop"}, optional
        Use or drop the rows that lack some answers. By default they are used; with r_compat,
        dropped. Dropped rows are still classified.
    max_iter : int, optional
        The most passes over the data from one start. By default 10000; with r_compat 1000.
    tol : float
        Stop when a step would raise the log-likelihood by no more than this.
    r_compat : bool
        Give poLCA's defaults, starts, order of classes and result.
    random_state : int
        The seed, as in R's set.seed.
    n_jobs : int, optional
        Threads; by default one for each core.

    Attributes
    ----------
    item_probabilities_, item_errors_ : dict of DataFrame
        For each item, a table of classes by answers.
    uncertainty_ : ndarray of shape (n_rows,)
        1 minus each row's largest class probability.
    """

    plots: ClassVar[Mapping[str, Reference]] = {
        "profiles": "mixreg_lca.plots:class_profiles",
        **CategoricalMixture.plots,
    }

    def __init__(
        self,
        n_classes: Any = None,
        *,
        dependent: Any = None,
        n_init: int | None = None,
        bootstrap: int = 0,
        lmr: bool = False,
        covariate_method: str = "one-step",
        outcome_method: str = "BCH",
        reference_class: int = 1,
        categorical: Any = None,
        sampling_weights: bool | None = None,
        gaps: str | None = None,
        max_iter: int | None = None,
        tol: float = 1e-10,
        r_compat: bool = False,
        random_state: Seed = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.n_classes = n_classes
        self.dependent = dependent
        self.n_init = n_init
        self.bootstrap = bootstrap
        self.lmr = lmr
        self.covariate_method = covariate_method
        self.outcome_method = outcome_method
        self.reference_class = reference_class
        self.categorical = categorical
        self.sampling_weights = sampling_weights
        self.gaps = gaps
        self.max_iter = max_iter
        self.tol = tol
        self.r_compat = r_compat
        self.random_state = random_state
        self.n_jobs = n_jobs

    @one_blas_thread()
    def bivariate_residuals(self) -> pd.DataFrame:
        """Each pair of items' misfit. A residual well above 4 suggests local dependence."""
        check_is_fitted(self)
        return self._residuals(self._item_estimates.reshape(self.n_classes_, -1), self.posteriors_)

    def _associations(self) -> pd.DataFrame:
        """The `bivariate_residuals` of one class."""
        margins = self.weights_ @ self._item_estimates.reshape(self.n_classes_, -1)
        return self._residuals(margins[None], np.ones((len(self.posteriors_), 1)))

    def _residuals(self, profiles: Floats, posteriors: Floats) -> pd.DataFrame:
        rows = self._training_rows()[0]
        names = list(self.categories_)
        table = pair_residuals(rows, profiles, posteriors.T, names, self._survey())
        freed = [pair for own in self._dependent_items() for pair in permutations(own, 2)]
        return table[~table.index.isin(freed)] if freed else table

    def summary(self) -> Summary:
        return summaries.of_classes(self, super().summary())

    def _settings(self) -> Settings:
        if not self.r_compat:
            return self._checked("n_classes", self.n_classes, 100)
        if self.dependent is not None:
            raise InputError("poLCA has no dependent items. Leave out r_compat, or dependent.")
        counts = 2 if self.n_classes is None else self.n_classes
        return replace(
            self._checked("n_classes", counts, 1, 1000), climb=polca_maximum, never_falls=False
        )

    def _read(self, X: Any, offered: pd.DataFrame, used: Bools) -> tuple[Patterns, Bools]:
        default = "drop" if self.r_compat else "use"
        if choice("gaps", default if self.gaps is None else self.gaps, ("use", "drop")) == "drop":
            used = self._keeping(used, variables.present(offered), "with gaps")
        found = items.all_categories(offered, used, self.r_compat)
        self.categories_ = {name: each for name, each in found.items() if len(each) > 1}
        self._remember(X, offered, list(self.categories_))
        rows = self._rows(self.data_, strict=False)
        if not self.r_compat:
            used = self._keeping(used, ~rows.empty, "with no answer")
        self.n_incomplete_ = int((used & (rows.answers[0].min(axis=0) < 0)).sum())
        return rows, used

    def _rows(self, frame: pd.DataFrame, strict: bool) -> Patterns:
        return self._patterns(items.coded(frame, list(self.categories_.values()), strict)[None])

    def _blank(self, n: int) -> Patterns:
        return self._patterns(np.zeros((1, len(self.categories_), n), np.int8))

    def _model(self, rows: Patterns, n_classes: int) -> PackedClasses:
        if self.dependent is None:
            return PackedClasses(rows, n_classes)
        return JointClasses(rows, n_classes, item_sets(self.dependent, self.categories_))

    def _dependent_items(self) -> list[list[Any]]:
        sets = () if self.dependent is None else item_sets(self.dependent, self.categories_)
        return [[list(self.categories_)[j] for j in own] for own in sets if len(own) > 1]

    def _labels(self) -> list[tuple[int, Any, str]]:
        sets = self._dependent_items()
        cells = [
            (" + ".join(map(str, own)), f"P({', '.join(map(str, cell))})")
            for own in sets
            for cell in product(*(self.categories_[name] for name in own))
        ]
        alone = [name for name in self.categories_ if not any(name in own for own in sets)]
        cells += [(name, f"P({each})") for name in alone for each in self.categories_[name]]
        return [(k, *cell) for k in self._class_numbers() for cell in cells] + self._share_labels()

    def _sample(self, model: Any, generator: np.random.Generator) -> tuple[pd.DataFrame, Ints]:
        point = self._plain_point()
        classes = model.draw_classes(point, model.rows, generator)
        answers = model.answering(point, model.rows, classes, generator).answers[0]
        return items.decoded(answers, self.categories_), classes.astype(np.int64)

    def _search(
        self, rows: Patterns, places: Ints, settings: Settings
    ) -> tuple[Candidate, Uncertainty | None]:
        best, found = super()._search(rows, places, settings)
        model, point = best.model, self.parameters_
        estimates, errors = point[: model.n_item_entries], None
        if isinstance(model, JointClasses):
            estimates = model.margins(point)
            errors = np.full(len(estimates), np.nan)
            if found is not None:
                slopes = differences(model, model.margins, point, found.information)
                errors = standard_errors(slopes.T @ found.covariance @ slopes)
        self._keep_items(estimates, self._class_numbers(), errors)
        if self.r_compat and rows.design.size:  # Its points are not for a whitened design.
            self.points_ = self.free_covariance_ = None
        return best, found

    def _whitener(self, design: Floats, weights: Floats) -> Floats:
        """poLCA's Newton steps and cut-offs are in the covariates' own units."""
        transform = super()._whitener(design, weights)
        return np.eye(len(transform)) if self.r_compat else transform

    def _coefficient_df(self) -> Any:
        as_in_r = self.r_compat and self.covariate_levels_ is not None and not self.survey_df_
        return self.criteria_.at[self.n_classes_, "df"] if as_in_r else self.survey_df_

    def _tabulate(
        self, coefficients: Floats, covariance: Floats, transform: Floats, unknown: Bools
    ) -> None:
        super()._tabulate(coefficients, covariance, transform, unknown & (not self.r_compat))
