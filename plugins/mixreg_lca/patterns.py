"""The distinct rows of a table of answers, packed for the kernels.

Neighbouring items are joined into groups of at most 256 combinations. One byte then names a row's
answers to a whole group, and one look-up in a table replaces a product over its items.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mixreg.arrays import Bools, Floats, Ints
from mixreg.compute import lanes
from mixreg.data.distinct import distinct_rows
from mixreg.mixture.model import Rows

Answers: TypeAlias = NDArray[np.int8]
"""Waves x items x rows. Categories count from 0, and a gap is -1."""


class Packed(NamedTuple):
    """What a kernel reads. Rows of weight 0 pad the last axes to a multiple of `lanes.WIDTH`."""

    cells: NDArray[np.uint8]
    """Waves x groups x rows."""
    layout: Ints
    """For each item: group, first category among all, categories, those and gap, digit value."""
    weights: Floats
    design: Floats
    """Terms x rows; no terms without covariates."""
    n_cells: int
    """The combinations in the largest group."""


@dataclass(frozen=True)
class Patterns(Rows):
    """Rows of answers with their weights and, if there are covariates, their rows x terms."""

    answers: Answers
    sizes: Ints
    """The number of categories of each item."""

    def take(self, rows: Ints | slice, weights: Floats | None = None) -> Self:
        weights = self.weights[rows] if weights is None else weights
        answers = self.answers[..., rows] if isinstance(rows, slice) else self.answers.take(rows, 2)
        return type(self)(weights, self.design[rows], answers, self.sizes)

    @property
    def moves(self) -> Floats:
        """Steps x rows x terms: transitions have no covariates here."""
        return np.empty((len(self.answers) - 1, len(self), 0))

    @property
    def answered(self) -> Bools:
        """Waves x rows."""
        return np.asarray(self.answers.max(axis=1) >= 0)

    @property
    def incomplete(self) -> Bools:
        return np.asarray(self.answers.min(axis=(0, 1)) < 0)

    @property
    def empty(self) -> Bools:
        return np.asarray(self.answers.max(axis=(0, 1)) < 0)

    def distinct(self) -> tuple[Self, Ints]:
        cells = self.packed.cells[:, :, : len(self)]
        firsts, places = distinct_rows(cells.reshape(-1, len(self)).T.copy())
        if self.design.size:
            firsts, places = distinct_rows(np.column_stack([places, self.design]))
        if len(firsts) == len(self):
            return self, places
        return self.take(firsts, np.bincount(places, self.weights).astype(np.float64)), places

    @cached_property
    def tallied(self) -> Self:
        """Distinct rows without their covariates, when more of them are alike."""
        return self.with_design(self.design[:, :0]).distinct()[0] if self.design.size else self

    @cached_property
    def edges(self) -> Ints:
        """Where each item's categories begin among those of all items, and where the last end."""
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @cached_property
    def owners(self) -> Ints:
        """The item of each category."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def indicators(self) -> NDArray[np.bool_]:
        """Waves x categories x rows: whether the row gave that answer."""
        codes = (np.arange(self.edges[-1]) - self.edges[self.owners]).astype(np.int8)
        return np.asarray(self.answers[:, self.owners] == codes[:, None])

    @cached_property
    def packed(self) -> Packed:
        n_waves, _, n = self.answers.shape
        padded = -(-n // lanes.WIDTH) * lanes.WIDTH
        levels = self.sizes + (self.answers.min(axis=(0, 2)) < 0)
        groups, strides = _grouping(levels.tolist(), min(256, max(16, n // 4)))
        gap_digits = self.sizes.astype(np.uint8)[:, None]
        digits = np.minimum(self.answers.view(np.uint8), gap_digits)
        digits *= np.array(strides, np.uint8)[:, None]
        cells = np.zeros((n_waves, groups[-1] + 1, padded), np.uint8)
        for item, group in enumerate(groups):
            cells[:, group, :n] += digits[:, item]
        weights, design = np.zeros(padded), np.zeros((self.design.shape[1], padded))
        weights[:n], design[:, :n] = self.weights, self.design.T
        layout = np.column_stack([groups, self.edges[:-1], self.sizes, levels, strides])
        return Packed(cells, layout, weights, design, int((levels * strides).max()))


def _grouping(levels: list[int], most_cells: int) -> tuple[list[int], list[int]]:
    """Each item's group, and the value of its digit there."""
    groups, strides, group, stride = [], [], -1, most_cells + 1
    for n_levels in levels:
        if stride * n_levels > most_cells:
            group, stride = group + 1, 1
        groups.append(group)
        strides.append(stride)
        stride *= n_levels
    return groups, strides
