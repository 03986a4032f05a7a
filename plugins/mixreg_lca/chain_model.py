"""The latent transition model. Initial shares and transition matrices follow the items."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mixreg.arrays import Bools, Floats, Ints
from mixreg.mixture.model import draw
from mixreg_lca.markov import Markov
from mixreg_lca.model import PackedModel
from mixreg_lca.patterns import Patterns
from mixreg_lca.steps import chain_step


@dataclass(frozen=True)
class ChainModel(Markov[Patterns], PackedModel):
    """The class follows a Markov chain over the waves, and items are independent given it."""

    step = chain_step

    @property
    def n_waves(self) -> int:
        return len(self.rows.answers)

    @cached_property
    def shape(self) -> Ints:
        n_sets = 1 if self.equal_items else self.n_waves
        return np.array([self.n_classes, n_sets, self.n_matrices])

    @property
    def n_distributions(self) -> int:
        return 1 + int(self.shape[2]) * self.n_classes

    @property
    def n_outputs(self) -> int:
        return 2 * self.n_waves * self.n_classes

    @cached_property
    def given(self) -> Bools:
        """Waves x categories: whether anyone gave that answer."""
        return np.asarray(self.rows.indicators().any(axis=2))

    @property
    def n_parameters(self) -> int:
        """Where each wave has its own probabilities, an answer that nobody gave has none."""
        if self.equal_items:
            return super().n_parameters
        in_use = np.add.reduceat(self.given, self.rows.edges[:-1], axis=1, dtype=np.int64)
        for_items = self.n_classes * int(np.maximum(in_use - 1, 0).sum())
        return for_items + self.n_distributions * (self.n_classes - 1)

    def structural_start(self, generator: np.random.Generator, count: int) -> Floats:
        """Equal shares, and a random tendency to stay."""
        even = np.full(self.n_classes, 1 / self.n_classes)
        matrices = np.tile(
            self.sticky_matrices(generator, count).reshape(count, -1), self.n_matrices
        )
        return np.hstack([np.tile(even, (count, 1)), matrices])

    def chain(self, point: Floats) -> tuple[Floats, Floats]:
        return self.split_chain(point)

    def reported(self, point: Floats) -> Floats:
        """NaN for a wave's own probabilities of an item that it did not ask."""
        if not self.equal_items:
            unasked = (self.rows.answers.max(axis=2) < 0)[:, None, self.rows.owners]
            np.copyto(self.profiles(point := point.copy()), np.nan, where=unasked)
        return point

    def priors(self, point: Floats, rows: Patterns) -> tuple[Floats, Floats]:
        shares, matrices = self.chain(point)
        return shares[..., None], matrices[..., None]

    def draw_classes(self, point: Floats, rows: Patterns, generator: np.random.Generator) -> Ints:
        shares, matrices = self.chain(point)
        waves = [draw(shares[None], np.zeros(len(rows), np.int64), generator)]
        for matrix in matrices:
            waves.append(draw(matrix, waves[-1], generator))
        return np.array(waves)

    def structural_scores(self, point: Floats, rows: Patterns, outputs: Floats) -> Floats:
        (shares, matrices), posteriors = self.chain(point), self.posteriors(outputs)
        moves = np.zeros((self.shape[2], self.n_classes, self.n_classes, len(rows)))
        for wave, matrix in enumerate(matrices):
            own = moves[min(wave, len(moves) - 1)]
            own += self.origins(matrices[..., None], outputs, wave) * posteriors[wave + 1]
            own -= posteriors[wave, :, None] * matrix[:, :, None]
        initial = posteriors[0, 1:] - shares[1:, None]
        return np.vstack([initial, moves[:, :, 1:].reshape(-1, len(rows))])

    def grown(self, point: Floats, k: int) -> Floats:
        (shares, matrices), copies = self.chain(point), [*range(self.n_classes), k]
        halves = np.where(np.equal(copies, k), 0.5, 1)
        matrices = matrices[: self.shape[2], copies][:, :, copies] * halves
        parts = self.profiles(point)[:, copies], shares[copies] * halves, matrices
        return np.concatenate(parts, axis=None)

    def in_order(self, point: Floats) -> Floats:
        (shares, matrices), profiles = self.chain(point), self.profiles(point)
        orders = self.orders(point)
        parts = [profile[order] for profile, order in zip(profiles, orders, strict=False)]
        parts.append(shares[orders[0]])
        parts += [matrices[t][np.ix_(orders[t], orders[t + 1])] for t in range(self.shape[2])]
        return np.concatenate([part.ravel() for part in parts])

    def comparable(self, point: Floats, wave: int) -> tuple[Floats, Floats]:
        profiles, both = self.profiles(point), self.given[wave - 1] & self.given[wave]
        return profiles[wave - 1][:, both], profiles[wave][:, both]
