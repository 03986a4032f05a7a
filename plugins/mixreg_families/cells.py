"""Categorical columns that depend on each other within a class."""

import math
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from mixreg import InputError
from mixreg.arrays import Bools, Floats, Ints
from mixreg.data import variables
from mixreg.mixture.layout import LEAST
from mixreg.mixture.model import draw
from mixreg.mixture.product import Block
from mixreg.words import listed
from mixreg_families.blocks import Categorical

MOST_CELLS = 128


class JointCategorical(Block):
    """Each column has probabilities for every combination of answers to the columns before it.

    A *cell* is a combination of answers to all. ``data`` is rows x the cells that agree with the
    row's answers, and a row with no answer has none.
    """

    def __init__(self, codings: dict[Any, Any]) -> None:
        super().__init__(codings)
        self.shape = [*map(len, codings.values())]
        if (size := math.prod(self.shape)) > MOST_CELLS:
            raise InputError(
                f"{listed([*codings])} have {size:,} combinations of answers, and a joint block "
                f"takes {MOST_CELLS}. Merge some answers, or free fewer columns together."
            )
        runs, conditions = {}, [[f"{c} = {each}" for each in own] for c, own in codings.items()]
        for j, (name, answers) in enumerate(codings.items()):
            for given in product(*conditions[:j]):
                runs[name, f" | {', '.join(given)}" if given else ""] = answers
        self.plain = Categorical(runs)
        self.names = [(c, f"P({each}{given})") for (c, given), own in runs.items() for each in own]
        self.sets = self.plain.sets
        self.factors = np.hstack([np.eye(n).repeat(size // n, 0) for n in np.cumprod(self.shape)])
        """Cells x parameters: 1 for those whose product is the cell's probability."""

    def prepare(self, frame: pd.DataFrame, strict: bool) -> Bools:
        codes = [variables.category_codes(frame[c], own, strict) for c, own in self.codings.items()]
        cells = np.indices(self.shape).reshape(len(codes), -1)
        agree = (
            (own[:, None] == cell) | (own[:, None] < 0)
            for own, cell in zip(codes, cells, strict=True)
        )
        return np.asarray(reduce(np.logical_and, agree) & (np.max(codes, axis=0) >= 0)[:, None])

    def add_log_density(self, params: Floats, data: Bools, out: Floats) -> None:
        out += np.log(self._totals(params, data))

    def accumulate(self, params: Floats, data: Bools, z: Floats) -> Floats:
        return self._counts(params, data, z) @ self.factors

    def m_step(self, stats: Floats, previous: Floats) -> Floats:
        return self.plain.m_step(stats, previous)

    def scores(self, params: Floats, data: Bools) -> Floats:
        of_cells = self.plain.scores(params, self.factors) * self._chances(params)[:, None]
        return np.asarray(of_cells @ data.T / self._totals(params, data)[:, None])

    def curvature(self, params: Floats, data: Bools, z: Floats) -> Floats:
        """That of complete cells, less the variance that gaps give the scores."""
        counts, own = self._counts(params, data, z), self.scores(params, data)
        of_cells = self.plain.scores(params, self.factors)
        lost = of_cells * counts[:, None] @ of_cells.mT - own * z[:, None] @ own.mT
        return np.asarray(self.plain.curvature(params, self.factors, counts) - lost)

    def sample(
        self, params: Floats, classes: Ints, generator: np.random.Generator
    ) -> dict[Any, Any]:
        codes = np.unravel_index(draw(self._chances(params), classes, generator), self.shape)
        pairs = zip(self.codings.items(), codes, strict=True)
        return {name: pd.Index(answers)[own] for (name, answers), own in pairs}

    def _chances(self, params: Floats) -> Floats:
        """Classes x cells. They are equal at a start, when the parameters are zero."""
        return np.maximum(np.exp(self.plain.coefficients(params) @ self.factors.T), LEAST)

    def _totals(self, params: Floats, data: Bools) -> Floats:
        """Classes x rows: the probability of the row's answers."""
        return np.asarray(self._chances(params) @ data.T + ~data.any(axis=1))

    def _counts(self, params: Floats, data: Bools, z: Floats) -> Floats:
        """Classes x cells of expected rows."""
        return np.asarray(self._chances(params) * (z / self._totals(params, data) @ data))
