"""What latent class and latent transition models share: one flat vector of parameters.

The vector begins with the item probabilities, profile by profile. Each run of it between two
`edges` is a set of probabilities that sum to 1. Coefficients, if there are any, come last.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from mixreg.arrays import Bools, Floats, Ints
from mixreg.limits import require_memory
from mixreg_lca.patterns import Packed, Patterns

CELLS_AT_ONCE = 2**18
FEW_ITEMS = 20


@dataclass(frozen=True)
class Model(ABC):
    """A model with a given number of classes, and the rows that it is fitted to."""

    patterns: Patterns
    n_classes: int

    step: ClassVar[Callable[[Packed, Ints, Floats, Floats, Floats], float]]

    @property
    @abstractmethod
    def shape(self) -> Ints:
        """For `step`: the classes, the sets of item probabilities, the transition matrices."""

    @property
    @abstractmethod
    def n_distributions(self) -> int:
        """How many distributions over the classes follow the item probabilities."""

    @property
    @abstractmethod
    def n_outputs(self) -> int:
        """How many numbers `step` gives for each row, after its log-likelihood."""

    @abstractmethod
    def structural_start(self, generator: np.random.Generator, count: int) -> Floats:
        """Starting values for all that follows the item probabilities."""

    @abstractmethod
    def draw_classes(self, point: Floats, rows: Patterns, generator: np.random.Generator) -> Ints:
        """Waves x rows of simulated classes."""

    @abstractmethod
    def structural_scores(self, point: Floats, rows: Patterns, outputs: Floats) -> Floats:
        """The part of `scores` that follows the item probabilities."""

    @abstractmethod
    def in_order(self, point: Floats) -> Floats:
        """The same fit with its largest class first."""

    def on(self, patterns: Patterns) -> Self:
        """The same model for other rows."""
        return replace(self, patterns=patterns)

    def whitened(self, point: Floats) -> tuple[Self, Floats]:
        """The same fit, with its design in the form that climbing needs."""
        return self, point

    @cached_property
    def n_item_entries(self) -> int:
        return int(self.shape[1] * self.n_classes * self.patterns.edges[-1])

    @cached_property
    def edges(self) -> Ints:
        runs = np.tile(self.patterns.sizes, self.shape[1] * self.n_classes)
        return np.concatenate([[0], runs, np.full(self.n_distributions, self.n_classes)]).cumsum()

    @cached_property
    def free(self) -> Bools:
        """The entries that are not the reference: the first of a run, or class 1's coefficient."""
        n_terms = self.patterns.design.shape[1]
        free = np.ones(self.edges[-1] + self.n_classes * n_terms, bool)
        free[self.edges[:-1]] = free[self.edges[-1] : self.edges[-1] + n_terms] = False
        return free

    @property
    def n_parameters(self) -> int:
        return int(self.free.sum())

    @property
    def cost(self) -> int:
        """Roughly the nanoseconds that one step takes."""
        data = self.patterns.packed
        n_waves, n_groups, n = data.cells.shape
        each_row = 3 + n_groups + len(data.design) + (n_waves > 1) * self.n_classes // 2
        each_wave = int(n * each_row + 4 * n_groups * data.n_cells)
        return 1000 + self.n_classes * int(n_waves) * each_wave

    def profiles(self, point: Floats) -> Floats:
        """Sets x classes x categories of item probabilities; a view."""
        return point[: self.n_item_entries].reshape(self.shape[1], self.n_classes, -1)

    def random_starts(self, generator: np.random.Generator, count: int) -> Floats:
        """Random item probabilities, alike at every wave.

        With many items, classes that begin far apart claim their rows at once and keep them. So
        some starts then put the classes close together, and let the data draw them apart.
        """
        require_memory(300 * count * len(self.free), "Holding the starts", "Lower n_init.")
        draws = generator.random((count, self.n_classes, self.patterns.edges[-1]))
        closest = min(1, FEW_ITEMS / len(self.patterns.sizes))
        draws = 1.001 - draws * closest ** np.linspace(1, 0, count)[:, None, None]
        draws /= np.add.reduceat(draws, self.patterns.edges[:-1], 2)[:, :, self.patterns.owners]
        items = np.tile(draws.reshape(count, -1), self.shape[1])
        return np.hstack([items, self.structural_start(generator, count)])

    def evaluate(self, point: Floats) -> tuple[float, Floats, Floats]:
        """The log-likelihood, each row's own, and the outputs x rows that begin with posteriors."""
        data, n = self.patterns.packed, len(self.patterns)
        require_memory(24 * n * self.n_outputs, "Holding the posteriors", "Fit fewer classes.")
        rows = np.empty((1 + self.n_outputs, len(data.weights)))
        loglik = type(self).step(data, self.shape, point, np.empty(len(point)), rows)
        return loglik, rows[0, :n], rows[1:, :n]

    def posteriors(self, outputs: Floats) -> Floats:
        """Waves x classes x rows, from what `evaluate` returned."""
        n_waves = len(self.patterns.answers)
        return outputs[: n_waves * self.n_classes].reshape(n_waves, self.n_classes, -1)

    def deviations(self, profiles: Floats, rows: Patterns) -> Iterator[Floats]:
        """For each wave, classes x free categories x rows of 1[answer] − its probability."""
        free = self.free[: rows.edges[-1]]
        given, profiles = rows.indicators()[:, free], profiles[:, :, free, None]
        for wave, answers in enumerate(rows.answers):
            deviations = given[wave] - profiles[min(wave, len(profiles) - 1)]
            if answers.min() < 0:
                deviations *= answers[rows.owners[free]] >= 0
            yield deviations

    def scores(
        self, point: Floats, rows: Patterns, outputs: Floats, classes: slice = slice(None)
    ) -> Floats:
        """Parameters x rows: each row's slope in each log-odds and coefficient.

        Of the items' log-odds, only those of ``classes`` are given.
        """
        posteriors = self.posteriors(outputs)[:, classes, None]
        waves = [
            np.multiply(each, posteriors[wave], out=each).reshape(-1, len(rows))
            for wave, each in enumerate(self.deviations(self.profiles(point)[:, classes], rows))
        ]
        items = waves if self.shape[1] > 1 else [sum(waves[1:], waves[0])]
        return np.vstack([*items, self.structural_scores(point, rows, outputs)])

    def scored(self, classes: slice) -> Ints:
        """Which of the free parameters `scores` gives for ``classes``."""
        kept = np.ones(len(self.free))
        self.profiles(kept)[:] = 0
        self.profiles(kept)[:, classes] = 1
        return np.flatnonzero(kept[self.free])

    def simulate(self, point: Floats, generator: np.random.Generator) -> Patterns:
        """As many rows as the weights count, with the same gaps and covariates and new answers."""
        source, weights = self.patterns, self.patterns.weights
        n_waves, n_items, _ = source.answers.shape
        n = max(1, round(weights.sum()))
        require_memory(
            n * (8 * n_waves * n_items + 100),
            f"Simulating {n:,} rows, as the weights count them,",
            "Leave out the bootstrap test.",
        )
        copies = weights.astype(np.int64)
        if (copies != weights).any():
            copies = generator.multinomial(n, weights / weights.sum())
        rows = source.take(np.repeat(np.arange(len(source)), copies), np.ones(n))
        profiles = self.profiles(point)
        for wave, classes in enumerate(self.draw_classes(point, rows, generator)):
            own = profiles[min(wave, len(profiles) - 1)]
            for item, answers in enumerate(rows.answers[wave]):
                chances = own[:, source.edges[item] : source.edges[item + 1]]
                np.copyto(answers, draw(chances, classes, generator), where=answers >= 0)
        return rows.distinct()[0]


def draw(chances: Floats, rows: Ints, generator: np.random.Generator) -> np.ndarray:
    """One draw from ``chances[row]`` for each of ``rows``."""
    levels = generator.random(len(rows))
    drawn = np.zeros(len(rows), np.min_scalar_type(-chances.shape[1]))
    for bounds in chances[:, :-1].cumsum(axis=1).T:
        drawn += levels >= bounds.take(rows)
    return drawn
