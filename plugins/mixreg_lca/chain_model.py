"""The fast latent transition model: categorical items, without covariates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg_lca.markov import Markov
from mixreg_lca.model import PackedModel
from mixreg_lca.steps import chain_step


@dataclass(frozen=True)
class ChainModel(Markov, PackedModel):
    """`Markov`, with the compiled E-step and climb."""

    step = chain_step

    @cached_property
    def shape(self) -> Ints:
        n_sets = 1 if self.equal_items else self.n_waves
        return np.array([self.n_classes, n_sets, self.n_matrices])

    @property
    def n_distributions(self) -> int:
        return 1 + self.n_matrices * self.n_classes

    @property
    def n_outputs(self) -> int:
        return 2 * self.n_waves * self.n_classes

    @cached_property
    def item_places(self) -> list[list[Ints]]:
        shape = self.shape[1], self.n_classes, self.rows.edges[-1]
        return [[at] for at in np.arange(np.prod(shape)).reshape(shape)]

    @cached_property
    def informed(self) -> list[dict[Any, Ints]]:
        pairs = zip(self.item_places, self.rows.indicators().any(axis=2), strict=True)
        return [{j: at[:, j] for j in np.flatnonzero(given)} for (at,), given in pairs]

    def reported(self, point: Floats) -> Floats:
        """NaN for a wave's own probabilities of an item that it did not ask."""
        if not self.equal_items:
            unasked = (self.rows.answers.max(axis=2) < 0)[:, None, self.rows.owners]
            np.copyto(self.profiles(point := point.copy()), np.nan, where=unasked)
        return point
