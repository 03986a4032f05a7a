"""Latent classes in which some items depend on each other."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from mixreg.arrays import Floats, Ints
from mixreg.errors import InputError
from mixreg.mixture.errors.information import ClassUncertainty
from mixreg.mixture.model import Model
from mixreg.settings import one_or_several
from mixreg_lca.class_model import PackedClasses
from mixreg_lca.patterns import Patterns
from mixreg_lca.steps import TINY

Sets = tuple[tuple[int, ...], ...]
_MOST_CODES = 128


def item_sets(dependent: Any, categories: dict[Any, list[Any]]) -> Sets:
    """The places of the items in each set that ``dependent`` names, and then of each other item."""
    names, entries = list(categories), one_or_several("dependent", dependent)
    if all(not isinstance(entry, list) and entry in names for entry in entries):
        entries = [entries]
    sets = [entry.split("+") if isinstance(entry, str) else entry for entry in entries]
    listed = [name for each in sets for name in one_or_several("dependent", each)]
    if unknown := [name for name in listed if name not in names]:
        raise InputError(f"dependent names {unknown[0]!r}, which is not an item that varies.")
    if len(set(listed)) < len(listed) or min(map(len, sets)) < 2:
        raise InputError(
            "Each set in dependent needs two or more items, and an item can be in one set. Join "
            "pairs that share an item, as in [('a', 'b', 'c')]."
        )
    for each in sets:
        if math.prod(len(categories[name]) + 1 for name in each) > _MOST_CODES:
            raise InputError(
                f"With gaps, {', '.join(map(repr, each))} have over {_MOST_CODES} combinations of "
                "answers. Merge some answers, or free fewer items together."
            )
    sets += [[name] for name in names if name not in listed]
    return tuple(tuple(map(names.index, each)) for each in sets)


@dataclass(frozen=True)
class JointClasses(PackedClasses):
    """Each set of items has a probability for every *cell*, or combination of answers.

    The kernel sees a set as one item. Its *codes* also include answers with gaps, whose
    probability is the sum over the cells that agree with them.
    """

    sets: Sets

    gains_from_threads = False
    new_runs, advance = Model.new_runs, Model.advance
    uncertainty_type = ClassUncertainty

    @cached_property
    def variables(self) -> Patterns:
        return replace(self._coded.rows, sizes=np.array([each.shape[1] for each in self._agree]))

    @property
    def cost(self) -> int:
        return 50_000 + self._coded.cost

    def margins(self, point: Floats) -> Floats:
        """The probability of each item's answers, flat as if no items were joined."""
        cells = np.split(self.profiles(point)[0], self.variables.edges[1:-1], axis=1)
        found = {}
        for own, table in zip(self.sets, cells, strict=True):
            cube = table.reshape(-1, *self.rows.sizes[[*own]])
            for axis, item in enumerate(own, 1):
                found[item] = cube.sum(axis=tuple({*range(1, cube.ndim)} - {axis}))
        return np.hstack([found[item] for item in sorted(found)]).ravel()

    def e_step(self, point: Floats) -> tuple[float, Floats]:
        widened, size = self._widened(point), self._coded.n_item_entries
        loglik, counts = self._coded.e_step(widened)
        ratios = (counts[:size] / (widened[:size] + TINY)).reshape(self.n_classes, -1)
        return loglik, np.append(self.profiles(point)[0] * (ratios @ self._spread), counts[size:])

    def evaluate(self, point: Floats) -> tuple[float, Floats, Floats]:
        return self._coded.evaluate(self._widened(point))

    def deviations(self, profiles: Floats, rows: Patterns) -> Iterator[Floats]:
        """Of each cell's probability given the row's answers."""
        chances, parts = np.split(profiles[0], self.variables.edges[1:-1], axis=1), []
        for own, agree, codes in zip(chances, self._agree, self._codes(rows), strict=True):
            possible = own[:, :, None] * agree[codes].T
            given = possible / (possible.sum(axis=1, keepdims=True) + TINY)
            parts.append((given - own[:, :, None])[:, 1:] * (codes >= 0))
        yield np.concatenate(parts, axis=1)

    def answering(
        self, point: Floats, rows: Patterns, classes: Ints, generator: np.random.Generator
    ) -> Patterns:
        blank = np.zeros((1, len(self.sets), len(rows)), np.int8)
        joined = replace(rows, answers=blank, sizes=self.variables.sizes)
        cells = PackedClasses(joined, self.n_classes).answering(point, joined, classes, generator)
        answers = np.empty_like(rows.answers)
        for own, drawn in zip(self.sets, cells.answers[0], strict=True):
            answers[0, [*own]] = np.unravel_index(drawn, rows.sizes[[*own]].tolist())
        return replace(rows, answers=np.where(rows.answers < 0, rows.answers, answers))

    @cached_property
    def _agree(self) -> list[Floats]:
        """For each set, codes x cells. A gap is an item's last digit, and all gaps have no code."""
        each = [np.vstack([np.eye(size), np.ones(size)]) for size in self.rows.sizes]
        return [reduce(np.kron, [each[item] for item in own])[:-1] for own in self.sets]

    @cached_property
    def _spread(self) -> Floats:
        return np.asarray(block_diag(*self._agree))

    @cached_property
    def _coded(self) -> PackedClasses:
        sizes = np.array([*map(len, self._agree)])
        rows = replace(self.rows, answers=self._codes(self.rows)[None], sizes=sizes)
        return PackedClasses(rows, self.n_classes)

    def _codes(self, rows: Patterns) -> Any:
        """Sets x rows."""
        codes = np.empty((len(self.sets), len(rows)), np.int8)
        for own, out in zip(map(list, self.sets), codes, strict=True):
            digits, levels = rows.answers[0, own], (rows.sizes[own] + 1).tolist()
            found = np.ravel_multi_index(tuple(digits), levels, mode="wrap")
            out[:] = np.where(digits.max(axis=0) < 0, -1, found)
        return codes

    def _widened(self, point: Floats) -> Floats:
        return np.append(self.profiles(point)[0] @ self._spread.T, point[self.n_item_entries :])
