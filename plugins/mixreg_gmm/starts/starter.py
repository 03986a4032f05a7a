"""The starts of a search: which rows they use, and the moments of their partitions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mixreg import CovarianceModel, RRandom
from mixreg.arrays import Bools, Ints
from mixreg_gmm.covariance.prior import DataPrior
from mixreg_gmm.em import Control, e_step, m_step
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.problem import Problem
from mixreg_gmm.starts import partitions
from mixreg_gmm.state import Moments

INITS = ("SVD", "VARS", "kmeans", "random")
SUBSET_ROWS = 2000


@dataclass(frozen=True)
class Start:
    """A partition, as its moments. One start serves every model."""

    moments: Moments
    is_subset: bool = False
    subset_prior: DataPrior | None = None

    def for_model(
        self, model: CovarianceModel, rows: Strips, control: Control, noise: Bools | None
    ) -> Moments:
        """The moments that EM begins with. A subset's come from its M-step and a full E-step."""
        if not self.is_subset:
            return self.moments
        on_subset = replace(control, prior=self.subset_prior, equal_proportions=False)
        mixture, g = m_step(model, self.moments, on_subset), len(self.moments.centres)
        if noise is not None:
            mixture.log_heights[g] = -1e290  # Possible only for the rows that are held there.
            rows = rows.holding(np.where(noise, g, -1))
        return e_step(rows, mixture, control.n_jobs)


class Basis:
    """The rows that partitions are made of: all, or those at ``positions``."""

    def __init__(
        self, problem: Problem, width: int, positions: Ints | None = None, is_subset: bool = False
    ) -> None:
        chosen = slice(None) if positions is None else positions
        values = problem.filled if positions is None else problem.fill(problem.rows.take(positions))
        weights = problem.weights if positions is None else None
        # Of a table in chunks, "all" is the sample that is at hand.
        is_subset |= positions is None and len(values) < len(problem.rows)
        self._width, self._is_subset = width, is_subset
        same = values is problem.values and not is_subset
        self._rows = problem.rows if same else Strips(values, weights)
        self._signal = slice(None) if problem.noise is None else ~problem.noise[chosen]
        self.values = values[self._signal]
        self.weights = None if weights is None else weights[self._signal]
        self._prior = DataPrior.of(values) if is_subset and problem.control.prior else None

    def start(self, labels: Ints, g: int) -> Start:
        """From the group of each of ``values``."""
        known = np.full(len(self._rows), g)
        known[self._signal] = labels
        moments = self._rows.partition_moments(known, np.zeros(g + 1), self._width)
        return Start(moments, self._is_subset, self._prior)


class Starter:
    """Makes the starts of one search."""

    def __init__(self, problem: Problem, width: int, stream: RRandom) -> None:
        self._problem, self._width, self._stream = problem, width, stream

    def starts(self, init: str | Ints, counts: list[int], n_init: int) -> dict[int, list[Start]]:
        """``n_init`` starts for each count above 0. The first is that of ``init``."""
        counts = [count for count in counts if count]
        if not isinstance(init, str):
            noise = self._problem.noise
            first = [self._whole.start(init if noise is None else init[~noise], counts[0])]
            init = "given"
        elif init == "kmeans":
            first = [self._by_kmeans(count, 10) for count in counts]
        elif init == "random":
            first = [self._at_random(count) for count in counts]
        else:
            first = self._hierarchical(counts, init)
        starts = {count: [start] for count, start in zip(counts, first, strict=True)}
        for turn in range(1, n_init):
            # k-means finds compact groups, and random centres reach maxima that it cannot.
            kmeans = init == "kmeans" or (init != "random" and turn % 2 == 1)
            for count in (count for count in counts if count > 1):
                starts[count].append(
                    self._by_kmeans(count, 1) if kmeans else self._at_random(count)
                )
        return starts

    def _hierarchical(self, counts: list[int], use: str) -> list[Start]:
        basis, problem = self._sample, self._problem  # R draws its subset even for G = 1.
        several = [count for count in counts if 1 < count <= len(basis.values)]
        ward = problem.n <= problem.d
        values = problem.scale.for_start(basis.values) if problem.scale else basis.values
        labels = partitions.hierarchical(values, several, use, ward) if several else {}
        one_group = np.zeros(len(basis.values), np.int64)
        return [basis.start(labels.get(count, one_group), count) for count in counts]

    def _by_kmeans(self, count: int, n_init: int) -> Start:
        basis = self._whole
        labels = partitions.by_kmeans(basis.values, basis.weights, count, n_init, self._stream)
        return basis.start(labels, count)

    def _at_random(self, count: int) -> Start:
        basis = self._sample
        return basis.start(partitions.at_random(basis.values, count, self._stream), count)

    @cached_property
    def _whole(self) -> Basis:
        return Basis(self._problem, self._width)

    @cached_property
    def _sample(self) -> Basis:
        """At most 2,000 rows, drawn as R would draw them with whole weights written out."""
        problem, weights = self._problem, self._problem.weights
        if weights is not None and (weights % 1).any():
            weights = None
        n = len(problem.rows) if weights is None else int(weights.sum())
        if n <= SUBSET_ROWS and weights is None:
            return self._whole
        drawn = self._stream.sample(n, SUBSET_ROWS) - 1 if n > SUBSET_ROWS else np.arange(n)
        if weights is not None:
            drawn = np.searchsorted(weights.cumsum(), drawn, side="right")
        if n > SUBSET_ROWS and problem.noise is not None:
            drawn = drawn[~problem.noise[drawn]]
        return Basis(problem, self._width, drawn, is_subset=n > SUBSET_ROWS)
