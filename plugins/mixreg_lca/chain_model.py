"""The latent transition model. Initial shares and transition matrices follow the items."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mixreg.arrays import Bools, Floats, Ints
from mixreg.mixture.model import draw
from mixreg_lca.model import PackedModel
from mixreg_lca.patterns import Patterns
from mixreg_lca.steps import LEAST_TRANSITION, TINY, chain_step


@dataclass(frozen=True)
class ChainModel(PackedModel):
    """The class follows a Markov chain over the waves, and items are independent given it."""

    equal_items: bool = True
    equal_transitions: bool = False

    step = chain_step

    @property
    def n_waves(self) -> int:
        return len(self.rows.answers)

    @cached_property
    def shape(self) -> Ints:
        n_sets = 1 if self.equal_items else self.n_waves
        return np.array([self.n_classes, n_sets, 1 if self.equal_transitions else self.n_waves - 1])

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
        staying = generator.random((count, 1, 1))
        matrix = staying * np.eye(self.n_classes) + (1 - staying) * even
        matrices = np.tile(matrix.reshape(count, -1), self.shape[2])
        return np.hstack([np.tile(even, (count, 1)), matrices])

    def chain(self, point: Floats) -> tuple[Floats, Floats]:
        """The initial shares, and (waves − 1) x from x to."""
        shares, matrices = np.split(point[self.n_item_entries :], [self.n_classes])
        square = self.n_classes, self.n_classes
        return shares, np.broadcast_to(matrices.reshape(-1, *square), (self.n_waves - 1, *square))

    def reported(self, point: Floats) -> Floats:
        """NaN for a wave's own probabilities of an item that it did not ask."""
        if not self.equal_items:
            unasked = (self.rows.answers.max(axis=2) < 0)[:, None, self.rows.owners]
            np.copyto(self.profiles(point := point.copy()), np.nan, where=unasked)
        return point

    def prevalences(self, point: Floats) -> Floats:
        """Waves x classes of shares."""
        shares, matrices = self.chain(point)
        waves = [shares]
        for matrix in matrices:
            waves.append(waves[-1] @ matrix)
        return np.array(waves)

    def draw_classes(self, point: Floats, rows: Patterns, generator: np.random.Generator) -> Ints:
        shares, matrices = self.chain(point)
        waves = [draw(shares[None], np.zeros(len(rows), np.int64), generator)]
        for matrix in matrices:
            waves.append(draw(matrix, waves[-1], generator))
        return np.array(waves)

    def origins(self, point: Floats, outputs: Floats, wave: int) -> Floats:
        """From x to x rows: each class's chance at ``wave``, given the next and the answers."""
        filtered = outputs[(self.n_waves + wave) * self.n_classes :][: self.n_classes]
        matrix = np.maximum(self.chain(point)[1][wave], LEAST_TRANSITION)
        joint = filtered[:, None] * matrix[:, :, None]
        return np.asarray(joint / joint.sum(axis=0))

    def likeliest_paths(self, point: Floats, outputs: Floats) -> tuple[Ints, Floats]:
        """Rows x waves of classes by Viterbi's algorithm, run backwards, and each path's chance."""
        best, next_classes = np.log(self.posteriors(outputs)[-1] + TINY), []
        for wave in reversed(range(self.n_waves - 1)):
            candidates = np.log(self.origins(point, outputs, wave) + TINY) + best
            best = candidates.max(axis=1)
            next_classes.append(candidates.argmax(axis=1))
        path = [best.argmax(axis=0)]
        for choices in reversed(next_classes):
            path.append(choices[path[-1], np.arange(best.shape[1])])
        return np.column_stack(path), np.exp(best.max(axis=0))

    def structural_scores(self, point: Floats, rows: Patterns, outputs: Floats) -> Floats:
        (shares, matrices), posteriors = self.chain(point), self.posteriors(outputs)
        moves = np.zeros((self.shape[2], self.n_classes, self.n_classes, len(rows)))
        for wave, matrix in enumerate(matrices):
            own = moves[min(wave, len(moves) - 1)]
            own += self.origins(point, outputs, wave) * posteriors[wave + 1]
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
        """Largest at the first wave first. Free classes are numbered as the last wave's nearest."""
        (shares, matrices), profiles = self.chain(point), self.profiles(point)
        orders = [np.argsort(-shares, kind="stable")] * self.n_waves
        if not (self.equal_items or self.equal_transitions):
            from scipy.optimize import linear_sum_assignment

            for wave in range(1, self.n_waves):
                both = self.given[wave - 1] & self.given[wave]
                gaps = profiles[wave - 1, orders[wave - 1], None] - profiles[wave]
                orders[wave] = linear_sum_assignment((gaps[:, :, both] ** 2).sum(axis=2))[1]
        parts = [profile[order] for profile, order in zip(profiles, orders, strict=False)]
        parts.append(shares[orders[0]])
        parts += [matrices[t][np.ix_(orders[t], orders[t + 1])] for t in range(self.shape[2])]
        return np.concatenate([part.ravel() for part in parts])
