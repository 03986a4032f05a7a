"""The general latent transition model: items of any family, and covariates.

A point holds the item parameters of each set of waves, as in `Product`; then those of the first
class; then those of each transition matrix's rows. The last two are classes x terms of
coefficients if they have covariates, and otherwise probabilities.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from mixreg.arrays import Bools, Floats, Ints
from mixreg.limits import require_memory
from mixreg.mixture.layout import LEAST, REAL, Layout
from mixreg.mixture.membership import Logit, Membership, Shares
from mixreg.mixture.model import Rows, draw
from mixreg.mixture.product import STRIP, Block, Product, Table
from mixreg_lca.markov import Markov


@dataclass(frozen=True)
class Panel(Rows):
    """People. ``design`` is that of the first class. Where covariates are unknown, a row of either
    design is all 0."""

    moves: Floats
    """Steps x people x terms: the design of the transitions."""
    tables: tuple[Table, ...]
    """One table of all waves in turn, or one for each wave if each has its own parameters."""

    def take(self, rows: Ints | slice, weights: Floats | None = None) -> Self:
        people, span = np.arange(len(self))[rows], (len(self.moves) + 1) // len(self.tables)
        places = (len(self) * np.arange(span)[:, None] + people).ravel()
        tables = tuple(table.take(places) for table in self.tables)
        weights = self.weights[rows] if weights is None else weights
        return type(self)(weights, self.design[rows], self.moves[:, rows], tables)

    @property
    def answered(self) -> Bools:
        """Waves x people."""
        return np.concatenate([~table.empty for table in self.tables]).reshape(-1, len(self))

    @property
    def incomplete(self) -> Bools:
        whole = np.concatenate([table.observed.all(axis=1) for table in self.tables])
        return np.asarray(~whole.reshape(-1, len(self)).all(axis=0))

    @property
    def empty(self) -> Bools:
        return np.asarray(~self.answered.any(axis=0))

    @cached_property
    def strips(self) -> list[tuple[slice, Self]]:
        """Fixed parts, short enough to stay in the processor's cache."""
        parts = (slice(first, first + STRIP) for first in range(0, len(self), STRIP))
        return [(part, self.take(part)) for part in parts]


@dataclass(frozen=True)
class BlockChain(Markov[Panel]):
    """Both designs are whitened, so their first term is 1."""

    blocks: Sequence[Sequence[Block]] = field(kw_only=True)
    """Those of each of the rows' tables."""
    whiteners: tuple[Floats, Floats] = field(kw_only=True)
    """Each design is that of the covariates, times this."""
    usual: tuple[Floats, Floats] | None = field(default=None, kw_only=True)
    """The `chain` that stands in where covariates are unknown."""

    @property
    def n_waves(self) -> int:
        return len(self.rows.moves) + 1

    @property
    def n_terms(self) -> tuple[int, int]:
        return self.rows.design.shape[1], self.rows.moves.shape[2]

    @cached_property
    def products(self) -> list[Product]:
        """Each table's items, as a mixture that knows nothing of the waves."""
        pairs = zip(self.rows.tables, self.blocks, strict=True)
        return [Product(table, self.n_classes, own) for table, own in pairs]

    @cached_property
    def item_places(self) -> list[list[Ints]]:
        """For each table and block, where its classes x parameters are in a point."""
        places, first = [], 0
        for product in self.products:
            places.append([first + each for each in product.places[:-1]])
            first += int(product.places[-1].min())
        return places

    @cached_property
    def n_item_entries(self) -> int:
        return int(self.item_places[-1][-1].max()) + 1

    @cached_property
    def places(self) -> tuple[Ints, Ints]:
        """Those of the classes x terms at the first wave, and of matrices x from x to x terms."""
        k, (own, others) = self.n_classes, np.maximum(self.n_terms, 1)
        every = self.n_item_entries + np.arange(k * own + self.n_matrices * k * k * others)
        return every[: k * own].reshape(k, own), every[k * own :].reshape(-1, k, k, others)

    @cached_property
    def layout(self) -> Layout:
        """The reference is the first class, or staying if the transitions have covariates."""
        k, size = self.n_classes, self.places[1].max() + 1
        sets, free, scales = np.full(size, REAL), np.full(size, -1), np.ones(size)
        for product, places in zip(self.products, self.item_places, strict=True):
            own, part = product.layout, slice(places[0].min(), places[-1].max() + 1)
            sets[part] = np.where(own.sets < 0, own.sets, own.sets + max(sets.max(), -1) + 1)[:-k]
            free[part] = np.where(own.free < 0, -1, own.free + free.max() + 1)[:-k]
            scales[part] = np.asarray(own.scales)[:-k]
        for at, membership, reference in self._distributions:
            if isinstance(membership, Shares):
                sets[at] = max(sets.max(), -1) + 1
            others = np.delete(at, reference, axis=0).ravel()
            free[others] = free.max() + 1 + np.arange(len(others))
        return Layout(sets, free, scales)

    @property
    def cost(self) -> int:
        n_parts = sum(map(len, self.blocks)) + len(self._distributions) + self.n_waves
        return 50_000 * n_parts + 2 * self.n_waves * len(self.rows) * len(self.layout.free)

    def priors(self, point: Floats, rows: Panel) -> tuple[Floats, Floats]:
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
        """With covariates, a row of a matrix is the mean of the people's, each weighted by the
        chance of being in that class. So the matrices lead from each wave's shares to the next."""
        chances, matrices = self.priors(point, self.rows)
        shares = (chances * self.weights).sum(axis=1) / self.weights.sum()
        if not self.n_terms[1]:
            return shares, matrices[..., 0]
        means = []
        for own, known in zip(matrices, self.rows.moves[:, :, 0] != 0, strict=True):
            members = (chances + LEAST) * (self.weights * known)
            means.append(np.einsum("ji,jki->jk", members, own) / members.sum(axis=1)[:, None])
            chances = (chances[:, None] * np.where(known, own, means[-1][..., None])).sum(axis=0)
        return shares, np.array(means)

    def coefficients(self, point: Floats) -> tuple[Floats, Floats]:
        """Log-odds x whitened terms: against the first class, and against staying."""
        first, rows = (point[at] for at in self.places)
        against = rows - np.einsum("mjjs->mjs", rows)[:, :, None]
        moving = against[:, ~np.eye(self.n_classes, dtype=bool)].reshape(-1, rows.shape[3])
        return (first[1:] - first[0])[:, : self.n_terms[0]], moving[:, : self.n_terms[1]]

    def reported(self, point: Floats) -> Floats:
        """The items' parameters, the `chain`, and the coefficients of the covariates as given."""
        if not any(self.n_terms):
            return point
        shares, matrices = self.chain(point)
        matrices = matrices if self.n_terms[1] else matrices[: self.n_matrices]
        pairs = zip(self.coefficients(point), self.whiteners, strict=True)
        coefficients = [own @ whitener.T for own, whitener in pairs]
        return np.concatenate([point[: self.n_item_entries], shares, matrices, *coefficients], None)

    # EM

    def e_step(self, point: Floats) -> tuple[float, list[Any]]:
        loglik, stats = 0.0, list[Any]()
        for _, strip in self.rows.strips:
            logliks, outputs, moves = self._forward_backward(point, strip)
            loglik += float(strip.weights @ logliks)
            z = self._by_table(self.posteriors(outputs) * strip.weights)
            new = [
                block.accumulate(point[at], data, z[number])
                for number, block, at, data in self._placed_blocks(strip)
            ]
            for (at, membership, _), (design, members) in zip(
                self._distributions, self._members(strip, outputs, moves), strict=True
            ):
                weights = np.tile(strip.weights, members.shape[1] // len(strip))
                new.append(membership.accumulate(point[at], design, members * weights))
            stats = [old + more for old, more in zip(stats, new, strict=True)] if stats else new
        return loglik, stats

    def m_step(self, stats: list[Any], previous: Floats) -> Floats:
        parts: list[tuple[Ints, Block | Membership]]
        parts = [(at, block) for _, block, at, _ in self._placed_blocks(self.rows)]
        parts += [(at, membership) for at, membership, _ in self._distributions]
        pairs = zip(parts, stats, strict=True)
        return np.concatenate([part.m_step(own, previous[at]) for (at, part), own in pairs], None)

    def evaluate(self, point: Floats) -> tuple[float, Floats, Floats]:
        n, k = len(self.rows), self.n_classes
        size = 8 * n * self.n_waves * k * (6 + 3 * k * bool(self.n_terms[1]))
        require_memory(size, "Holding the posteriors", "Fit fewer classes.")
        logliks, outputs = np.empty(n), np.empty((2 * self.n_waves * k, n))
        with np.errstate(all="ignore"):
            for part, strip in self.rows.strips:
                logliks[part], outputs[:, part], _ = self._forward_backward(point, strip)
            return float(self.weights @ logliks), logliks, outputs

    def random_starts(self, generator: np.random.Generator, count: int) -> Floats:
        """`Product`'s, from the same people at each wave; equal shares; a tendency to stay."""
        require_memory(32 * count * len(self.layout.free), "Holding the starts", "Lower n_init.")
        k, starts = self.n_classes, []
        matrices = self.sticky_matrices(generator, count)
        for product in self.products:
            weights = np.resize(self.weights, len(product.rows)) * (1e-9 + ~product.rows.empty)
            weighted = product.on(replace(product.rows, weights=weights))
            starts.append(weighted.random_starts(deepcopy(generator), count)[:, :-k])
        for chances, n_terms, copies in (
            (np.full((count, k), 1 / k), self.n_terms[0], 1),
            (matrices, self.n_terms[1], self.n_matrices),
        ):
            own = np.log(chances)[..., None] * np.eye(n_terms)[0] if n_terms else chances
            starts.append(np.tile(own.reshape(count, -1), copies))
        return np.hstack(starts)

    def in_order(self, point: Floats) -> Floats:
        return np.concatenate(self._arranged(point, self.orders(point)), None)

    def comparable(self, point: Floats, wave: int) -> tuple[Floats, Floats]:
        roots = self.layout.to_roots(point)
        before, now = (
            {
                name: roots[column]
                for number, block, at, _ in self._placed_blocks(self.rows)
                for name, column in zip(block.names, at.T, strict=True)
                if number == table
            }
            for table in (wave - 1, wave)
        )
        both, shape = [name for name in before if name in now], (-1, self.n_classes)
        first, second = (np.reshape([own[name] for name in both], shape) for own in (before, now))
        return first.T, second.T

    def grown(self, point: Floats, k: int) -> Floats:
        parts = self._arranged(point, [np.array([*range(self.n_classes), k])] * self.n_waves)
        for own, n_terms in zip(parts[-2:], self.n_terms, strict=True):
            halves = own[..., [k, -1], 0]
            own[..., [k, -1], 0] = halves - np.log(2) if n_terms else halves / 2
        return np.concatenate(parts, None)

    # Standard errors

    def scores(self, point: Floats, rows: Panel, outputs: Floats) -> Floats:
        posteriors, matrices, n = self.posteriors(outputs), self.priors(point, rows)[1], len(rows)
        scores, steps = [], range(self.n_waves - 1)
        for number, (product, z) in enumerate(
            zip(self.products, self._by_table(posteriors), strict=True)
        ):
            own = product.scores(self._product_point(point, number), rows.tables[number], z)
            scores.append(own[: len(own) - self.n_classes + 1])
        moves = np.array([self.origins(matrices, outputs, t) * posteriors[t + 1] for t in steps])
        for (at, membership, reference), (design, z) in zip(
            self._distributions, self._members(rows, outputs, moves), strict=True
        ):
            expected = z.sum(axis=0) * np.exp(membership.log_priors(point[at], design))
            own = np.delete(z - expected, reference, axis=0)
            own = own[:, None] * design.T if design.shape[1] else own
            scores.append(own.reshape(-1, z.shape[1]))
        return np.vstack([own.reshape(len(own), own.shape[1] // n, n).sum(1) for own in scores])

    def gradient(self, point: Floats) -> Floats:
        total = np.zeros(self.layout.n_free)
        for _, strip in self.rows.strips:
            outputs = self._forward_backward(point, strip)[1]
            total += self.scores(point, strip, outputs) @ strip.weights
        return total

    def is_identified(self) -> bool:
        """With categories alone, the scores must have full rank at a random point."""
        if self.n_classes == 1 or not super().is_identified():
            return self.n_classes == 1
        if self.layout.sets[: self.n_item_entries].min() < 0:
            return True
        generator, size = np.random.default_rng(0), self.layout.n_free
        n = 200 + 5 * size
        require_memory(
            32 * n * size * self.n_waves, "Checking identification", "Fit fewer classes."
        )
        point = self.layout.from_roots(generator.uniform(0.25, 1, len(self.layout.free)))
        people = self.rows.take(generator.integers(len(self.rows), size=n))
        probe = self.on(self.draw(point, people, generator))
        scores = probe.scores(point, probe.rows, probe.evaluate(point)[2])
        return bool(np.linalg.matrix_rank(scores, rtol=1e-12) >= size)

    # Simulation

    def draw_classes(self, point: Floats, rows: Panel, generator: np.random.Generator) -> Ints:
        """Waves x people."""
        (first, matrices), people = self.priors(point, rows), np.arange(len(rows))
        waves = [draw(first.T, people % first.shape[1], generator)]
        for own in matrices:
            waves.append(draw(own[waves[-1], :, people % own.shape[2]], people, generator))
        return np.array(waves, np.int64)

    def sample(
        self, point: Floats, paths: Ints, generator: np.random.Generator
    ) -> list[pd.DataFrame]:
        """For each table, the items of people with these `draw_classes`."""
        pairs = zip(self.products, paths.reshape(len(self.products), -1), strict=True)
        return [
            product.sample(self._product_point(point, number), classes, generator)
            for number, (product, classes) in enumerate(pairs)
        ]

    def draw(self, point: Floats, rows: Panel, generator: np.random.Generator) -> Panel:
        frames = self.sample(point, self.draw_classes(point, rows, generator), generator)
        tables = [
            replace(table, data=tuple(b.prepare(frame.where(table.observed), True) for b in own))
            for frame, table, own in zip(frames, rows.tables, self.blocks, strict=True)
        ]
        return replace(rows, tables=tuple(tables))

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

    def _members(self, rows: Panel, outputs: Floats, moves: Floats) -> list[tuple[Floats, Floats]]:
        """For each of `_distributions`, its design and its classes x rows of posteriors. The steps
        that share a matrix come in turn."""
        k, found = self.n_classes, [(rows.design, outputs[: self.n_classes])]
        for steps in [slice(None)] if self.equal_transitions else np.arange(len(moves))[:, None]:
            design, z = np.concatenate(rows.moves[steps]), moves[steps].transpose(1, 2, 0, 3)
            found += [(design, own) for own in z.reshape(k, k, -1)]
        return found

    def _placed_blocks(self, rows: Panel) -> list[tuple[int, Block, Ints, Any]]:
        """Each block with its table's number, its places and its data."""
        return [
            (number, *each)
            for number, table in enumerate(rows.tables)
            for each in zip(self.blocks[number], self.item_places[number], table.data, strict=True)
        ]

    def _by_table(self, values: Floats) -> Floats:
        """Waves x classes x people, as tables x classes x their rows."""
        own = values.reshape(len(self.blocks), -1, *values.shape[1:]).swapaxes(1, 2)
        return own.reshape(len(self.blocks), self.n_classes, -1)

    def _product_point(self, point: Floats, number: int) -> Floats:
        even = np.full(self.n_classes, 1 / self.n_classes)
        return np.concatenate([*(point[at] for at in self.item_places[number]), even], None)

    def _arranged(self, point: Floats, orders: list[Ints]) -> list[Floats]:
        """The parts of a point that has the classes ``orders`` at each wave."""
        tables = zip(self.item_places, orders, strict=False)
        items = [point[at[order]] for places, order in tables for at in places]
        rows = [at[np.ix_(orders[t], orders[t + 1])] for t, at in enumerate(self.places[1])]
        return [*items, point[self.places[0][orders[0]]], point[np.array(rows)]]

    def _forward_backward(self, point: Floats, rows: Panel) -> tuple[Floats, Floats, Floats]:
        """Each person's log-likelihood, the outputs, and steps x from x to x people of moves."""
        k, n, (predicted, matrices) = self.n_classes, len(rows), self.priors(point, rows)
        logs = np.zeros((len(rows.tables), k, len(rows.tables[0])))
        for number, block, at, data in self._placed_blocks(rows):
            block.add_log_density(point[at], data, logs[number])
        logs = logs.reshape(len(logs), k, -1, n).swapaxes(1, 2).reshape(-1, k, n)
        peaks = logs.max(axis=1)
        outputs, moves = np.empty((2, *logs.shape)), np.empty((len(matrices), k, k, n))
        posteriors, filtered = outputs
        np.exp(logs - peaks[:, None], out=filtered)
        logliks, matrices = peaks.sum(axis=0), np.maximum(matrices, LEAST)
        predictions = [np.maximum(predicted, LEAST)]
        for wave, own in enumerate(filtered):
            own *= predictions[wave]
            own /= (total := own.sum(axis=0))
            logliks += np.log(total)
            if wave < len(moves):
                predictions.append(
                    np.multiply(own[:, None], matrices[wave], out=moves[wave]).sum(0)
                )
        posteriors[-1] = filtered[-1]
        for wave in reversed(range(len(moves))):
            moves[wave] *= posteriors[wave + 1] / predictions[wave + 1]
            posteriors[wave] = moves[wave].sum(axis=1)
        return logliks, outputs.reshape(-1, n), moves
