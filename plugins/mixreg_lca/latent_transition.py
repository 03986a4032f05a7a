"""Latent transition analysis."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg import Schema
from mixreg.arrays import Floats, Ints
from mixreg.base import Clusterer
from mixreg.compute.parallel import one_blas_thread
from mixreg.data.inputs import describe_row, has_column_names
from mixreg.errors import InputError
from mixreg.inference import ThreeStep
from mixreg.inference.three_step import METHODS
from mixreg.mixture.analyses import groups, related
from mixreg.mixture.choosing import Settings
from mixreg.mixture.estimators import roles
from mixreg.mixture.estimators.fitted import LABELS, Label
from mixreg.mixture.layout import intervals
from mixreg.references import Reference
from mixreg.rrandom import Seed
from mixreg.settings import choice
from mixreg.storage.left_out import LeftOut
from mixreg.summary import Summary
from mixreg.words import joined
from mixreg_lca import panel_estimates, summaries
from mixreg_lca.panel import PanelMixture, with_designs
from mixreg_lca.panel_covariates import FIRST, MOVES
from mixreg_lca.panel_groups import ChainRefits
from mixreg_lca.waves import Places


class LatentTransition(PanelMixture):
    """Latent transition analysis: how people move between latent classes from wave to wave.

    Parameters
    ----------
    n_classes : int or sequence of int, optional
        One number of classes, or several for BIC to choose from. By default the number rises
        from 1 until BIC has twice failed to improve.
    waves : int or list, optional
        For a wide table, the number of waves, the text that begins or ends each wave's column
        names, or a list of each wave's columns; by default they are read from names such as
        smoke_1 or w1_smoke. For a long table, the waves in order.
    families : str, dict or list of str, optional
        As in Mixture, by the items' names. By default all items are categorical, unless one has
        more than 12 different numbers; then, as with auto, BIC chooses.
    trials : int or dict, optional
        The number of trials of the binomial items, or of each; by default its largest value.
    df : float, optional
        The degrees of freedom of the t family; by default each class's are estimated.
    equal_items : bool
        Hold the item parameters equal across waves, so that a class keeps its meaning.
    equal_transitions : bool
        Use one transition matrix, or one set of coefficients, for all steps between waves.
    n_init : int, optional
        Random starts, of which the best fifth run to convergence. By default 100; with other
        families or covariates, 20.
    bootstrap : int
        Replicates for the bootstrap likelihood-ratio test of each number of classes against one
        fewer; 0 for no test.
    lmr : bool
        Add the Lo-Mendell-Rubin tests of the number of classes, which take 99 refits each.
    outcome_method : {"BCH", "ML"}
        The three-step correction for outcomes, BCH or ML.
    reference_class : int
        The first class, from 1, that odds ratios are against.
    categorical : str or list of str, optional
        The columns whose numbers are codes of categories.
    sampling_weights : bool, optional
        Whether the weights are a survey's, and not counts of people. They are then scaled to a
        mean of 1, and standard errors allow for them. By default, weights with fractions are.
    max_iter : int
        The most passes over the data from one start.
    tol : float
        Stop when a step would raise the log-likelihood by no more than this.
    random_state : int
        The seed.
    n_jobs : int, optional
        Threads; by default one for each core.

    Attributes
    ----------
    waves_ : list
        The waves' names, in order.
    weights_, weight_errors_ : ndarray of shape (n_classes_,)
        The classes' shares at the first wave, and their standard errors.
    prevalences_ : DataFrame
        The classes' shares at each wave.
    transitions_, transition_errors_ : ndarray of shape (n_waves − 1, n_classes_, n_classes_)
        From each class to each. With covariates, these and the shares are means over the people.
    coefficients_, covariate_tests_ : DataFrame or None
        The first class's log-odds against class 1, and Wald tests.
    transition_coefficients_, transition_tests_ : DataFrame or None
        The log-odds of each move against staying, and a Wald test of each covariate.
    group_transitions_ : DataFrame or None
        Each group's transition probabilities, if the classes are the same in all.
    families_ : dict
        Each item's family.
    item_probabilities_, item_errors_ : dict of DataFrame
        For each categorical item, classes by answers, or waves and classes by answers.
    posteriors_ : ndarray of shape (n_people, n_waves, n_classes_)
        Each person's class probabilities.
    paths_ : DataFrame
        Each person's most likely classes, from 1. `path_probabilities_` has their probability.
    labels_ : ndarray of shape (n_rows,)
        A long row's class on that path; a wide row's class at the first wave.
    """

    schema = Schema(
        results="prevalences_ transitions_ transition_errors_ transition_coefficients_ "
        "transition_tests_ group_transitions_",
        rows="paths_ path_probabilities_",
    )
    plots: ClassVar[Mapping[str, Reference]] = {
        "transitions": "mixreg_lca.plots:transitions",
        "profiles": "mixreg_lca.plots:wave_profiles",
        **PanelMixture.plots,
    }

    prevalences_: pd.DataFrame
    transitions_: Floats
    transition_errors_: Floats
    transition_coefficients_: pd.DataFrame | None = None
    transition_tests_: pd.DataFrame | None = None
    group_transitions_: pd.DataFrame | None = None

    def __init__(
        self,
        n_classes: Any = None,
        *,
        waves: Any = None,
        families: Any = None,
        trials: Any = None,
        df: float | None = None,
        equal_items: bool = True,
        equal_transitions: bool = False,
        n_init: int | None = None,
        bootstrap: int = 0,
        lmr: bool = False,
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
        self.waves = waves
        self.families = families
        self.trials = trials
        self.df = df
        self.equal_items = equal_items
        self.equal_transitions = equal_transitions
        self.n_init = n_init
        self.bootstrap = bootstrap
        self.lmr = lmr
        self.outcome_method = outcome_method
        self.reference_class = reference_class
        self.categorical = categorical
        self.sampling_weights = sampling_weights
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    @one_blas_thread()
    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        id: Any = None,
        wave: Any = None,
        covariates: Any = None,
        transition_covariates: Any = None,
        outcomes: Any = None,
        strata: Any = None,
        psu: Any = None,
        group: Any = None,
    ) -> Self:
        """Fit each number of classes, and keep the one with the best BIC.

        The arguments after ``y`` are values for each row, or the names of columns of ``X``, which
        are then not items.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            A wide table, or with ``id`` and ``wave`` a long one. It may have gaps.
        y : None
            Ignored.
        sample_weight, strata, psu : array-like or str, optional
            Each person's weight, and a survey's strata and primary sampling units.
        id, wave : array-like or str, optional
            The person and the wave of each row of a long table.
        covariates : array-like, DataFrame, str or list of str, optional
            Those of the class at the first wave.
        transition_covariates : array-like, DataFrame, str or list of str, optional
            Those of the moves. A step takes their values at the wave that it leaves.
        outcomes : array-like, DataFrame, str or list of str, optional
            Each person's, which are compared between the classes at the last wave.
        group : array-like or str, optional
            Groups with shares and transitions of their own, which are tested for having the same
            classes.

        Returns
        -------
        self
        """
        self._settings()
        choice("outcome_method", self.outcome_method, METHODS)
        personal = {"sample_weight": sample_weight, "outcomes": outcomes, "group": group}
        personal |= {"strata": strata, "psu": psu}
        regressors = {FIRST: covariates, MOVES: transition_covariates}
        offered, extras = self._split_off(X, id=id, wave=wave, **regressors, **personal)
        for role in regressors:
            groups.among_covariates(extras, role)
        self.notes_, weights = [], roles.row_weights(extras, len(offered))
        self._find_waves(offered, extras, has_column_names(X))
        places = self._places(offered.index, extras)
        personal = {role: extras[role] for role in personal if role in extras}
        if self.long_columns_ is not None:
            personal = {role: places.one_each(own, role) for role, own in personal.items()}
            weights = roles.row_weights(personal, len(places.names))
        self._find_items(X, offered, places, weights, packable=extras.keys().isdisjoint(regressors))
        every = self._people(self.data_, places, strict=False)
        answered = every.answered
        used = self._keeping(weights > 0, ~every.empty, "with no answer")
        complete = self._find_covariates(extras, places, answered)
        used = self._keeping(used, complete, "who lack a covariate")
        self._require_answers(answered[:, used].any(axis=1))
        self._keep_weights(weights * used, offered, personal)
        self._code_covariates(extras, places, answered)
        every = with_designs(every, self.design_, self.transition_design_)
        fitted = np.flatnonzero(self.row_weights_)
        self.n_incomplete_ = int(every.incomplete[fitted].sum())
        self.places_ = np.array([places.codes, places.waves])
        rows, merged = every.take(fitted, self.row_weights_[fitted]).distinct()

        best, found = self._search(rows, merged, self._settings())
        panel_estimates.keep(self, best.model, found)
        self.posteriors_, paths, self.path_probabilities_, _ = self._follow(every, places)
        self.paths_ = self._path_table(paths, places)
        labels = paths[places.codes, places.waves]
        self.set_labels(labels, self.n_classes_, empty=labels < 0)
        chances = self.posteriors_[places.codes, places.waves, labels]
        self.uncertainty_ = np.where(labels < 0, np.nan, 1 - chances)
        if outcomes is not None:
            first = self._covariates(extras, places).get(FIRST)
            first = None if first is None else first.set_axis(places.names)
            methods, last = ("one-step", self.outcome_method), self.waves_[-1]
            self.notes_ += related.relate(self, first, personal["outcomes"], methods, wave=last)
        if group is not None:
            refits = ChainRefits(self)
            self.notes_ += groups.compare(self, refits, roles.one_column(personal, "group"))
            self.group_transitions_ = refits.transitions
        self._test_classes()
        return self

    def predict(self, X: Any, **columns: Any) -> Ints:  # type: ignore[override]
        """For new rows, what `labels_` holds.

        ``columns`` are ``id``, ``wave``, ``covariates``, ``transition_covariates`` and ``group``,
        if X does not hold them. For a covariate's gap, the mean shares or transitions stand in.
        """
        rows, places = self._read_new(X, **columns)
        return np.asarray(self._follow(rows, places)[1][places.codes, places.waves])

    def predict_proba(self, X: Any, **columns: Any) -> Floats:  # type: ignore[override]
        """Rows x classes: the probabilities at a long row's wave, or at the first wave."""
        rows, places = self._read_new(X, **columns)
        return np.asarray(self._follow(rows, places)[0][places.codes, places.waves])

    def predict_paths(self, X: Any, **columns: Any) -> pd.DataFrame:
        """For new people, what `paths_` holds."""
        rows, places = self._read_new(X, **columns)
        return self._path_table(self._follow(rows, places)[1], places)

    def score_samples(self, X: Any, **columns: Any) -> Floats:  # type: ignore[override]
        """The log-likelihood of each person's answers."""
        return self._follow(*self._read_new(X, **columns))[3]

    def score(self, X: Any, y: Any = None, **columns: Any) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X, **columns).mean())

    @property
    def estimates_(self) -> pd.DataFrame:
        table = super().estimates_
        table.iloc[[*self._limits()], len(LABELS) :] = np.nan
        unasked = np.flatnonzero(np.isnan(self._item_estimates) & (self.codings_ is None))
        return table.drop(index=table.index[unasked]).reset_index(drop=True)

    @classmethod
    def upgraded_state(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Older files hold neither weights nor ids. A wide table without weights needs none."""
        state, n = super().upgraded_state(state, version), len(state["labels_"])
        errors = state["transition_errors_"][: 1 if state["equal_transitions"] else None]
        state["parameter_errors_"] = np.append(state["parameter_errors_"], errors)
        state |= {"families_": dict.fromkeys(state["categories_"], "categorical"), "joint_": {}}
        state |= {"family_choices_": pd.DataFrame(), "whiteners_": (np.empty((0, 0)),) * 2}
        weighted = state["sampling_weights"] or "The weights count" in str(state["notes_"])
        known = state["long_columns_"] is None and state["n_used_"] == n and not weighted
        rows = {"row_weights_": np.ones(n), "places_": np.array([range(n), [0] * n])}
        if known and isinstance(state["data_"], pd.DataFrame):
            return state | rows
        return state | {name: LeftOut(name, value.shape) for name, value in rows.items()}

    def transition_intervals(self) -> pd.DataFrame:
        """Each transition probability with its standard error and 95% interval."""
        check_is_fitted(self)
        steps, classes = self._steps(), self._class_numbers()
        index = pd.MultiIndex.from_product([steps, classes, classes], names=["waves", "from", "to"])
        estimates, errors = self.transitions_[: len(steps)], self.transition_errors_[: len(steps)]
        return intervals(estimates.ravel(), errors.ravel(), index, df=self.survey_df_)

    def transition_odds_ratios(self) -> pd.DataFrame:
        """How each covariate multiplies the odds of each move against staying, with intervals."""
        check_is_fitted(self)
        if (table := self.transition_coefficients_) is None:
            raise InputError("These need two classes, and fit(table, transition_covariates=...).")
        table = table.drop("(intercept)", level="term")
        return table[["odds_ratio"]].join([table[["lower", "upper"]].apply(np.exp), table[["p"]]])

    @one_blas_thread()
    def three_step(self, wave: Any = None) -> ThreeStep:
        """The people, classified at one wave by all their answers.

        Parameters
        ----------
        wave : optional
            One of `waves_`; by default the first.

        Returns
        -------
        ThreeStep
            It has ``covariates(table)`` and ``outcomes(table)``, with a row for each person.
        """
        check_is_fitted(self)
        if wave not in (None, *self.waves_):
            raise InputError(f"wave is {wave!r}, and the waves are {joined(self.waves_)}.")
        place = 0 if wave is None else self.waves_.index(wave)
        return self._three_step(lambda *model: replace(self._model(*model), wave=place))

    def summary(self) -> Summary:
        return summaries.of_transitions(self, super().summary())

    def row_results(self) -> pd.DataFrame:
        results = Clusterer.row_results(self)
        classes = self._class_numbers()
        results[[f"probability_{k}" for k in classes]] = self.posteriors_[tuple(self.places_)]
        if self.long_columns_ is not None:
            return results
        paths = self.paths_.add_prefix("class_").assign(path_probability=self.path_probabilities_)
        names = [f"probability_{k}_{wave}" for wave in self.waves_ for k in classes]
        by_wave = pd.DataFrame(self.posteriors_.reshape(len(paths), -1), paths.index, names)
        return pd.concat([results, paths, by_wave], axis=1)

    def _follow(self, every: Any, places: Places) -> tuple[Floats, Ints, Floats, Floats]:
        """Each person's posteriors, most likely path, its probability, and log-likelihood."""
        rows, merged = every.distinct()
        usual = self.weights_, self.transitions_
        model = replace(self._model(rows, self.n_classes_), usual=usual)
        _, logliks, outputs = model.evaluate(self.parameters_)
        if not (possible := np.isfinite(logliks[merged])).all():
            person = int(possible.argmin())
            who = (
                describe_row(places.names, person)
                if self.long_columns_ is None
                else f"person {places.names[person]}"
            )
            raise InputError(f"No class can give the values of {who}. Correct or empty the cells.")
        paths, chances = model.likeliest_paths(self.parameters_, outputs)
        paths[rows.empty], chances[rows.empty] = -1, np.nan
        posteriors = model.posteriors(outputs).transpose(2, 0, 1)
        return posteriors[merged], paths[merged], chances[merged], logliks[merged]

    def _path_table(self, paths: Ints, places: Places) -> pd.DataFrame:
        table = pd.DataFrame(paths + 1, places.names, pd.Index(self.waves_, name="wave"))
        return table if paths.min() >= 0 else table.astype("Int64").mask(paths < 0)

    def _plain_point(self) -> Floats:
        if not self.covariate_columns_:
            return self.parameters_
        own = self.parameters_[: self._plain_model().n_item_entries]
        return np.concatenate([own, self.weights_, self.transitions_[: len(self._steps())]], None)

    def _limits(self) -> dict[int, str]:
        return {} if self.codings_ is None else panel_estimates.limits(self)

    def _settings(self) -> Settings:
        return self._checked("n_classes", self.n_classes, 100 if self.codings_ is None else 20)

    def _steps(self, equal: bool | None = None) -> list[str]:
        """A name for each transition matrix. Means over covariates differ at each step."""
        if equal is None:
            equal = self.equal_transitions and self.transition_levels_ is None
        return ["each"] if equal else [f"{a} → {b}" for a, b in pairwise(self.waves_)]

    def _labels(self) -> list[Label]:
        return panel_estimates.labels(self, self._steps())

    def _coefficient_rows(self) -> list[tuple[Label, pd.Series]]:
        moves: Any = self.transition_coefficients_
        return super()._coefficient_rows() + [
            ((j, term, f"log-odds to class {k}, {step}"), row)
            for (step, j, k, term), row in (() if moves is None else moves.iterrows())
        ]
