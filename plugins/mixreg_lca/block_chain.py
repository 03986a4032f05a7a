"""The general latent transition model: items of any family, and covariates."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd

from mixreg.arrays import Bools, Floats, Ints
from mixreg.limits import require_memory
from mixreg.mixture.layout import LEAST, REAL, Layout
from mixreg.mixture.membership import Membership, Shares
from mixreg.mixture.model import Rows
from mixreg.mixture.product import STRIP, Block, Product, Table
from mixreg_lca.diagnostics import has_full_rank
from mixreg_lca.markov import Markov


@dataclass(frozen=True)
class Panel(Rows):
    """People, with the designs of a `Markov` model."""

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
class BlockChain(Markov):
    """The item parameters of a set of waves are laid out as in `Product`."""

    rows: Panel
    blocks: Sequence[Sequence[Block]] = field(kw_only=True)
    """Those of each of the rows' tables."""
    whiteners: tuple[Floats, Floats] = field(kw_only=True)
    """Each design is that of the covariates, times this."""

    @cached_property
    def products(self) -> list[Product]:
        """Each table's items, as a mixture that knows nothing of the waves."""
        pairs = zip(self.rows.tables, self.blocks, strict=True)
        return [Product(table, self.n_classes, own) for table, own in pairs]

    @cached_property
    def item_places(self) -> list[list[Ints]]:
        places, first = [], 0
        for product in self.products:
            places.append([first + each for each in product.places[:-1]])
            first += int(product.places[-1].min())
        return places

    @cached_property
    def informed(self) -> list[dict[Any, Ints]]:
        found: list[dict[Any, Ints]] = [{} for _ in self.blocks]
        for number, block, at, data in self._placed_blocks(self.rows):
            pooled = np.ones(at.shape[1])
            if np.min(block.sets) >= 0:
                zero, everyone = 0 * pooled[None], np.ones((1, len(self.rows.tables[number])))
                pooled = block.m_step(block.accumulate(zero, data, everyone), zero)[0]
            found[number] |= compress(zip(block.names, at.T, strict=True), pooled > 2 * LEAST)
        return found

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
        """`Product`'s, from the same people at each wave."""
        require_memory(32 * count * len(self.layout.free), "Holding the starts", "Lower n_init.")
        of_chain, starts = self.structural_start(generator, count), []
        for product in self.products:
            weights = np.resize(self.weights, len(product.rows)) * (1e-9 + ~product.rows.empty)
            weighted = product.on(replace(product.rows, weights=weights))
            starts.append(weighted.random_starts(deepcopy(generator), count)[:, : -self.n_classes])
        return np.hstack([*starts, of_chain])

    # Standard errors

    def scores(self, point: Floats, rows: Panel, outputs: Floats) -> Floats:
        scores = []
        for number, z in enumerate(self._by_table(self.posteriors(outputs))):
            product, own = self.products[number], self._product_point(point, number)
            slopes = product.scores(own, rows.tables[number], z)[: 1 - self.n_classes or None]
            scores.append(slopes.reshape(len(slopes), -1, len(rows)).sum(axis=1))
        return np.vstack([*scores, self.structural_scores(point, rows, outputs)])

    def gradient(self, point: Floats) -> Floats:
        total = np.zeros(self.layout.n_free)
        for _, strip in self.rows.strips:
            outputs = self._forward_backward(point, strip)[1]
            total += self.scores(point, strip, outputs) @ strip.weights
        return total

    def is_identified(self) -> bool:
        """Categories alone must identify the model without covariates."""
        if self.n_classes == 1 or not super().is_identified():
            return self.n_classes == 1
        if self.layout.sets[: self.n_item_entries].min() < 0:
            return True
        one, tables = self.rows.take(slice(1)), []
        for own, table in zip(one.tables, self.rows.tables, strict=True):
            asked = table.observed.reshape(len(own), len(self.rows), -1).any(axis=1)
            tables.append(replace(own, observed=np.asarray(asked)))
        plain = Panel(one.weights, one.design[:, :0], one.moves[..., :0], tuple(tables))
        return has_full_rank(self.on(plain))

    # Simulation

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
