"""What every algorithm shares: the result of one start, and work cut into short pieces."""

from typing import NamedTuple

import numpy as np

from mixreg.arrays import Floats, Ints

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
        return float(total_as_in_r(self.withinss))


class Partition(NamedTuple):
    """A run, with the cluster of every row."""

    run: Run
    labels: Ints


def total_as_in_r(withinss: Floats) -> Floats:
    """The sum along the last axis, in order and in extended precision."""
    return withinss.cumsum(axis=-1, dtype=np.longdouble)[..., -1].astype(np.float64)


def span_length(steps_each: int) -> int:
    """How many items one kernel call may take."""
    return max(1, STEPS_PER_CALL // steps_each)
