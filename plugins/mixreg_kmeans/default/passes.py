"""One pass over rows, as a function of the centres alone: chunks can be read anywhere."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.parallel import map_threads
from mixreg.data.inputs import LARGEST_VALUE
from mixreg_kmeans.default import kernels

_STEPS_PER_BLOCK = 2**24
_BLOCKS_AT_ONCE = 256
"""Each block has its own tally, and with many centres those of all blocks would fill memory."""
_LEAST_FRONTIER = 128
_WIDE = 24
FRONTIER_SHARE = 0.2


class LloydPass(NamedTuple):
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


def combine(parts: Iterable[LloydPass]) -> LloydPass:
    """The pass over several chunks together, added up in the order given."""
    tally, farthest, frontiers, pairs = np.zeros(1), [], [], []
    for part in parts:
        tally = tally + part.tally
        farthest.append(part.farthest)
        frontiers.append(part.frontier)
        pairs.append(part.pairs)
    overall = max(farthest, key=lambda row: row[-1])
    return LloydPass(tally, overall, np.concatenate(frontiers), np.concatenate(pairs))


class WeightedRows(NamedTuple):
    """Weighted rows in memory, laid out for the kernels."""

    strips: Floats
    weights: Floats
    plain: Floats
    """The rows as they were given, if they are wide and stay in memory anyway; else none."""

    @classmethod
    def of(cls, values: Floats, weights: Floats, keep: bool = False) -> Self:
        strips = lanes.to_strips(values, padding=values[-1])
        padded = np.zeros(len(strips) * lanes.WIDTH)
        padded[: len(weights)] = weights
        plain = values if keep and values.shape[1] >= _WIDE else np.empty((0, 0))
        return cls(strips, padded.reshape(-1, lanes.WIDTH), plain)

    def frontier_size(self, share: float = FRONTIER_SHARE) -> int:
        return max(_LEAST_FRONTIER, int(share * self.weights.size))

    def is_one_block(self, centres: Floats) -> bool:
        """Whether a pass with these centres is too short to share among threads."""
        return len(row_blocks(len(self.strips), centres, lanes.WIDTH)) == 1

    def lloyd_pass(
        self,
        centres: Floats,
        sizes: Floats,
        n_jobs: int | None = 1,
        frontier_share: float = FRONTIER_SHARE,
    ) -> LloydPass:
        """One pass, for clusters with these centres and total weights."""

        def of_block(block: slice) -> LloydPass:
            plain = self.plain[block.start * lanes.WIDTH : block.stop * lanes.WIDTH]
            part = WeightedRows(self.strips[block], self.weights[block], plain)
            return LloydPass(
                *kernels.pass_over_strips(*part, centres, sizes, part.frontier_size(frontier_share))
            )

        blocks = row_blocks(len(self.strips), centres, lanes.WIDTH)
        if len(blocks) == 1:
            return of_block(blocks[0])
        return combine(
            part
            for first in range(0, len(blocks), _BLOCKS_AT_ONCE)
            for part in map_threads(of_block, blocks[first : first + _BLOCKS_AT_ONCE], n_jobs)
        )


def nearest_centres(
    values: Floats, centres: Floats, n_jobs: int | None = 1, as_in_r: bool = False
) -> Ints:
    """The number of the centre nearest to each row, the lowest on ties."""
    return nearest_if_usable(values, centres, n_jobs, as_in_r)[0]


def nearest_if_usable(
    values: Floats, centres: Floats, n_jobs: int | None, as_in_r: bool
) -> tuple[Ints, bool]:
    """`nearest_centres` of unchecked rows, and whether none can have a gap or a huge value."""
    labels, values = np.empty(len(values), np.int64), values.view()
    values.flags.writeable = False  # As pandas gives them, so that one compiled kernel serves.

    def of_block(block: slice) -> float:
        return kernels.assign(values[block], centres, as_in_r, labels[block])

    total = sum(map_threads(of_block, row_blocks(len(values), centres, 1), n_jobs))
    return labels, total < LARGEST_VALUE


def row_blocks(n_items: int, centres: Floats, rows_each: int) -> list[slice]:
    """Equal slices whose number depends on the work alone, never on the threads."""
    k, d = centres.shape
    n_blocks = 1 << (n_items * rows_each * (k + 4) * (d + 4) // _STEPS_PER_BLOCK).bit_length()
    length = -(-n_items // n_blocks)
    return [slice(first, first + length) for first in range(0, n_items, length)]
