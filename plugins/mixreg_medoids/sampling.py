"""CLARA: PAM on samples of the rows, each judged on the whole table."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from mixreg.arrays import Bools, Floats, Ints
from mixreg.distances.clusterer import Source
from mixreg.distances.condensed import square
from mixreg.rrandom import RRandom
from mixreg_medoids.search import pam

PERIOD = 2**16


@dataclass
class Best:
    """The medoids with the least total so far, and the sample that gave them."""

    source: Source
    k: int
    n_jobs: int | None
    total: float = math.inf
    medoids: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    sample: Ints = field(default_factory=lambda: np.empty(0, np.int64))

    def try_samples(self, count: int, size: int, uniforms: Iterator[float], pam_like: bool) -> None:
        """Each sample holds the best medoids so far."""
        n = len(self.source.names)
        tolerance = 0 if self.k > 1 else math.inf  # R's clara never swaps a lone medoid.
        for _ in range(count if size < n else 1):
            sample = _draw(n, size, self.medoids, uniforms)
            within = square(self.source.take(sample), self.n_jobs)
            medoids = sample[pam(within, self.k, pam_like=pam_like, tolerance=tolerance)]
            total = self.source.least_from(medoids).cumsum()[-1]  # In R's order.
            if total < self.total:
                self.total, self.medoids, self.sample = total, medoids, sample


def settle_by_squares(nearest: Ints, values: Floats, medoids: Ints, tied: Bools) -> None:
    """R's first assignment compares sums of squares, which can differ where their roots tie."""
    squares = np.array([((values[tied] - values[m]) ** 2).cumsum(axis=1)[:, -1] for m in medoids])
    nearest[tied] = np.where(np.isnan(squares).any(axis=0), nearest[tied], squares.argmin(axis=0))


def stretched_euclidean(x: Floats, y: Floats) -> float:
    """How R's clara assigns rows at the end: it scales for gaps after the root, not under it."""
    total, count = 0.0, 0
    for j in range(len(x)):
        gap = x[j] - y[j]
        if not math.isnan(gap):
            total += gap * gap
            count += 1
    return math.sqrt(total) * (len(x) / count)


def own_uniforms() -> Iterator[float]:
    """The generator that Kaufman and Rousseeuw gave CLARA. It always starts from 0."""
    state = 0
    while True:
        state = (5761 * state + 999) % PERIOD
        yield state / PERIOD


def r_uniforms(stream: RRandom) -> Iterator[float]:
    """One at a time, so that a shared stream stops where R's does."""
    while True:
        yield stream.runif(1)[0]


def numpy_uniforms(stream: RRandom) -> Iterator[float]:
    """Quicker, for draws that R need not repeat."""
    return iter(stream.generator().random, None)


def _draw(n: int, size: int, kept: Ints, uniforms: Iterator[float]) -> Ints:
    """Rows in rising order. For more than half of the table, those to leave out are drawn."""
    rows, leaves_out = set(kept.tolist()), n < 2 * size
    while len(rows) < (len(kept) + n - size if leaves_out else size):
        rows.add(int(n * next(uniforms)))
    drawn = np.array(sorted(rows), np.int64)
    return np.union1d(np.setdiff1d(np.arange(n), drawn), kept) if leaves_out else drawn
