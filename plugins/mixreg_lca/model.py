"""What latent class and latent transition models share: one flat vector of parameters.

The vector begins with the item probabilities, profile by profile. Each run of it between two
`edges` is a set of probabilities that sum to 1. Coefficients, if there are any, come last.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from mixreg.arrays import Bools, Floats, Ints
from mixreg.compute.compiled import kernel
from mixreg.limits import require_memory
from mixreg.mixture.em import NoFit
from mixreg.mixture.errors import information
from mixreg.mixture.layout import REAL, Layout
from mixreg.mixture.model import Model, draw
from mixreg.mixture.starts import Runs
from mixreg_lca import diagnostics, lbfgs
from mixreg_lca.patterns import Packed, Patterns

FEW_ITEMS = 20
_NO_ROWS = np.empty((0, 0))


@dataclass(frozen=True)
class PackedModel(Model[Patterns]):
    """A fast model of categorical items, whose E-step and climb are compiled."""

    observed_information = False  # As in poLCA.
    comparing_tol = 1e-6
    gains_from_threads = True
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
        """Simulated classes: for each row, or waves x rows."""

    @abstractmethod
    def structural_scores(self, point: Floats, rows: Patterns, outputs: Floats) -> Floats:
        """The part of `scores` that follows the item probabilities."""

    @property
    def variables(self) -> Patterns:
        """The rows, as the variables that have a set of probabilities in each class."""
        return self.rows

    @cached_property
    def n_item_entries(self) -> int:
        return int(self.shape[1] * self.n_classes * self.variables.edges[-1])

    @cached_property
    def edges(self) -> Ints:
        runs = np.tile(self.variables.sizes, self.shape[1] * self.n_classes)
        return np.concatenate([[0], runs, np.full(self.n_distributions, self.n_classes)]).cumsum()

    @cached_property
    def free(self) -> Bools:
        """The entries that are not the reference: the first of a run, or class 1's coefficient."""
        n_terms = self.rows.design.shape[1]
        free = np.ones(self.edges[-1] + self.n_classes * n_terms, bool)
        free[self.edges[:-1]] = free[self.edges[-1] : self.edges[-1] + n_terms] = False
        return free

    @cached_property
    def layout(self) -> Layout:
        sets = np.full(len(self.free), REAL)
        sets[: self.edges[-1]] = np.repeat(np.arange(len(self.edges) - 1), np.diff(self.edges))
        return Layout(sets, np.where(self.free, self.free.cumsum() - 1, -1))

    @property
    def cost(self) -> int:
        """Roughly the nanoseconds that one step takes."""
        data = self.rows.packed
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
        variables = self.variables
        draws = generator.random((count, self.n_classes, variables.edges[-1]))
        closest = min(1, FEW_ITEMS / len(variables.sizes))
        draws = 1.001 - draws * closest ** np.linspace(1, 0, count)[:, None, None]
        draws /= np.add.reduceat(draws, variables.edges[:-1], 2)[:, :, variables.owners]
        items = np.tile(draws.reshape(count, -1), self.shape[1])
        return np.hstack([items, self.structural_start(generator, count)])

    def e_step(self, point: Floats) -> tuple[float, Floats]:
        """The count behind each probability, and the slope in each coefficient."""
        counts = np.empty(len(point))
        return type(self).step(self.rows.packed, self.shape, point, counts, _NO_ROWS), counts

    def m_step(self, stats: Floats, previous: Floats) -> Floats:
        """Coefficients take Böhning's step, which needs a whitened design."""
        point, first = stats.copy(), self.edges[-1]
        if not normalise(point, self.edges):
            raise NoFit("a class lost all its rows")
        if len(point) > first:
            point[first:] = previous[first:] + 2 * stats[first:] / self.weights.sum()
        return point

    def gradient(self, point: Floats) -> Floats:
        counts, first = self.e_step(point)[1], self.edges[-1]
        totals = np.add.reduceat(counts[:first], self.edges[:-1])
        counts[:first] -= point[:first] * np.repeat(totals, np.diff(self.edges))
        return counts[self.free]

    def new_runs(self, starts: Floats) -> Runs:
        return lbfgs.new_runs(starts, self.edges)

    def advance(self, runs: Runs, most_steps: int, tol: float) -> None:
        step, data = lbfgs.pointer_to(type(self).step), self.rows.packed
        lbfgs.climb(step, data, self.shape, self.edges, *runs[:3], most_steps, tol)

    def evaluate(self, point: Floats) -> tuple[float, Floats, Floats]:
        data, n = self.rows.packed, len(self.rows)
        require_memory(24 * n * self.n_outputs, "Holding the posteriors", "Fit fewer classes.")
        rows = np.empty((1 + self.n_outputs, len(data.weights)))
        loglik = type(self).step(data, self.shape, point, np.empty(len(point)), rows)
        return loglik, rows[0, :n], rows[1:, :n]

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

    def score_products(self, point: Floats, outputs: Floats, weights: Floats) -> Floats:
        """Many items leave most rows in no doubt of their class. Such a row's scores for the other
        classes' items are lost in rounding, so it adds to one block only."""

        def block(chosen: Bools, classes: slice) -> Floats:
            rows, size = np.flatnonzero(chosen), len(self.scored(classes))
            scores = partial(self.scores, classes=classes)
            return information.products(scores, point, self.rows, outputs, weights, rows, size)

        possible = self.posteriors(outputs).max(axis=0) > information.ROUNDING
        certain = possible.sum(axis=0) == 1
        total = block(~certain, slice(None))
        for k in np.flatnonzero(possible[:, certain].any(axis=1)):
            own = slice(k, k + 1)
            _add_block(total, self.scored(own), block(certain & possible[k], own))
        return information.mirrored(total)

    def draw(self, point: Floats, rows: Patterns, generator: np.random.Generator) -> Patterns:
        return self.answering(point, rows, self.draw_classes(point, rows, generator), generator)

    def answering(
        self, point: Floats, rows: Patterns, classes: Ints, generator: np.random.Generator
    ) -> Patterns:
        """``rows`` with new answers from their ``classes`` at each wave."""
        profiles, drawn = self.profiles(point), rows.answers.copy()
        for wave, members in enumerate(np.atleast_2d(classes)):
            own = profiles[min(wave, len(profiles) - 1)]
            for item, answers in enumerate(drawn[wave]):
                chances = own[:, rows.edges[item] : rows.edges[item + 1]]
                np.copyto(answers, draw(chances, members, generator), where=answers >= 0)
        return Patterns(rows.weights, rows.design, drawn, rows.sizes)

    def is_identified(self) -> bool:
        return super().is_identified() and diagnostics.is_identified(self.on(self.rows.tallied))

    def fit_statistics(self, point: Floats, logliks: Floats, outputs: Floats) -> dict[str, float]:
        statistics = diagnostics.pattern_statistics(self.rows.tallied, logliks)
        return statistics | {"df": diagnostics.residual_df(self)}


@kernel()
def _add_block(total: Floats, places: Ints, block: Floats) -> None:
    """To the upper triangle. NumPy's indexing takes as long as the product behind the block."""
    for j in range(len(places)):
        for i in range(j + 1):
            total[places[i], places[j]] += block[i, j]


@kernel()
def normalise(counts: Floats, edges: Ints) -> bool:
    """Turn each set of counts into probabilities. False if a set has nothing to divide."""
    for run in range(len(edges) - 1):
        total = 0.0
        for p in range(edges[run], edges[run + 1]):
            total += counts[p]
        if not total > 0:
            return False
        for p in range(edges[run], edges[run + 1]):
            counts[p] /= total
    return True
