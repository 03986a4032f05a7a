"""The general mixture: blocks of columns that are independent within a class."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from mixreg.arrays import Bools, Floats, Ints
from mixreg.limits import require_memory
from mixreg.mixture.errors.louis import Differentiable
from mixreg.mixture.layout import REAL, Layout
from mixreg.mixture.membership import Membership
from mixreg.mixture.model import Rows

STRIP = 4096

Limits = Iterator[tuple[Bools, str]]


class Block(ABC):
    """The distribution of some columns, in all classes.

    ``params`` is classes x parameters. ``data`` is what `prepare` returned, or some of its rows.
    ``z`` is classes x rows of posteriors times weights. A gap adds nothing to any result.

    Parameters
    ----------
    codings : dict
        For each column, what `coding` returned.

    Attributes
    ----------
    names : list of tuple
        The variable and the name of each of a class's parameters.
    sets, scales : array-like or scalar
        Their ranges and typical sizes, as in `mixreg.mixture.layout.Layout`.
    shared : array-like or bool
        Those that `m_step` makes equal in all classes.
    per_column : bool
        Whether each of a family's columns gets a block of its own.
    """

    names: list[tuple[Any, str]]
    sets: Ints | int = REAL
    scales: Floats | float = 1.0
    shared: Bools | bool = False
    per_column = False

    def __init__(self, codings: dict[Any, Any]) -> None:
        self.codings = codings

    @staticmethod
    def coding(column: pd.Series, rows: Bools) -> Any:
        """What to remember of a column's training ``rows``, such as categories, as plain data."""
        return None

    @abstractmethod
    def prepare(self, frame: pd.DataFrame, strict: bool) -> Any:
        """The block's columns as an array, or anything else that can be indexed by rows.

        A value outside the range is an `InputError`, or unless ``strict`` it may be a gap.
        """

    @abstractmethod
    def add_log_density(self, params: Floats, data: Any, out: Floats) -> None:
        """Add to classes x rows."""

    @abstractmethod
    def accumulate(self, params: Floats, data: Any, z: Floats) -> Any:
        """Sufficient statistics, which ``+`` joins with those of other rows."""

    @abstractmethod
    def m_step(self, stats: Any, previous: Floats) -> Floats:
        """The next parameters. ``previous`` is zero at a start. May raise `NoFit`."""

    @abstractmethod
    def scores(self, params: Floats, data: Any) -> Floats:
        """Classes x parameters x rows: the slopes of the log density, in the free parameters."""

    @abstractmethod
    def curvature(self, params: Floats, data: Any, z: Floats) -> Floats:
        """Classes x parameters x parameters: minus the slopes of Σ z·scores.

        Terms that add up to zero at a maximum may be left out.
        """

    @abstractmethod
    def sample(
        self, params: Floats, classes: Ints, generator: np.random.Generator
    ) -> dict[Any, Any]:
        """For each column, a random value from each of ``classes``."""

    def limits(self, params: Floats, sizes: Floats) -> Limits:
        """Classes x parameters that ran to a limit and are no estimates, each with the reason.

        ``sizes`` has the rows in each class.
        """
        yield from ()


@dataclass(frozen=True)
class Table(Rows):
    """Each block's data, and whether there is a value: rows x the blocks' columns in turn."""

    data: tuple[Any, ...]
    observed: Bools

    def take(self, rows: Ints | slice, weights: Floats | None = None) -> Self:
        weights = self.weights[rows] if weights is None else weights
        data = tuple(each[rows] for each in self.data)
        return type(self)(weights, self.design[rows], data, self.observed[rows])

    @property
    def empty(self) -> Bools:
        return np.asarray(~self.observed.any(axis=1))

    @cached_property
    def strips(self) -> list[tuple[slice, Self]]:
        """Fixed parts, short enough to stay in the processor's cache."""
        parts = (slice(first, first + STRIP) for first in range(0, len(self), STRIP))
        return [(part, self.take(part)) for part in parts]


@dataclass(frozen=True)
class Product(Differentiable[Table]):
    """A point holds each block's classes x parameters in turn, and then the membership's."""

    blocks: Sequence[Block]

    @cached_property
    def places(self) -> list[Ints]:
        """For each block and the membership, where its classes x parameters are in a point."""
        widths = [*(len(block.names) for block in self.blocks), max(1, self.n_terms)]
        every = np.arange(self.n_classes * sum(widths))
        parts = np.split(every, self.n_classes * np.cumsum(widths[:-1]))
        return [part.reshape(self.n_classes, -1) for part in parts]

    @cached_property
    def layout(self) -> Layout:
        size, classes = self.places[-1].max() + 1, np.arange(self.n_classes)[:, None]
        sets, scales, owners = np.full(size, REAL), np.ones(size), np.arange(size)
        for block, places in zip(self.blocks, self.places, strict=False):
            numbers = block.sets + classes * (np.max(block.sets) + 1) + max(sets.max(), -1) + 1
            sets[places] = np.where(np.less(block.sets, 0), block.sets, numbers)
            scales[places], owners[places] = block.scales, np.where(block.shared, places[0], places)
        if not self.n_terms:
            sets[self.places[-1]] = max(sets.max(), -1) + 1
        is_free = (sets < 0) | (sets == np.append(REAL, sets[:-1]))
        is_free[self.places[-1][0]] = False
        free = np.full(size, -1)
        free[is_free] = np.unique(owners[is_free], return_inverse=True)[1]
        return Layout(sets, free, scales)

    @property
    def cost(self) -> int:
        return 50_000 * len(self.places) + len(self.rows) * len(self.layout.free)

    def e_step(self, point: Floats) -> tuple[float, list[Any]]:
        params, loglik = [point[places] for places in self.places], 0.0
        stats: list[Any] = []
        for _, strip in self.rows.strips:
            logliks, z = self._posteriors(params, strip)
            loglik += float(strip.weights @ logliks)
            stats = self._accumulated(stats, params, strip, z * strip.weights)
        return loglik, stats

    def m_step(self, stats: list[Any], previous: Floats) -> Floats:
        parts = zip(self._parts, stats, self.places, strict=True)
        return np.concatenate([part.m_step(s, previous[at]).ravel() for part, s, at in parts])

    def evaluate(self, point: Floats) -> tuple[float, Floats, Floats]:
        n, params = len(self.rows), [point[places] for places in self.places]
        require_memory(24 * n * self.n_classes, "Holding the posteriors", "Fit fewer classes.")
        logliks, z = np.empty(n), np.empty((self.n_classes, n))
        with np.errstate(all="ignore"):
            for part, strip in self.rows.strips:
                logliks[part], z[:, part] = self._posteriors(params, strip)
            return float(self.weights @ logliks), logliks, z

    def start_from(self, z: Floats) -> Floats:
        """The M-step from classes x rows of memberships."""
        zero = np.zeros(len(self.layout.free))
        params = [zero[places] for places in self.places]
        stats: list[Any] = []
        with np.errstate(all="ignore"):
            for part, strip in self.rows.strips:
                stats = self._accumulated(stats, params, strip, z[:, part] * strip.weights)
            return self.m_step(stats, zero)

    def random_starts(self, generator: np.random.Generator, count: int) -> Floats:
        """Each class is fitted to a blend of one random row and the whole table.

        That needs no distances, and is in the range of any family.
        """
        require_memory(16 * count * len(self.layout.free), "Holding the starts", "Lower n_init.")
        n, total, starts = len(self.rows), self.weights.sum(), []
        for pull in np.resize([0.5, 0.9], count):
            seeds = generator.choice(n, self.n_classes, n < self.n_classes, self.weights / total)
            z = generator.uniform(0, 2 - 2 * pull, (self.n_classes, n))  # Equal rows then differ.
            z[range(self.n_classes), seeds] += pull * total / self.weights[seeds]
            starts.append(self.start_from(z))
        return np.array(starts)

    def starts_near(self, z: Floats, logliks: Floats) -> list[Floats]:
        """Without one of the smallest classes; or with a new one that is drawn towards the row
        that is fitted worst, in the table or in one of the largest classes."""
        sizes, owners = z @ self.weights, z.argmax(axis=0)
        if len(z) > self.n_classes:
            return [self.start_from(np.delete(z, k, axis=0)) for k in sizes.argsort()[:2]]
        seeds = [
            (np.where(owners == k, logliks, np.inf).argmin(), 0.5) for k in sizes.argsort()[-2:]
        ]
        starts = []
        for seed, pull in [*seeds, (logliks.argmin(), 0.9)]:
            new = (1 - pull) * z[owners[seed]] / 2
            new[seed] += pull * sizes[owners[seed]] / (2 * self.weights[seed])
            starts.append(self.start_from(np.vstack([z, new])))
        return starts

    def in_order(self, point: Floats) -> Floats:
        order = np.argsort(-self.shares(point), kind="stable")
        return np.concatenate([point[places[order]].ravel() for places in self.places])

    def grown(self, point: Floats, k: int) -> Floats:
        own = [point[places[[*range(self.n_classes), k]]] for places in self.places[:-1]]
        return np.concatenate([*own, self.halved(self.split(point)[1], k)], axis=None)

    @cached_property
    def class_places(self) -> list[Ints]:
        return [*np.hstack(self.places[:-1])]

    def class_scores(self, point: Floats, rows: Table) -> list[Floats]:
        parts = zip(self.blocks, self.places, rows.data, strict=False)
        return [*np.hstack([block.scores(point[at], data) for block, at, data in parts])]

    def add_curvature(self, point: Floats, rows: Table, z: Floats, out: Floats) -> None:
        for block, at, data in zip(self.blocks, self.places, rows.data, strict=False):
            out[at[:, :, None], at[:, None]] += block.curvature(point[at], data, z)

    def sample(self, point: Floats, classes: Ints, generator: np.random.Generator) -> pd.DataFrame:
        """A random row from each of ``classes``, with the blocks' columns in turn."""
        columns: dict[Any, Any] = {}
        for block, places in zip(self.blocks, self.places, strict=False):
            columns |= block.sample(point[places], classes, generator)
        return pd.DataFrame(columns)

    def draw(self, point: Floats, rows: Table, generator: np.random.Generator) -> Table:
        frame = self.sample(point, self.draw_classes(point, rows, generator), generator)
        frame = frame if rows.observed.all() else frame.where(rows.observed)
        data = tuple(block.prepare(frame, True) for block in self.blocks)
        return Table(rows.weights, rows.design, data, rows.observed)

    @property
    def _parts(self) -> list[Block | Membership]:
        return [*self.blocks, self.membership]

    def _posteriors(self, params: list[Floats], strip: Table) -> tuple[Floats, Floats]:
        """Each row's log-likelihood, and classes x rows."""
        logs = np.empty((self.n_classes, len(strip)))
        logs[:] = self.membership.log_priors(params[-1], strip.design)
        for block, own, data in zip(self.blocks, params, strip.data, strict=False):
            block.add_log_density(own, data, logs)
        peaks = logs.max(axis=0)
        logs -= peaks
        totals = np.exp(logs, out=logs).sum(axis=0)
        return peaks + np.log(totals), np.divide(logs, totals, out=logs)

    def _accumulated(
        self, so_far: list[Any], params: list[Floats], strip: Table, z: Floats
    ) -> list[Any]:
        parts = self._parts, params, [*strip.data, strip.design]
        stats = [part.accumulate(own, data, z) for part, own, data in zip(*parts, strict=True)]
        return [old + new for old, new in zip(so_far, stats, strict=True)] if so_far else stats
