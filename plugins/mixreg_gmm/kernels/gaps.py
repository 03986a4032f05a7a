"""The part of the E-step that deals with missing values, one strip of rows at a time.

With precision P = Γ⁻¹, and c = x − μ set to 0 at a row's missing columns m, those columns have the
conditional covariance C = (P_mm)⁻¹ and the conditional mean μ_m − C (P c)_m. Once they are filled
in, the density of the observed columns is the full density times (2π)^(m/2) det(C)^(1/2).
So only matrices of the size of the gap are inverted, once for each run of rows with one pattern.
"""

import math
from typing import NamedTuple

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import WIDTH, fma, load, store
from mixreg_gmm.state import Parameters

_HALF_LOG_2PI = 0.5 * math.log(2 * math.pi)


class Gaps(NamedTuple):
    """The workspace of one sweep. A run is a stretch of the strip's rows with the same gaps."""

    precisions: Floats
    runs: Ints
    """For each run: its first row, its end, its number of gaps, then their columns.
    A run that ends at 0 closes the list."""
    conditionals: Floats
    """For each component, every run's C, end to end."""
    pulls: Floats
    """P c"""
    log_factors: Floats
    scatter: Floats
    """Σ z C, which the filled-in values lack."""


@kernel()
def new_gaps(mixture: Parameters) -> Gaps:
    """The workspace, with P = whitenerᵀ whitener."""
    whiteners = mixture.whiteners
    g, d, width = whiteners.shape
    precisions = np.zeros((g, d, width))
    for k in range(g):
        for c in range(d):
            if width == 1:
                precisions[k, c, 0] = whiteners[k, c, 0] ** 2
                continue
            for a in range(c + 1):
                for b in range(c + 1):
                    precisions[k, a, b] += whiteners[k, c, a] * whiteners[k, c, b]
    runs = np.empty((WIDTH + 1, 3 + d), np.int64)
    conditionals = np.empty((g, WIDTH * d * width))
    scatter = np.zeros((g, d, width))
    return Gaps(precisions, runs, conditionals, np.empty((d, WIDTH)), np.empty(WIDTH), scatter)


@kernel(allocates=False)
def find_gaps(strip: Floats, gaps: Gaps) -> bool:
    """List the runs of a d x WIDTH strip, and say whether there are any."""
    runs = gaps.runs
    n_runs = 0
    for row in range(WIDTH):
        m = 0
        for a in range(len(strip)):
            if math.isnan(strip[a, row]):
                runs[n_runs, 3 + m] = a
                m += 1
        continues = n_runs > 0 and runs[n_runs - 1, 1] == row and runs[n_runs - 1, 2] == m
        for a in range(m if continues else 0):
            continues &= runs[n_runs - 1, 3 + a] == runs[n_runs, 3 + a]
        if continues:
            runs[n_runs - 1, 1] = row + 1
        elif m:
            runs[n_runs, 0], runs[n_runs, 1], runs[n_runs, 2] = row, row + 1, m
            n_runs += 1
    runs[n_runs, 1] = 0
    return n_runs > 0


@kernel(allocates=False)
def fill_gaps(k: int, centred: Floats, gaps: Gaps) -> None:
    """Put component k's conditional means in the gaps of ``centred[k]``; set ``log_factors``."""
    precisions, runs, conditionals, pulls, log_factors, _ = gaps
    _, d, width = precisions.shape
    log_factor = lanes.full(0.0)
    for a in range(d):
        c = load(centred, k, a)
        store(lanes.if_less(c, np.inf, c, 0.0), centred, k, a)
        if width == 1:
            if_missing = _HALF_LOG_2PI - 0.5 * math.log(precisions[k, a, 0])
            log_factor += lanes.if_less(c, np.inf, 0.0, if_missing)
    store(log_factor, log_factors, 0)
    if width == 1:
        return

    for a in range(d):
        pull = lanes.full(0.0)
        for b in range(d):
            pull = fma(load(centred, k, b), precisions[k, a, b], pull)
        store(pull, pulls, a)
    run = at = 0
    while runs[run, 1]:
        first, end, m = runs[run, 0], runs[run, 1], runs[run, 2]
        for a in range(m):
            for b in range(m):
                conditionals[k, at + a * m + b] = precisions[k, runs[run, 3 + a], runs[run, 3 + b]]
        run_factor = m * _HALF_LOG_2PI - 0.5 * _invert(conditionals, k, at, m)
        for row in range(first, end):
            log_factors[row] = run_factor
            for a in range(m):
                value = 0.0
                for b in range(m):
                    value -= conditionals[k, at + a * m + b] * pulls[runs[run, 3 + b], row]
                centred[k, runs[run, 3 + a], row] = value
        run, at = run + 1, at + m * m


@kernel(allocates=False)
def add_conditional_covariances(z: Floats, gaps: Gaps) -> None:
    """Add Σ z C of the strip to ``gaps.scatter``."""
    precisions, runs, conditionals, _, _, scatter = gaps
    g, _, width = precisions.shape
    run = at = 0
    while runs[run, 1]:
        m = runs[run, 2]
        for k in range(g):
            size = 0.0
            for row in range(runs[run, 0], runs[run, 1]):
                size += z[k, 0, row]
            for a in range(m):
                column = runs[run, 3 + a]
                if width == 1:
                    scatter[k, column, 0] += size / precisions[k, column, 0]
                    continue
                for b in range(a + 1):
                    scatter[k, column, runs[run, 3 + b]] += size * conditionals[k, at + a * m + b]
        run, at = run + 1, at + m * m


@kernel(allocates=False)
def _invert(store: Floats, k: int, at: int, m: int) -> float:
    """Gauss-Jordan, in place, on the m x m matrix at ``store[k, at]``. Returns its log det."""
    log_det, det = 0.0, 1.0
    for p in range(m):
        pivot = store[k, at + p * m + p]
        if not 1e-8 < det < 1e8:
            log_det, det = log_det + math.log(det), 1.0
        det *= pivot
        store[k, at + p * m + p] = 1.0
        for b in range(m):
            store[k, at + p * m + b] /= pivot
        for a in range(m):
            if a != p:
                factor, store[k, at + a * m + p] = store[k, at + a * m + p], 0.0
                for b in range(m):
                    store[k, at + a * m + b] -= factor * store[k, at + p * m + b]
    return log_det + math.log(det)
