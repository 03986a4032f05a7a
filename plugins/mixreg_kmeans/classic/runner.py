"""Lloyd's, MacQueen's and Hartigan and Wong's algorithms, with R's arithmetic to the last bit.

The last bit decides ties, so the order and the brackets of the formulas in each step are binding.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import boolean, float64, int64, types

from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.compiled import Pointer, kernel
from mixreg.compute.parallel import stop_if_cancelled
from mixreg.compute.rmath import column_sums
from mixreg.errors import InputError
from mixreg_kmeans.classic.hartigan_wong import hartigan_wong_step
from mixreg_kmeans.classic.steps import (
    CONVERGED,
    EMPTIED,
    N_FIELDS,
    N_ITER,
    STAGE,
    Scratch,
    lloyd_step,
    macqueen_step,
)
from mixreg_kmeans.runs import Partition, Run, span_length

STEPS = {
    "Hartigan-Wong": hartigan_wong_step,
    "Lloyd": lloyd_step,
    "Forgy": lloyd_step,
    "MacQueen": macqueen_step,
}
_ROW, _TABLE, _INDICES = float64[::1], float64[:, ::1], int64[::1]
_SCRATCH = types.Tuple([_ROW, _TABLE, _INDICES, int64[:, ::1]])
_STEP = int64(
    _TABLE, types.Tuple([_TABLE, _INDICES, _ROW, _INDICES]), _SCRATCH, int64, boolean, int64
)


def best_of(
    algorithm: str, values: Floats, starts: Floats, max_iter: int, r_compat: bool
) -> Partition:
    """The earliest best run from ``starts``, which is starts x k x d."""
    n, (n_starts, k, d) = len(values), starts.shape
    centres, labels = starts.copy(), np.empty((n_starts, n), np.int64)
    withinss, progress = np.zeros((n_starts, k)), np.zeros((n_starts, N_FIELDS), np.int64)
    progress[:, N_ITER] = 1
    columns = np.zeros((d, lanes.padded(k)))
    scratch = np.empty(k), columns, np.empty(n, np.int64), np.empty((2, k), np.int64)
    state = values, centres, labels, withinss, progress, scratch
    settings = min(max_iter, 2**62), r_compat, span_length(columns.size + 32)
    while (stage := _advance(_pointer(algorithm), *state, *settings)) < CONVERGED:
        stop_if_cancelled()
    if stage == EMPTIED:
        empty = np.isnan(centres[progress[:, STAGE].argmax(), :, 0]).argmax()
        raise InputError(
            f"No row is nearest to starting centre {empty + 1}, so its cluster is empty. "
            "Give centres among the data, or use the default algorithm, which refills a cluster."
        )
    best = column_sums(withinss.T).argmin()
    n_iter, converged = int(progress[best, N_ITER]), bool(progress[best, STAGE] == CONVERGED)
    run = Run(starts[best], centres[best], withinss[best], n_iter, converged)
    return Partition(run, labels[best])


@cache
def _pointer(algorithm: str) -> Pointer:
    """Through a pointer, only the algorithm in use is compiled."""
    return Pointer(STEPS[algorithm], _STEP)


@kernel()
def _advance(
    step: Any,
    values: Floats,
    centres: Floats,
    labels: Ints,
    withinss: Floats,
    progress: Ints,
    scratch: Scratch,
    max_iter: int,
    r_compat: bool,
    span: int,
) -> int:
    """Take the starts in turn for ``span`` visits to rows, and return the stage of the latest."""
    for s in range(len(centres)):
        own = centres[s], labels[s], withinss[s], progress[s]
        while progress[s, STAGE] < CONVERGED and span > 0:
            span -= step(values, own, scratch, max_iter, r_compat, span)
        if progress[s, STAGE] < CONVERGED or progress[s, STAGE] == EMPTIED:
            break
    return int(progress[s, STAGE])
