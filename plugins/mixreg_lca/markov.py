"""A Markov chain over the classes, whatever the items are.

A point holds the item parameters of each set of waves; then those of the first class; then those
of each transition matrix's rows. The last two are classes x terms of coefficients if they have
covariates, and otherwise probabilities.
"""

from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import special

from mixreg.arrays import Floats, Ints
from mixreg.mixture.layout import LEAST
from mixreg.mixture.membership import Logit, Membership, Shares
from mixreg.mixture.model import Model, draw
from mixreg_lca.steps import TINY


@dataclass(frozen=True)
class Markov(Model[Any]):
    """Its rows have the ``design`` of the first class, and steps x rows x terms of ``moves``. Both
    are whitened, so their first term is 1, or 0 where the covariates are unknown.

    Its outputs are each wave's posteriors, and then each wave's filtered probabilities: those
    given the answers so far.
    """

    equal_items: bool = True
    equal_transitions: bool = False
    usual: tuple[Floats, Floats] | None = field(default=None, kw_only=True)
    """The `chain` that stands in where covariates are unknown."""
    wave: int = field(default=0, kw_only=True)
    """That of the `memberships`."""

    @property
    @abstractmethod
    def item_places(self) -> list[list[Ints]]:
        """For each set of waves, where each part's classes x parameters are in a point."""

    @property
    @abstractmethod
    def informed(self) -> list[dict[Any, Ints]]:
        """For each set, the places of each parameter by name, but for answers that nobody gave."""

    @property
    def n_waves(self) -> int:
        return len(self.rows.moves) + 1

    @property
    def n_terms(self) -> tuple[int, int]:
        return self.rows.design.shape[1], self.rows.moves.shape[2]

    @property
    def n_matrices(self) -> int:
        return 1 if self.equal_transitions else self.n_waves - 1

    @cached_property
    def n_item_entries(self) -> int:
        return int(self.item_places[-1][-1].max()) + 1

    @property
    def n_parameters(self) -> int:
        """Where each wave has its own probabilities, an answer that nobody gave has none."""
        if self.equal_items:
            return self.layout.n_free
        sets, absent = self.layout.sets[: self.n_item_entries], np.ones(self.n_item_entries, bool)
        absent[[at for own in self.informed for at in own.values()]] = False
        return self.layout.n_free - int(absent.sum()) + len({*sets} - {*sets[~absent]})

    @cached_property
    def places(self) -> tuple[Ints, Ints]:
        """Those of the classes x terms at the first wave, and of matrices x from x to x terms."""
        k, (own, others) = self.n_classes, np.maximum(self.n_terms, 1)
        every = self.n_item_entries + np.arange(k * own + self.n_matrices * k * k * others)
        return every[: k * own].reshape(k, own), every[k * own :].reshape(-1, k, k, others)

    def posteriors(self, outputs: Floats) -> Floats:
        return outputs[: self.n_waves * self.n_classes].reshape(self.n_waves, self.n_classes, -1)

    def memberships(self, outputs: Floats) -> Floats:
        return np.asarray(self.posteriors(outputs)[self.wave])

    def priors(self, point: Floats, rows: Any) -> tuple[Floats, Floats]:
        """Classes x rows at the first wave, and steps x from x to x rows. If the rows are alike,
        the last axis has length 1."""
        first, matrices = (point[at] for at in self.places)
        if self.n_terms[0]:
            first = special.softmax(first @ rows.design.T, axis=0)
            if self.usual is not None:
                first = np.where(rows.design[:, 0] == 0, self.usual[0][:, None], first)
        if self.n_terms[1]:
            matrices = special.softmax(matrices @ rows.moves.swapaxes(1, 2)[:, None], axis=2)
            if self.usual is not None:
                unknown = rows.moves[:, None, None, :, 0] == 0
                matrices = np.where(unknown, self.usual[1][..., None], matrices)
        return first, np.broadcast_to(matrices, (len(rows.moves), *matrices.shape[1:]))

    def chain(self, point: Floats) -> tuple[Floats, Floats]:
        """The initial shares and the steps x from x to, of all the rows together.

        With covariates, a row of a matrix is the mean of the people's, each weighted by the
        chance of being in that class. So the matrices lead from each wave's shares to the next.
        """
        chances, matrices = self.priors(point, self.rows)
        shares = chances @ self.weights / self.weights.sum() if self.n_terms[0] else chances[:, 0]
        if not self.n_terms[1]:
            return shares, matrices[..., 0]
        means = []
        for own, known in zip(matrices, self.rows.moves[:, :, 0] != 0, strict=True):
            members = (chances + LEAST) * (self.weights * known)
            means.append(np.einsum("ji,jki->jk", members, own) / members.sum(axis=1)[:, None])
            chances = (chances[:, None] * np.where(known, own, means[-1][..., None])).sum(axis=0)
        return shares, np.array(means)

    def prevalences(self, point: Floats) -> Floats:
        """Waves x classes of shares."""
        shares, matrices = self.chain(point)
        waves = [shares]
        for matrix in matrices:
            waves.append(waves[-1] @ matrix)
        return np.array(waves)

    def coefficients(self, point: Floats) -> tuple[Floats, Floats]:
        """Log-odds x whitened terms: against the first class, and against staying."""
        first, rows = (point[at] for at in self.places)
        against = rows - np.einsum("mjjs->mjs", rows)[:, :, None]
        moving = against[:, ~np.eye(self.n_classes, dtype=bool)].reshape(-1, rows.shape[3])
        return (first[1:] - first[0])[:, : self.n_terms[0]], moving[:, : self.n_terms[1]]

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

    def draw_classes(self, point: Floats, rows: Any, generator: np.random.Generator) -> Ints:
        """Waves x people."""
        (first, matrices), people = self.priors(point, rows), np.arange(len(rows))
        waves = [draw(first.T, people % first.shape[1], generator)]
        for own in matrices:
            waves.append(draw(own[waves[-1], :, people % own.shape[2]], people, generator))
        return np.array(waves, np.int64)

    def structural_scores(self, point: Floats, rows: Any, outputs: Floats) -> Floats:
        """The part of `scores` that follows the items."""
        matrices, later = self.priors(point, rows)[1], self.posteriors(outputs)[1:]
        moves = np.array([self.origins(matrices, outputs, t) * z for t, z in enumerate(later)])
        scores = []
        for (at, membership, reference), (design, z) in zip(
            self._distributions, self._members(rows, outputs, moves), strict=True
        ):
            expected = z.sum(axis=0) * np.exp(membership.log_priors(point[at], design))
            own = np.delete(z - expected, reference, axis=0)
            own = own[:, None] * design.T if design.shape[1] else own
            scores.append(own.reshape(-1, z.shape[1] // len(rows), len(rows)).sum(axis=1))
        return np.vstack(scores)

    def structural_start(self, generator: np.random.Generator, count: int) -> Floats:
        """Equal shares, and a random tendency to stay."""
        k, staying = self.n_classes, generator.random((count, 1, 1))
        matrices = (staying * np.eye(k) + (1 - staying) * (1 / k)).reshape(count, -1)
        return self._for_all(np.full((count, k), 1 / k), np.tile(matrices, self.n_matrices))

    def with_terms(self, plain: Floats) -> Floats:
        """The point that gives everyone the chain of a point without covariates."""
        items, *chain = np.split(plain, self.n_item_entries + np.array([0, self.n_classes]))
        return np.append(items, self._for_all(*chain))

    def in_order(self, point: Floats) -> Floats:
        """Free classes are numbered as the nearest of the wave before."""
        orders = [np.argsort(-self.chain(point)[0], kind="stable")] * self.n_waves
        if not (self.equal_items or self.equal_transitions):
            from scipy.optimize import linear_sum_assignment

            values = np.where(self.layout.sets >= 0, point, self.layout.to_roots(point))
            for wave, (before, now) in enumerate(pairwise(self.informed)):
                gaps = np.zeros((self.n_classes, self.n_classes))
                for name in (name for name in before if name in now):
                    gaps += np.subtract.outer(values[before[name]], values[now[name]]) ** 2
                orders[wave + 1] = linear_sum_assignment(gaps[orders[wave]])[1]
        return np.concatenate(self._arranged(point, orders), None)

    def grown(self, point: Floats, k: int) -> Floats:
        parts = self._arranged(point, [np.array([*range(self.n_classes), k])] * self.n_waves)
        for own, n_terms in zip(parts[-2:], self.n_terms, strict=True):
            halves = own[..., [k, -1], 0]
            own[..., [k, -1], 0] = halves - np.log(2) if n_terms else halves / 2
        return np.concatenate(parts, None)

    def _for_all(self, shares: Floats, matrices: Floats) -> Floats:
        """The end of a point that gives everyone these probabilities, or a row for each point."""
        parts = [
            np.kron(np.log(chances + LEAST), np.eye(n_terms)[0]) if n_terms else chances
            for chances, n_terms in zip((shares, matrices), self.n_terms, strict=True)
        ]
        return np.hstack(parts)

    @cached_property
    def _distributions(self) -> list[tuple[Ints, Membership, int]]:
        """That of the first class, and each row of each matrix: its places and its reference."""
        first, moving = (
            Logit(np.abs(design).max(axis=0)) if design.shape[1] else Shares()
            for design in (self.rows.design, np.concatenate(self.rows.moves))
        )
        return [(self.places[0], first, 0)] + [
            (at, moving, j if self.n_terms[1] else 0)
            for matrix in self.places[1]
            for j, at in enumerate(matrix)
        ]

    def _members(self, rows: Any, outputs: Floats, moves: Floats) -> list[tuple[Floats, Floats]]:
        """For each of `_distributions`, its design and its classes x rows of posteriors. The steps
        that share a matrix come in turn."""
        k, found = self.n_classes, [(rows.design, outputs[: self.n_classes])]
        for steps in [slice(None)] if self.equal_transitions else np.arange(len(moves))[:, None]:
            design, z = np.concatenate(rows.moves[steps]), moves[steps].transpose(1, 2, 0, 3)
            found += [(design, own) for own in z.reshape(k, k, -1)]
        return found

    def _arranged(self, point: Floats, orders: list[Ints]) -> list[Floats]:
        """The parts of a point that has the classes ``orders`` at each wave."""
        tables = zip(self.item_places, orders, strict=False)
        items = [point[at[order]] for places, order in tables for at in places]
        rows = [at[np.ix_(orders[t], orders[t + 1])] for t, at in enumerate(self.places[1])]
        return [*items, point[self.places[0][orders[0]]], point[np.array(rows)]]
