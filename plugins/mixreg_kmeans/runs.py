"""What every algorithm shares: the result of one start, and work cut into short pieces."""

from typing import NamedTuple

from mixreg.arrays import Floats, Ints
from mixreg.compute.rmath import column_sums

STEPS_PER_CALL = 2**26
"""Arithmetic steps in one kernel call, which Ctrl-C cannot interrupt."""


class Run(NamedTuple):
    """Where one start ended."""

    start: Floats
    centres: Floats
    withinss: Floats
    n_iter: int
    converged: bool

    @property
    def inertia(self) -> float:
        return float(column_sums(self.withinss[:, None])[0])


class Partition(NamedTuple):
    """A run, with the cluster of every row."""

    run: Run
    labels: Ints


def span_length(steps_each: int) -> int:
    """How many items one kernel call may take."""
    return max(1, STEPS_PER_CALL // steps_each)
