"""`LatentProfile`: the Gaussian mixtures, in tidyLPA's words."""

from collections.abc import Mapping
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from mixreg import InputError, Schema, Summary
from mixreg.arrays import Floats
from mixreg.mixture.choosing import Settings
from mixreg.references import Reference
from mixreg.rrandom import Seed
from mixreg.settings import choice, one_or_several
from mixreg_families import describe
from mixreg_families.estimator import Mixture, like_fit
from mixreg_families.plan import Plan, given_plan

MODELS = {
    ("equal", "zero"): "EEI",
    ("varying", "zero"): "VVI",
    ("equal", "equal"): "EEE",
    ("varying", "varying"): "VVV",
}


class LatentProfile(Mixture):
    """Latent profile analysis: classes that differ in the means of some measurements.

    Parameters
    ----------
    n_classes : int or sequence of int, optional
        One number of profiles, or several for BIC to choose from. By default the number rises
        from 1 until BIC has twice failed to improve.
    variances : {"equal", "varying"} or list of those
        Whether the profiles have equal or varying variances. A list compares models.
    covariances : {"zero", "equal", "varying"} or list of those
        Whether covariances are zero, equal or varying. Two lists are read in pairs.
    n_init : int
        Random starts, of which the best fifth, and at least 5, run to convergence.
    bootstrap : int
        Replicates for the bootstrap likelihood-ratio test of each number of profiles against one
        fewer; 0 for no test.
    lmr : bool
        Add the Lo-Mendell-Rubin tests of the number of classes, which take 99 refits each.
    covariate_method : {"one-step", "ML", "BCH"}
        one-step puts the covariates in the model; ML and BCH relate them to the profiles
        afterwards, by three-step analysis.
    outcome_method : {"BCH", "ML"}
        The three-step correction for outcomes, BCH or ML.
    reference_class : int
        The profile that odds ratios are against.
    categorical : str or list of str, optional
        The covariates and outcomes whose numbers are codes of categories.
    sampling_weights : bool, optional
        Whether the weights are a survey's, and not counts of rows. By default, fractions are.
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
    model_name_ : str
        The chosen model in mclust's letters: EEI, VVI, EEE or VVV.
    enumeration_ : DataFrame
        The criteria, by variances, covariances and number of classes. A lower BIC is better.
    means_, variances_ : ndarray of shape (n_classes, n_columns)
        Each profile's.
    covariances_ : ndarray of shape (n_classes, n_columns, n_columns)
        Each profile's.

    Examples
    --------
    >>> faithful = mixreg.datasets.load("faithful")
    >>> fit = mixreg.LatentProfile([1, 2], variances=["equal", "varying"]).fit(faithful)
    >>> fit.enumeration_
    """

    # The parameters are those of Mixture's settings that this class does not offer.
    schema = Schema(
        parameters="n_components families trials df", results="model_name_ enumeration_"
    )
    plots: ClassVar[Mapping[str, Reference]] = {
        "profiles": "mixreg_families.plots:profiles",
        "criteria": "mixreg_families.plots:enumeration",
    }
    init = trials = df = None
    model_name_: str

    def __init__(
        self,
        n_classes: Any = None,
        *,
        variances: Any = "equal",
        covariances: Any = "zero",
        n_init: int = 50,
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
        self.variances = variances
        self.covariances = covariances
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

    @like_fit
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **roles: Any) -> Self:
        fits, failures = {}, {}
        for pair in self._pairs():
            fit = copy(self)
            fit.model_name_ = MODELS[pair]
            try:
                fits[pair] = Mixture.fit(fit, X, y, sample_weight, **roles)
            except InputError as error:
                failures[pair] = error
        if not fits:
            raise next(iter(failures.values()))
        best = min(fits.values(), key=lambda fit: fit.bic_)
        vars(self).clear()
        vars(self).update(vars(best))
        tables = {pair: fit.criteria_ for pair, fit in fits.items()}
        self.enumeration_: pd.DataFrame = pd.concat(tables, names=["variances", "covariances"])
        others = [(pair, str(error)) for pair, error in failures.items()] + [
            (pair, note)
            for pair, fit in fits.items()
            for note in fit.notes_
            if note not in best.notes_
        ]
        self.notes_ += [f"{_in_words(pair).capitalize()}: {note}" for pair, note in others]
        return self

    @property
    def means_(self) -> Floats:
        return self._moments()[0]

    @property
    def covariances_(self) -> Floats:
        return self._moments()[1]

    @property
    def variances_(self) -> Floats:
        return self.covariances_.diagonal(axis1=1, axis2=2)

    def summary(self) -> Summary:
        summary = super().summary()
        if len(models := self.enumeration_.groupby(level=[0, 1], sort=False)) > 1:
            tables = {
                f"Number of classes with {_in_words(pair)}": table.droplevel([0, 1]).round(3)
                for pair, table in models
            }
            first = next(iter(summary.tables))  # The chosen model's enumeration.
            summary.tables = tables | {k: v for k, v in summary.tables.items() if k != first}
            summary.uncut = list(summary.tables)
            summary.methods += f" BIC also chose among {len(tables)} covariance structures."
        return summary

    def plot_kinds(self) -> list[str]:
        return [kind for kind in self.plots if kind != "criteria" or len(self.enumeration_) > 1]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = False
        return tags

    def _introduce(self, summary: Summary) -> None:
        pair = next(pair for pair, name in MODELS.items() if name == self.model_name_)
        summary.title, summary.references = "Latent profile analysis", [describe.MCLACHLAN_PEEL]
        summary.facts["Model"] = f"{_in_words(pair)} ({self.model_name_})"
        summary.methods = (
            f"A latent profile model (McLachlan and Peel 2000) with {_in_words(pair)} was fitted "
            f"to {len(self.families_)} normal indicators by maximum likelihood."
        )

    def _pairs(self) -> list[tuple[str, str]]:
        own = one_or_several("variances", self.variances)
        between = one_or_several("covariances", self.covariances)
        if len(own) != len(between) and 1 not in (len(own), len(between)):
            raise InputError("variances and covariances are read in pairs: give as many of each.")
        pairs = [
            (
                choice("variances", own[j % len(own)], ("equal", "varying")),
                choice("covariances", between[j % len(between)], ("zero", "equal", "varying")),
            )
            for j in range(max(len(own), len(between)))
        ]
        if lacking := [pair for pair in pairs if pair not in MODELS]:
            raise InputError(
                f"There is no model with {_in_words(lacking[0])}. Make the covariances zero, or "
                "the same word as the variances."
            )
        return list(dict.fromkeys(pairs))

    def _search_settings(self) -> Settings:
        return self._checked("n_classes", self.n_classes, 50)

    def _plan(self, names: pd.Index) -> Plan:
        return given_plan(self.model_name_, names)

    def _moments(self) -> tuple[Floats, Floats]:
        [(_, at)], d = self._placed_blocks(), len(self.families_)
        means, variances, above = np.split(self.parameters_[at], [d, 2 * d], axis=1)
        covariances = variances[:, :, None] * np.eye(d)
        if above.size:
            i, j = np.triu_indices(d, 1)
            covariances[:, i, j] = covariances[:, j, i] = above
        return means, covariances


def _in_words(pair: Any) -> str:
    return f"{pair[0]} variances and {pair[1]} covariances"
