"""Latent transition analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg import Schema
from mixreg.arrays import Bools, Floats, Ints
from mixreg.base import Clusterer
from mixreg.compute.parallel import one_blas_thread
from mixreg.data.inputs import as_frame, describe_row, has_column_names
from mixreg.errors import InputError
from mixreg.limits import require_memory
from mixreg.mixture import roles
from mixreg.mixture.choosing import Settings
from mixreg.mixture.layout import intervals
from mixreg.references import Reference
from mixreg.rrandom import Seed
from mixreg.storage.left_out import LeftOut
from mixreg.summary import Summary
from mixreg_lca import items, summaries
from mixreg_lca.base import CategoricalMixture
from mixreg_lca.chain_model import ChainModel
from mixreg_lca.patterns import Answers, Patterns
from mixreg_lca.waves import Layout, long_places, wave_order, wide_layout


@dataclass(frozen=True)
class _Places:
    """The person and wave of each row of a table. A wide row stands for the first wave."""

    people: Ints
    waves: Ints
    names: pd.Index


class LatentTransition(CategoricalMixture):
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
    equal_items : bool
        Hold the item probabilities equal across waves, so that a class keeps its meaning.
    equal_transitions : bool
        Use one transition matrix for all steps between waves.
    n_init : int
        Random starts, of which the best fifth run to convergence.
    bootstrap : int
        Replicates for the bootstrap likelihood-ratio test of each number of classes against one
        fewer; 0 for no test.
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
        From each class to each.
    item_probabilities_, item_errors_ : dict of DataFrame
        For each item, a table of classes by answers, or of waves and classes by answers.
    posteriors_ : ndarray of shape (n_people, n_waves, n_classes_)
        Each person's class probabilities.
    paths_ : DataFrame
        Each person's most likely classes, from 1. `path_probabilities_` has their probability.
    labels_ : ndarray of shape (n_rows,)
        A long row's class on that path; a wide row's class at the first wave.
    """

    schema = Schema(
        parameters="long_columns_ item_columns_",
        results="waves_ prevalences_ transitions_ transition_errors_",
        rows="paths_ path_probabilities_ places_",
    )
    plots: ClassVar[Mapping[str, Reference]] = {
        "transitions": "mixreg_lca.plots:transitions",
        "profiles": "mixreg_lca.plots:class_profiles",
        **CategoricalMixture.plots,
    }

    def __init__(
        self,
        n_classes: Any = None,
        *,
        waves: Any = None,
        equal_items: bool = True,
        equal_transitions: bool = False,
        n_init: int = 100,
        bootstrap: int = 0,
        sampling_weights: bool | None = None,
        max_iter: int = 10_000,
        tol: float = 1e-10,
        random_state: Seed = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.n_classes = n_classes
        self.waves = waves
        self.equal_items = equal_items
        self.equal_transitions = equal_transitions
        self.n_init = n_init
        self.bootstrap = bootstrap
        self.sampling_weights = sampling_weights
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    @one_blas_thread()
    def fit(  # type: ignore[override]
        self, X: Any, y: Any = None, sample_weight: Any = None, *, id: Any = None, wave: Any = None
    ) -> Self:
        """Fit to a wide table, or with ``id`` and ``wave`` to a long one; ``y`` is ignored.

        ``sample_weight``, ``id`` and ``wave`` are values for each row, or the names of columns
        of ``X``, which are then not items.
        """
        settings = self._settings()
        offered, extras = roles.split_off(X, sample_weight=sample_weight, id=id, wave=wave)
        self.notes_ = []
        self._find_waves(offered, extras, has_column_names(X))
        places = self._places(offered.index, extras)
        row_weights = roles.row_weights(extras, len(offered))
        self._find_items(X, offered, row_weights > 0)
        answers = self._coded(self.data_, places, strict=False)
        answered = answers.max(axis=1) >= 0
        if not answered.any(axis=1).all():
            empty = self.waves_[int(answered.any(axis=1).argmin())]
            raise InputError(f"Nobody gave an answer at wave {empty}. Leave that wave out.")
        weights = _people_weights(row_weights, places, offered.index)
        if n_silent := int(((weights > 0) & ~answered.any(axis=0)).sum()):
            self.notes_.append(f"People with no answer were not fitted: {n_silent:,}.")
        self._keep_weights(weights * answered.any(axis=0), offered)
        used = np.flatnonzero(self.row_weights_)
        self.n_incomplete_ = int((answers.min(axis=(0, 1))[used] < 0).sum())
        self.places_ = np.array([places.people, places.waves])
        rows, merged = self._patterns(answers).take(used, self.row_weights_[used]).distinct()

        self._keep_estimates(self._search(rows, merged, settings)[0].model)
        self.posteriors_, paths, self.path_probabilities_, _ = self._follow(answers)
        self.paths_ = self._path_table(paths, places)
        labels = paths[places.people, places.waves]
        self.set_labels(labels, self.n_classes_, empty=labels < 0)
        chances = self.posteriors_[places.people, places.waves, labels]
        self.uncertainty_ = np.where(labels < 0, np.nan, 1 - chances)
        return self

    def predict(self, X: Any, *, id: Any = None, wave: Any = None) -> Ints:  # type: ignore[override]
        """For new rows, what `labels_` holds. A long table may hold its own id and wave."""
        answers, places = self._read_new(X, id, wave)
        return np.asarray(self._follow(answers)[1][places.people, places.waves])

    def predict_proba(self, X: Any, *, id: Any = None, wave: Any = None) -> Floats:  # type: ignore[override]
        """Rows x classes: the probabilities at a long row's wave, or at the first wave."""
        answers, places = self._read_new(X, id, wave)
        return np.asarray(self._follow(answers)[0][places.people, places.waves])

    def predict_paths(self, X: Any, *, id: Any = None, wave: Any = None) -> pd.DataFrame:
        """For new people, what `paths_` holds."""
        answers, places = self._read_new(X, id, wave)
        return self._path_table(self._follow(answers)[1], places)

    def score_samples(self, X: Any, *, id: Any = None, wave: Any = None) -> Floats:  # type: ignore[override]
        """The log-probability of each person's answers."""
        return self._follow(self._read_new(X, id, wave)[0])[3]

    def score(self, X: Any, y: Any = None, *, id: Any = None, wave: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X, id=id, wave=wave).mean())

    @property
    def estimates_(self) -> pd.DataFrame:
        table = super().estimates_
        unasked = np.flatnonzero(np.isnan(self._item_estimates))
        return table.drop(index=table.index[unasked]).reset_index(drop=True)

    @classmethod
    def upgraded_state(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Older files hold neither weights nor ids. A wide table without weights needs none."""
        state, n = super().upgraded_state(state, version), len(state["labels_"])
        errors = state["transition_errors_"][: 1 if state["equal_transitions"] else None]
        state["parameter_errors_"] = np.append(state["parameter_errors_"], errors)
        weighted = state["sampling_weights"] or "The weights count" in str(state["notes_"])
        known = state["long_columns_"] is None and state["n_used_"] == n and not weighted
        rows = {"row_weights_": np.ones(n), "places_": np.array([range(n), [0] * n])}
        if known and isinstance(state["data_"], pd.DataFrame):
            return state | rows
        return state | {name: LeftOut(name, value.shape) for name, value in rows.items()}

    def transition_intervals(self) -> pd.DataFrame:
        """Each transition probability with its standard error and 95% interval."""
        check_is_fitted(self)
        steps, classes = summaries.step_names(self), self._class_numbers()
        index = pd.MultiIndex.from_product([steps, classes, classes], names=["waves", "from", "to"])
        estimates, errors = self.transitions_[: len(steps)], self.transition_errors_[: len(steps)]
        return intervals(estimates.ravel(), errors.ravel(), index, df=self.survey_df_)

    def summary(self) -> Summary:
        return summaries.of_transitions(self, super().summary())

    def row_results(self) -> pd.DataFrame:
        results = Clusterer.row_results(self)
        if self.long_columns_ is not None:
            return results
        paths = self.paths_.add_prefix("class_").assign(path_probability=self.path_probabilities_)
        return pd.concat([results, paths], axis=1)

    def _model(self, rows: Patterns, n_classes: int) -> ChainModel:
        return ChainModel(rows, n_classes, bool(self.equal_items), bool(self.equal_transitions))

    def _find_waves(self, offered: pd.DataFrame, extras: dict[str, Any], named: bool) -> None:
        self.long_columns_: dict[str, Any] | None = None
        if ("id" in extras) != ("wave" in extras):
            raise InputError("A long table needs both id and wave; a wide one needs neither.")
        if "id" in extras:
            self.long_columns_ = {r: roles.one_column(extras, r).name for r in ("id", "wave")}
            order = wave_order(roles.one_column(extras, "wave"), self.waves)
            layout: Layout = {wave: {name: name for name in offered} for wave in order}
        else:
            layout = wide_layout(list(offered), self.waves, named)
        self.waves_ = list(layout)
        self.item_columns_: dict[Any, list[Any]] = {
            item: [asked.get(item) for asked in layout.values()]
            for wave in layout.values()
            for item in wave
        }

    def _find_items(self, X: Any, offered: pd.DataFrame, used: Bools) -> None:
        """An item's categories are the answers given at any wave."""
        self.categories_, listed, kept = {}, [], []
        for item, columns in self.item_columns_.items():
            names = [name for name in dict.fromkeys(columns) if name is not None]
            found = items.pooled_categories(offered[names].items(), used, item)
            listed += names
            if len(found) > 1:
                self.categories_[item] = found
                kept += names
        if ignored := [str(name) for name in offered if name not in listed]:
            self.notes_.append(f"Not in any wave, and left out: {', '.join(ignored)}.")
        self._remember(X, offered[listed], kept)
        self.item_columns_ = {item: self.item_columns_[item] for item in self.categories_}

    def _places(self, index: pd.Index, extras: dict[str, Any]) -> _Places:
        if self.long_columns_ is None:
            return _Places(np.arange(len(index)), np.zeros(len(index), np.int64), index)
        ids, waves = (roles.one_column(extras, role) for role in ("id", "wave"))
        return _Places(*long_places(ids, waves, self.waves_))

    def _coded(self, frame: pd.DataFrame, places: _Places, strict: bool) -> Answers:
        shape = len(self.waves_), len(self.categories_), len(places.names)
        require_memory(6 * float(np.prod(shape)), "Laying out the waves", "Check id and wave.")
        answers = np.full(shape, -1, np.int8)
        if self.long_columns_ is not None:
            by_row = items.coded(frame, list(self.categories_.values()), strict)
            answers[places.waves, :, places.people] = by_row.T
            return answers
        for j, (item, columns) in enumerate(self.item_columns_.items()):
            asked = [wave for wave, name in enumerate(columns) if name is not None]
            own = frame[[columns[wave] for wave in asked]]
            answers[asked, j] = items.coded(own, [self.categories_[item]] * len(asked), strict)
        return answers

    def _read_new(self, X: Any, id: Any, wave: Any) -> tuple[Answers, _Places]:
        frame, extras = self._columns_of(X), {}
        if self.long_columns_ is not None:
            given = {"id": id, "wave": wave}
            given = {r: self.long_columns_[r] if v is None else v for r, v in given.items()}
            extras = roles.split_off(as_frame(X), **given)[1]
        places = self._places(frame.index, extras)
        return self._coded(frame, places, strict=True), places

    def _follow(self, answers: Answers) -> tuple[Floats, Ints, Floats, Floats]:
        """Each person's posteriors, most likely path, its probability, and log-likelihood."""
        rows, places = self._patterns(answers).distinct()
        model = self._model(rows, self.n_classes_)
        _, logliks, outputs = model.evaluate(self.parameters_)
        paths, chances = model.likeliest_paths(self.parameters_, outputs)
        paths[rows.empty], chances[rows.empty] = -1, np.nan
        posteriors = model.posteriors(outputs).transpose(2, 0, 1)
        return posteriors[places], paths[places], chances[places], logliks[places]

    def _path_table(self, paths: Ints, places: _Places) -> pd.DataFrame:
        table = pd.DataFrame(paths + 1, places.names, pd.Index(self.waves_, name="wave"))
        return table if paths.min() >= 0 else table.astype("Int64").mask(paths < 0)

    def _keep_estimates(self, model: ChainModel) -> None:
        point, errors, classes = self.parameters_, self.parameter_errors_, self._class_numbers()
        self.weights_, self.transitions_ = map(np.array, model.chain(point))
        self.weight_errors_, self.transition_errors_ = map(np.array, model.chain(errors))
        waves = pd.Index(self.waves_, name="wave")
        self.prevalences_ = pd.DataFrame(model.prevalences(point), waves, classes)
        self.parameter_errors_ = model.reported(errors)
        index = classes if self.equal_items else pd.MultiIndex.from_product([waves, classes])
        self._keep_items(model.profiles(model.reported(point)), index)

    def _settings(self) -> Settings:
        return self._checked("n_classes", self.n_classes, 100)

    def _blank(self, n: int) -> Patterns:
        return self._patterns(np.zeros((len(self.waves_), len(self.categories_), n), np.int8))

    def _labels(self) -> list[tuple[int, Any, str]]:
        whens = [""] if self.equal_items else [f" at wave {wave}" for wave in self.waves_]
        steps, classes = summaries.step_names(self), self._class_numbers()
        moves = [(j, step, f"to class {k}") for step in steps for j in classes for k in classes]
        return [*chain(*map(self._item_labels, whens)), *self._share_labels(), *moves]

    def _sample(self, model: Any, generator: np.random.Generator) -> tuple[pd.DataFrame, Ints]:
        """In the form of the training table. A long one has a row for each person and wave."""
        paths = model.draw_classes(self.parameters_, model.rows, generator).astype(np.int64)
        answers = model.answering(self.parameters_, model.rows, paths, generator).answers
        waves = [items.decoded(each, self.categories_) for each in answers]
        if self.long_columns_ is not None:
            names = [self.long_columns_[role] for role in ("wave", "id")]
            return pd.concat(waves, keys=self.waves_, names=names).reset_index(), paths.ravel()
        columns = {
            name: wave[item]
            for item, names in self.item_columns_.items()
            for name, wave in zip(names, waves, strict=True)
        }
        return pd.DataFrame({name: columns[name] for name in self.data_.columns}), paths[0]

    def _training_rows(self) -> tuple[Patterns, pd.Index]:
        places = _Places(self.places_[0], self.places_[1], self.paths_.index)
        rows = self._patterns(self._coded(self.data_, places, strict=False))
        return replace(rows, weights=self.row_weights_), places.names


def _people_weights(row_weights: Floats, places: _Places, index: pd.Index) -> Floats:
    weights = np.empty(len(places.names))
    weights[places.people] = row_weights
    if len(odd := np.flatnonzero(weights[places.people] != row_weights)):
        raise InputError(
            f"The weight in {describe_row(index, int(odd[0]))} differs from that in the same "
            "person's other rows. Give each person one weight, such as the panel weight."
        )
    return weights
