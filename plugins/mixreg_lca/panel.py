"""From a wide or a long table to the rows and the model of a latent transition analysis."""

from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mixreg import Schema
from mixreg.arrays import Bools, Floats, Ints
from mixreg.data import variables
from mixreg.data.inputs import STACKED_WAVES, as_frame
from mixreg.errors import InputError
from mixreg.inference import logit
from mixreg.limits import require_memory
from mixreg.mixture.analyses import resampling
from mixreg.mixture.estimators import roles
from mixreg.mixture.estimators.measurement import Measurement, Measurer, measurer
from mixreg.mixture.estimators.weights import counted
from mixreg.mixture.product import Block, Table
from mixreg_lca import items, panel_covariates
from mixreg_lca.base import CategoricalMixture
from mixreg_lca.block_chain import BlockChain, Panel
from mixreg_lca.chain_model import ChainModel
from mixreg_lca.panel_covariates import FIRST, MOVES, Columns
from mixreg_lca.patterns import Answers, Patterns
from mixreg_lca.waves import Layout, Places, long_places, wave_order, wide_layout

Extras: TypeAlias = dict[str, pd.DataFrame]
_NO_TERMS = np.empty((0, 0))


class PanelMixture(CategoricalMixture):
    """Categorical items without covariates are packed, and then there are no ``codings_``. All
    else goes through the blocks of `Mixture`."""

    schema = Schema(
        parameters="long_columns_ item_columns_ codings_ wave_items_ covariate_columns_ "
        "transition_levels_ whiteners_",
        results="waves_ families_ joint_ family_choices_",
        rows="places_ transition_design_",
    )

    n_classes: Any
    waves: Any
    families: Any
    trials: Any
    df: float | None
    equal_items: bool
    equal_transitions: bool
    paths_: pd.DataFrame
    places_: Ints
    families_: dict[Any, str]
    joint_: dict[tuple[Any, ...], str]
    family_choices_: pd.DataFrame
    wave_items_: list[list[Any]]
    whiteners_: tuple[Floats, Floats]
    covariate_columns_: dict[str, Columns] | None = None
    codings_: dict[Any, Any] | None = None
    transition_levels_: logit.Levels | None = None
    transition_design_: Floats | None = None

    # Learning the table

    def _find_waves(self, offered: pd.DataFrame, extras: Extras, named: bool) -> None:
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

    def _find_items(
        self, X: Any, offered: pd.DataFrame, places: Places, weights: Floats, packable: bool
    ) -> None:
        """An item has one family, and one set of categories, at all waves."""
        used, families = weights[places.codes] > 0, self.families
        columns = {
            item: [name for name in dict.fromkeys(names) if name is not None]
            for item, names in self.item_columns_.items()
        }
        listed = [name for names in columns.values() for name in names]
        if ignored := [str(name) for name in offered if name not in listed]:
            self.notes_.append(f"Not in any wave, and left out: {', '.join(ignored)}.")
        if families is None:
            measured = any(items.is_measurement(offered[name], used) for name in listed)
            families = "auto" if measured else "categorical"
        self.codings_, self.joint_, self.family_choices_ = None, {}, pd.DataFrame()
        if is_categorical := isinstance(families, str) and families == "categorical":
            found = {
                item: items.pooled_categories(offered[names].items(), used, item)
                for item, names in columns.items()
            }
            self.categories_ = {item: own for item, own in found.items() if len(own) > 1}
            self.families_ = dict.fromkeys(self.categories_, "categorical")
        if not (is_categorical and packable):
            self._measure(offered, places, weights, families)
        self._remember(X, offered[listed], [n for item in self.families_ for n in columns[item]])
        self.item_columns_ = {item: self.item_columns_[item] for item in self.families_}

    def _measure(self, frame: pd.DataFrame, places: Places, weights: Floats, families: Any) -> None:
        """Families are chosen as for a mixture of all the waves' rows together."""
        stacked, positions = self._stacked(frame, places)
        try:
            weights = counted(weights, self.sampling_weights, frame)[0]
        except InputError:  # They look like a survey's. Without a design, `fit` refuses them.
            weights = counted(weights, True, frame)[0]
        row_weights = np.zeros(len(stacked))
        row_weights[positions] = weights
        chooser = self._measurer(families=families)
        found = chooser._measure(stacked.iloc[:-1], row_weights[:-1])
        self.families_, self.joint_, self.codings_, self.family_choices_ = found
        self.notes_ += chooser.notes_
        self.categories_ = {
            item: found.codings[item]
            for item, own in found.families.items()
            if own == "categorical" and not any(item in block for block in found.joint)
        }
        self.wave_items_ = [[*self.families_]]
        if not self.equal_items:
            seen = {c: variables.present(stacked[[c]]) & (row_weights > 0) for c in self.families_}
            self.wave_items_ = [[c for c in seen if seen[c][own].any()] for own in positions]
            self._require_answers(np.array([*map(bool, self.wave_items_)]))

    def _unit_name(self, count: int) -> str:
        return "People"

    def _require_answers(self, answered: Bools) -> None:
        if not answered.all():
            empty = self.waves_[int(answered.argmin())]
            raise InputError(f"Nobody gave an answer at wave {empty}. Leave that wave out.")

    def _find_covariates(self, extras: Extras, places: Places, answered: Bools) -> Bools:
        """Returns the people who have those that their likelihood needs. A step after the last
        wave that a person ``answered`` needs none."""
        is_long, columns = self.long_columns_ is not None, dict[str, Columns]()
        if FIRST in extras:
            own = panel_covariates.find_columns(extras[FIRST], places, self.waves_, is_long)
            columns[FIRST] = own if is_long else {name: [name] for name in extras[FIRST]}
        if MOVES in extras:
            columns[MOVES] = panel_covariates.find_columns(
                extras[MOVES], places, self.waves_, is_long
            )
            self.notes_ += [
                f"The covariate {name!r} changes. A step takes its value at the earlier wave."
                for name, own in columns[MOVES].items()
                if len(own) > 1
            ]
        self.covariate_columns_ = columns
        complete = np.ones(len(places.names), bool)
        for role, table in self._covariates(extras, places).items():
            present = variables.present(table).reshape(-1, len(complete))
            complete &= (present | ~_needed(role, answered)).all(axis=0)
        return complete

    def _code_covariates(self, extras: Extras, places: Places, answered: Bools) -> None:
        """Learn their levels and whiteners from the people who are fitted."""
        levels, whiteners = {}, {FIRST: _NO_TERMS, MOVES: _NO_TERMS}
        for role, table in self._covariates(extras, places).items():
            weights = (_needed(role, answered) * self.row_weights_).ravel()
            levels[role] = own = logit.covariate_levels(table, used := weights > 0)
            design = logit.design_matrix(table[used], own)
            whiteners[role] = logit.whitener(design, weights[used], own)
        self.covariate_levels_, self.transition_levels_ = levels.get(FIRST), levels.get(MOVES)
        self.whiteners_ = whiteners[FIRST], whiteners[MOVES]
        self.design_, self.transition_design_ = self._designs(extras, places, strict=False)

    # Coding rows

    def _places(self, index: pd.Index, extras: Extras) -> Places:
        if self.long_columns_ is None:
            return Places(np.arange(len(index)), index, np.zeros(len(index), np.int64))
        return long_places(extras, self.waves_)

    def _people(self, frame: pd.DataFrame, places: Places, strict: bool) -> Any:
        """Their `Rows`, with weights of 1 and no covariates."""
        if self.codings_ is None:
            return self._patterns(self._answers(frame, places, strict))
        if strict:
            self._refuse_codes(frame)
        stacked, positions = self._stacked(frame, places)
        seen, tables = {c: variables.present(stacked[[c]]) for c in self.families_}, []
        for blocks, rows in zip(
            self._blocks(), positions.reshape(len(self.wave_items_), -1), strict=True
        ):
            data = tuple(block.prepare(stacked, strict)[rows] for block in blocks)
            observed = np.array([seen[c][rows] for block in blocks for c in block.codings]).T
            tables.append(Table(np.ones(len(rows)), np.empty((len(rows), 0)), data, observed))
        return replace(self._blank(len(places.names)), tables=tuple(tables))

    def _answers(self, frame: pd.DataFrame, places: Places, strict: bool) -> Answers:
        shape = len(self.waves_), len(self.categories_), len(places.names)
        require_memory(6 * float(np.prod(shape)), "Laying out the waves", "Check id and wave.")
        answers = np.full(shape, -1, np.int8)
        if self.long_columns_ is not None:
            by_row = items.coded(frame, list(self.categories_.values()), strict)
            answers[places.waves, :, places.codes] = by_row.T
            return answers
        for j, (item, columns) in enumerate(self.item_columns_.items()):
            asked = [wave for wave, name in enumerate(columns) if name is not None]
            own = frame[[columns[wave] for wave in asked]]
            answers[asked, j] = items.coded(own, [self.categories_[item]] * len(asked), strict)
        return answers

    def _stacked(self, frame: pd.DataFrame, places: Places) -> tuple[pd.DataFrame, Ints]:
        """A column for each item, with an empty last row; and waves x people of its rows."""
        shape = len(self.waves_), len(places.names)
        size = 100.0 * shape[0] * shape[1] * len(self.item_columns_)
        require_memory(size, "Laying out the waves", "Check id and wave.")
        if self.long_columns_ is not None:
            positions, stacked = np.full(shape, len(frame)), frame[[*self.item_columns_]]
            positions[places.waves, places.codes] = np.arange(len(frame))
        else:
            positions, columns = np.arange(shape[0] * shape[1]).reshape(shape), {}
            for item, names in self.item_columns_.items():
                asked = {wave: frame[name] for wave, name in enumerate(names) if name is not None}
                parts = [own.set_axis(positions[wave]) for wave, own in asked.items()]
                columns[item] = pd.concat(parts).reindex(positions.ravel())
            levels: Any = [self.waves_, frame.index.to_flat_index()]
            index: pd.Index = pd.MultiIndex.from_product(levels, names=[STACKED_WAVES, None])
            stacked = pd.DataFrame(columns).set_axis(index)
        rows = np.arange(len(stacked) + 1)
        padded = stacked.reset_index(drop=True).reindex(rows)
        if isinstance(stacked.index, pd.RangeIndex) and stacked.index.equals(padded.index[:-1]):
            return padded, positions
        return padded.set_axis(stacked.index[rows.clip(max=len(stacked) - 1)]), positions

    def _covariates(self, extras: Extras, places: Places) -> Extras:
        """Those of the first wave, and of each step in turn, with a row for each person."""
        counts, is_long = {FIRST: 1, MOVES: len(self.waves_) - 1}, self.long_columns_ is not None
        return {
            role: panel_covariates.at_waves(extras[role], own, places, counts[role], is_long)
            for role, own in (self.covariate_columns_ or {}).items()
        }

    def _designs(self, extras: Extras, places: Places, strict: bool) -> tuple[Any, Any]:
        """People x terms and steps x people x terms, whitened. Either may be None."""
        levels, designs = {FIRST: self.covariate_levels_, MOVES: self.transition_levels_}, {}
        for role, table in self._covariates(extras, places).items():
            design = logit.design_matrix(table, levels[role] or {}, strict)
            design = panel_covariates.whitened(design, self.whiteners_[role == MOVES])
            shape = (len(self.waves_) - 1, -1, design.shape[1])
            designs[role] = design if role == FIRST else design.reshape(shape)
        return designs.get(FIRST), designs.get(MOVES)

    def _read_new(
        self,
        X: Any,
        id: Any = None,
        wave: Any = None,
        covariates: Any = None,
        transition_covariates: Any = None,
        group: Any = None,
    ) -> tuple[Any, Places]:
        """The columns that are not given are looked for in X."""
        frame, whole = self._columns_of(X), as_frame(X)
        given = {"id": id, "wave": wave, FIRST: covariates, MOVES: transition_covariates}
        given |= {r: name for r, name in (self.long_columns_ or {}).items() if given[r] is None}
        extras = roles.split_off(whole, group=group, **given)[1]
        for role, columns in (self.covariate_columns_ or {}).items():
            steps = slice(len(self.waves_) - 1)
            names = [*dict.fromkeys(name for own in columns.values() for name in own[steps])]
            if isinstance(given[role], np.ndarray) and extras[role].shape[1] == len(names) == 1:
                extras[role].columns = pd.Index(names)
            table = pd.concat([extras.get(role), extras.get("group"), whole], axis=1)
            extras[role] = table = table.loc[:, ~table.columns.duplicated()]
            if missing := [name for name in names if name not in table]:
                raise InputError(
                    f"The model has the covariate {missing[0]!r}. Give it as a column of the "
                    f"table or in {role}, with gaps where it is unknown."
                )
            self._refuse_codes(table[names])
        places = self._places(frame.index, extras)
        rows = self._people(frame, places, strict=True)
        return with_designs(rows, *self._designs(extras, places, strict=True)), places

    # The model

    def _measurer(self, **settings: Any) -> Measurer:
        shared = {"trials": self.trials, "df": self.df, "random_state": self.random_state}
        return measurer(n_components=self.n_classes, **shared, **settings)

    def training_categories(self) -> list[Any]:
        items = self._measurement().categorical
        return [name for item in items for name in self.item_columns_[item]]

    def _on_rows(self, values: Any) -> Any:
        return values if self.long_columns_ is None else values[self.places_[0]]

    def _measurement(self) -> Measurement:
        return Measurement(self.families_, self.joint_, self.codings_ or {}, self.family_choices_)

    def _blocks(self) -> list[list[Block]]:
        chooser, measurement = self._measurer(), self._measurement()
        return [chooser._blocks_for(measurement, asked) for asked in self.wave_items_]

    def _model(self, rows: Patterns | Panel, n_classes: int) -> Any:
        equal_items, equal = bool(self.equal_items), bool(self.equal_transitions)
        if isinstance(rows, Patterns):
            return ChainModel(rows, n_classes, equal_items, equal)
        if self.transition_levels_ is not None and not rows.moves.size:
            equal = False  # The means over the covariates differ from step to step.
        return BlockChain(
            rows, n_classes, equal_items, equal, blocks=self._blocks(), whiteners=self.whiteners_
        )

    def _blank(self, n: int) -> Any:
        if self.codings_ is None:
            return self._patterns(np.zeros((len(self.waves_), len(self.categories_), n), np.int8))
        table = Table(np.ones(n), np.empty((n, 0)), (), np.empty((n, 0), bool))
        moves = np.empty((len(self.waves_) - 1, n, 0))
        return Panel(table.weights, table.design, moves, (table,) * len(self.wave_items_))

    def _training_rows(self) -> tuple[Any, pd.Index]:
        places = Places(self.places_[0], self.paths_.index, self.places_[1])
        rows = self._people(self.data_, places, strict=False)
        return replace(rows, weights=self.row_weights_), places.names

    def _refittable(self) -> tuple[resampling.Fit, pd.Index]:
        if self.codings_ is None:
            return super()._refittable()
        rows = with_designs(self._training_rows()[0], self.design_, self.transition_design_)
        model = self._model(rows.take(np.flatnonzero(self.row_weights_)), self.n_components_)
        return resampling.Fit(model, self.parameters_, self.loglik_), self._label_index()

    def _plain_model(self) -> Any:
        """The chosen one, without covariates or data."""
        return self._model(self._blank(1), self.n_components_)

    def _sample(self, model: Any, generator: np.random.Generator) -> tuple[pd.DataFrame, Ints]:
        """In the form of the training table. A long one has a row for each person and wave."""
        point, n = self._plain_point(), len(model.rows)
        paths = model.draw_classes(point, model.rows, generator)
        if self.codings_ is None:
            answers = model.answering(point, model.rows, paths, generator).answers
            waves = [items.decoded(each, self.categories_) for each in answers]
        else:
            table = pd.concat(model.sample(point, paths, generator))
            table = table[[*self.families_]].set_axis(np.tile(range(n), len(paths)))
            waves = [table[first : first + n] for first in range(0, len(table), n)]
        if self.long_columns_ is not None:
            names = [self.long_columns_[role] for role in ("wave", "id")]
            return pd.concat(waves, keys=self.waves_, names=names).reset_index(), paths.ravel()
        columns = {
            name: wave[item]
            for item, names in self.item_columns_.items()
            for name, wave in zip(names, waves, strict=True)
        }
        return pd.DataFrame({name: columns[name] for name in self.data_.columns}), paths[0]


def with_designs(rows: Any, first: Floats | None, moves: Floats | None) -> Any:
    """The rows, with the designs that are not None."""
    rows = rows if first is None else rows.with_design(first)
    return rows if moves is None else replace(rows, moves=moves)


def _needed(role: str, answered: Bools) -> Bools:
    """Waves x people: where the likelihood depends on the covariates of ``role``."""
    later = np.logical_or.accumulate(answered[::-1])[::-1]
    return later[:1] if role == FIRST else later[1:]
