"""One pass over rows, as a function of the centres alone: chunks can be surveyed anywhere."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from mixreg import lanes
from mixreg.arrays import Floats, Ints
from mixreg.parallel import map_threads
from mixreg_kmeans import kernels

_STEPS_PER_BLOCK = 2**24
FRONTIER_SHARE = 1 / 8
LEAST_FRONTIER = 128


class Survey(NamedTuple):
    """What a pass finds when each row goes to its nearest centre."""

    tally: Floats
    """k x (d + 2): the weighted sums of row − centre, of 1, and of the squared distance."""
    farthest: Floats
    """The row that is farthest from its centre, followed by its squared distance."""
    frontier: Floats
    """The rows with most reason to change cluster, each followed by its weight. It includes
    every row whose move would lower the sum of squares."""
    pairs: Ints
    """For each of those, its cluster and the best other one."""


def combine(parts: Sequence[Survey]) -> Survey:
    """The survey of several chunks together."""
    if len(parts) == 1:
        return parts[0]
    return Survey(
        np.sum([part.tally for part in parts], axis=0),
        max((part.farthest for part in parts), key=lambda row: row[-1]),
        np.concatenate([part.frontier for part in parts]),
        np.concatenate([part.pairs for part in parts]),
    )


class Rows(NamedTuple):
    """Weighted rows in memory, laid out for the kernels."""

    strips: Floats
    weights: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> Self:
        strips = lanes.to_strips(values, padding=values[-1])
        padded = np.zeros(len(strips) * lanes.WIDTH)
        padded[: len(weights)] = weights
        return cls(strips, padded.reshape(-1, lanes.WIDTH))

    def survey(self, centres: Floats, sizes: Floats, n_jobs: int | None = 1) -> Survey:
        """One pass, for clusters with these centres and total weights."""

        def of_block(block: slice) -> Survey:
            strips, weights = self.strips[block], self.weights[block]
            n_frontier = max(LEAST_FRONTIER, int(FRONTIER_SHARE * weights.size))
            return Survey(*kernels.survey(strips, weights, centres, sizes, n_frontier))

        blocks = _blocks(len(self.strips), centres, lanes.WIDTH)
        if len(blocks) == 1:
            return of_block(blocks[0])
        return combine(map_threads(of_block, blocks, n_jobs))


def nearest_centres(values: Floats, centres: Floats, n_jobs: int | None = 1) -> Ints:
    """The number of the centre nearest to each row, the lowest on ties."""
    labels = np.empty(len(values), np.int64)

    def of_block(block: slice) -> None:
        kernels.assign(lanes.to_strips(values[block]), centres, labels[block])

    map_threads(of_block, _blocks(len(values), centres, 1), n_jobs)
    return labels


def _blocks(n_items: int, centres: Floats, rows_each: int) -> list[slice]:
    """Equal slices whose number depends on the work alone, never on the threads."""
    k, d = centres.shape
    n_blocks = 1 << (n_items * rows_each * (k + 4) * (d + 4) // _STEPS_PER_BLOCK).bit_length()
    length = -(-n_items // n_blocks)
    return [slice(first, first + length) for first in range(0, n_items, length)]
