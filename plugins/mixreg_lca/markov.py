"""What follows from a Markov chain over the classes, whatever the items are."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.mixture.layout import LEAST
from mixreg.mixture.model import Coded, Model
from mixreg_lca.steps import TINY


@dataclass(frozen=True)
class Markov(Model[Coded]):
    """Its outputs are each wave's posteriors, and then each wave's filtered probabilities: those
    given the answers so far."""

    equal_items: bool = True
    equal_transitions: bool = False

    @property
    @abstractmethod
    def n_waves(self) -> int:
        """How many waves the rows have."""

    @abstractmethod
    def priors(self, point: Floats, rows: Coded) -> tuple[Floats, Floats]:
        """Classes x rows at the first wave, and steps x from x to x rows. If the rows are alike,
        the last axis has length 1."""

    @abstractmethod
    def chain(self, point: Floats) -> tuple[Floats, Floats]:
        """The initial shares and the steps x from x to, of all the rows together."""

    @property
    def n_matrices(self) -> int:
        return 1 if self.equal_transitions else self.n_waves - 1

    def posteriors(self, outputs: Floats) -> Floats:
        return outputs[: self.n_waves * self.n_classes].reshape(self.n_waves, self.n_classes, -1)

    def split_chain(self, values: Floats) -> tuple[Floats, Floats]:
        """The end of a point without covariates, or of its errors, in the form of `chain`."""
        k = self.n_classes
        shares, matrices = np.split(values[-k - self.n_matrices * k * k :], [k])
        return shares, np.broadcast_to(matrices.reshape(-1, k, k), (self.n_waves - 1, k, k))

    def prevalences(self, point: Floats) -> Floats:
        """Waves x classes of shares."""
        shares, matrices = self.chain(point)
        waves = [shares]
        for matrix in matrices:
            waves.append(waves[-1] @ matrix)
        return np.array(waves)

    def origins(self, matrices: Floats, outputs: Floats, wave: int) -> Floats:
        """From x to x rows: each class's chance at ``wave``, given the next and the answers."""
        filtered = outputs[(self.n_waves + wave) * self.n_classes :][: self.n_classes]
        joint = filtered[:, None] * np.maximum(matrices[wave], LEAST)
        return np.asarray(joint / joint.sum(axis=0))

    def likeliest_paths(self, point: Floats, outputs: Floats) -> tuple[Ints, Floats]:
        """Rows x waves of classes by Viterbi's algorithm, run backwards, and each path's chance."""
        best, next_classes = np.log(self.posteriors(outputs)[-1] + TINY), []
        matrices = self.priors(point, self.rows)[1]
        for wave in reversed(range(self.n_waves - 1)):
            candidates = np.log(self.origins(matrices, outputs, wave) + TINY) + best
            best = candidates.max(axis=1)
            next_classes.append(candidates.argmax(axis=1))
        path = [best.argmax(axis=0)]
        for choices in reversed(next_classes):
            path.append(choices[path[-1], np.arange(best.shape[1])])
        return np.column_stack(path), np.exp(best.max(axis=0))

    def sticky_matrices(self, generator: np.random.Generator, count: int) -> Floats:
        """Starts x from x to, with a random tendency to stay."""
        staying = generator.random((count, 1, 1))
        return staying * np.eye(self.n_classes) + (1 - staying) * (1 / self.n_classes)

    def orders(self, point: Floats) -> list[Ints]:
        """Each wave's classes, with the largest at the first wave first. Free classes are
        numbered as the nearest of the wave before."""
        orders = [np.argsort(-self.chain(point)[0], kind="stable")] * self.n_waves
        if not (self.equal_items or self.equal_transitions):
            from scipy.optimize import linear_sum_assignment

            for wave in range(1, self.n_waves):
                before, now = self.comparable(point, wave)
                gaps = before[orders[wave - 1], None] - now
                orders[wave] = linear_sum_assignment((gaps**2).sum(axis=2))[1]
        return orders

    @abstractmethod
    def comparable(self, point: Floats, wave: int) -> tuple[Floats, Floats]:
        """Classes x the item parameters that ``wave`` and the one before both have: theirs at the
        one before, and at ``wave``."""
