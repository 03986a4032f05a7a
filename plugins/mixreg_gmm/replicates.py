"""EM on many tables from one set of parameters, as every bootstrap needs.

A small table is fitted in less time than Python takes to ask for it, so those go by the batch.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mixreg import CovarianceModel
from mixreg.arrays import Floats
from mixreg.compiled import kernel
from mixreg.lanes import WIDTH, to_strips
from mixreg_gmm.em import Control, NoFit, kernel_pointers, loop_settings, refit
from mixreg_gmm.loop import Prior, Rules, iterate
from mixreg_gmm.rows import Rows
from mixreg_gmm.state import (
    OK,
    UNFINISHED,
    Block,
    Memory,
    Mixture,
    Moments,
    Step,
    new_memory,
    new_moments,
)
from mixreg_gmm.sweep import sweep_kernel

_WORK_PER_BATCH = 10**6  # Multiplications in one pass over all of its tables.


class Refits(NamedTuple):
    """The results, stacked. The log-likelihood is NaN where there is no fit."""

    logliks: Floats
    proportions: Floats
    means: Floats
    covariances: Floats


def batch_size(n_rows: float, mixture: Mixture) -> int:
    """How many tables to pass to `refit_each` at once."""
    d = mixture.means.shape[1]
    return 1 + min(127, int(_WORK_PER_BATCH / ((n_rows + 30 * d) * mixture.covariances.size)))


def refit_each(
    model: CovarianceModel, start: Mixture, control: Control, tables: Floats, weights: Floats
) -> Refits:
    """`refit` to each of B x n x d ``tables``, with B x n ``weights``. Either B may be 1."""
    count, shape = max(len(tables), len(weights)), start.covariances.shape
    logliks, mixtures = np.full(count, np.nan), _stacked(start, count)
    if model.compiled and count > 1:
        padding = (0, -tables.shape[1] % WIDTH)
        strips = to_strips(np.pad(tables, ((0, 0), padding, (0, 0)), "edge").reshape(-1, shape[1]))
        step, rules, prior = loop_settings(model, shape, control, alone=False)
        _refit_batch(
            *kernel_pointers(sweep_kernel(bool(np.isnan(tables).any())), model),
            strips.reshape(len(tables), -1, shape[1], WIDTH),
            np.pad(weights, ((0, 0), padding)).reshape(len(weights), -1, WIDTH),
            start,
            mixtures,
            new_moments(*shape),
            _stacked(new_memory(*shape), count),
            step,
            rules,
            prior,
            control.max_iter,
            logliks,
        )
        return Refits(logliks, *mixtures[:3])
    for r in range(count):
        with suppress(NoFit):
            rows = Rows(tables[r % len(tables)], weights[r % len(weights)])
            fit = refit(model, rows, start, control)
            logliks[r] = fit.loglik
            for stack, array in zip(mixtures, fit.mixture, strict=True):
                stack[r] = array
    return Refits(logliks, *mixtures[:3])


def _stacked(arrays: tuple[Floats, ...], count: int) -> tuple[Floats, ...]:
    return tuple(array[None].repeat(count, axis=0) for array in arrays)


@kernel()
def _refit_batch(
    sweep: Callable[..., None],
    m_step: Callable[..., int],
    strips: Floats,
    weights: Floats,
    start: Mixture,
    mixtures: tuple[Floats, ...],
    moments: Moments,
    memories: tuple[Floats, ...],
    step: Step,
    rules: Rules,
    prior: Prior,
    max_iter: int,
    logliks: Floats,
) -> None:
    proportions, means, covariances, whiteners, log_heights = mixtures
    axes, shapes, volumes, counters = memories
    for r in range(len(logliks)):
        block = Block(strips[r % len(strips)], weights[r % len(weights)], np.empty((0, 0)))
        mixture = Mixture(proportions[r], means[r], covariances[r], whiteners[r], log_heights[r])
        memory = Memory(axes[r], shapes[r], volumes[r], counters[r])
        sweep(block, start, moments, np.empty((0, 0, 0)))
        progress = (UNFINISHED, 0, -math.inf)
        while progress[0] == UNFINISHED and progress[1] < max_iter:
            progress = iterate(
                sweep,
                m_step,
                block,
                mixture,
                moments,
                memory,
                step,
                rules,
                prior,
                progress,
                max_iter,
            )
        if progress[0] in (OK, UNFINISHED):
            logliks[r] = progress[2]
