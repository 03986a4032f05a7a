"""The EM loop. It runs compiled; with a plain M-step or rows in several blocks, as Python."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute.compiled import kernel, pointer_at
from mixreg_gmm.kernels.matrices import callable_small_kernel, whiten
from mixreg_gmm.state import (
    EMPTY,
    EPSILON,
    NEEDS_E_STEP,
    OK,
    SINGULAR,
    UNDER_WAY,
    UNFINISHED,
    Memory,
    Moments,
    Parameters,
    RowBlock,
    Step,
)

_LOG_2PI = math.log(2 * math.pi)
_COLLINEAR = 1e-12  # Less of a column's variance than this is lost in the rounding of the sums.


class Rules(NamedTuple):
    """What stays fixed during one run."""

    tol: float
    loglik_cap: float
    """EM stops when the change is at most tol (1 + abs(ℓ)), if abs(ℓ) is at most this cap."""
    capped_tol: float
    """The change at which it stops otherwise."""
    least_size: float
    unit: float
    """The M-step sees scatter in multiples of this, which makes its bounds relative."""
    equal_proportions: bool
    log_noise_density: float
    """−inf if there is no noise component."""


class Prior(NamedTuple):
    """A conjugate prior, as terms added to the moments. All are 0 if there is none."""

    mean: Floats
    mean_rows: float
    """κ: the rows at ``mean`` that the means are shrunk by."""
    scatter_rows: float
    scatter: Floats
    extra_rows: float


Progress: TypeAlias = tuple[float, float, float]
"""A run's status, iterations and log-likelihood."""
STATUS, N_ITER, LOGLIK = range(3)


@kernel()
def advance(
    sweep: Callable[..., None],
    an_m_step: Callable[..., int],
    plan: Ints,
    blocks: RowBlock,
    mixtures: Parameters,
    moments: Moments,
    memories: Memory,
    progress: Floats,
    step: Step,
    rules: Rules,
    prior: Prior,
    at_once: int,
    max_iter: int,
) -> bool:
    """Give each unfinished one of the stacked runs up to ``at_once`` more iterations, and say
    whether any still is. ``plan`` has rows of M-steps' addresses and of their variants."""
    strips, weights, known = blocks
    proportions, means, covariances, whiteners, log_heights = mixtures
    centres, sizes, sums, products, scores = moments
    axes, shapes, volumes, counters = memories
    unfinished = False
    for r in range(len(progress)):
        status, n_iter, loglik = progress[r, STATUS], progress[r, N_ITER], progress[r, LOGLIK]
        if status not in UNDER_WAY or n_iter >= max_iter:
            continue
        status, n_iter, loglik = iterate(
            sweep,
            pointer_at(plan[0, r % plan.shape[1]], an_m_step),
            RowBlock(strips[r % len(strips)], weights[r % len(weights)], known),
            Parameters(proportions[r], means[r], covariances[r], whiteners[r], log_heights[r]),
            Moments(centres[r], sizes[r], sums[r], products[r], scores[r]),
            Memory(axes[r], shapes[r], volumes[r], counters[r]),
            Step(plan[1, r % plan.shape[1]], step.tiny, step.patience),
            rules,
            prior,
            (status, n_iter, loglik),
            min(n_iter + at_once, max_iter),
        )
        progress[r, STATUS], progress[r, N_ITER], progress[r, LOGLIK] = status, n_iter, loglik
        unfinished |= status == UNFINISHED and n_iter < max_iter
    return unfinished


@kernel(no_cpython_wrapper=True, no_cfunc_wrapper=True)
def iterate(
    sweep: Callable[..., None],
    m_step: Callable[..., int],
    block: Any,
    mixture: Parameters,
    moments: Moments,
    memory: Memory,
    step: Step,
    rules: Rules,
    prior: Prior,
    progress: Progress,
    last_iteration: float,
) -> Progress:
    """Alternate M-steps from ``moments`` and E-steps, until EM stops or ``last_iteration``.

    If that is 0, make one M-step alone.
    """
    began, n_iter, loglik = progress
    scatter, sizes = np.empty(mixture.covariances.shape), np.empty(len(mixture.means))
    no_results = np.empty((0, 0, 0))
    if began == NEEDS_E_STEP:
        sweep(block, mixture, moments, no_results)
    while True:
        status = fit_means(moments, rules, prior, mixture, scatter, sizes)
        status = status or m_step(scatter, sizes, mixture.covariances, memory, step)
        status = status or factorise(mixture, rules.unit, rules.log_noise_density)
        if status or not last_iteration:
            return status, n_iter, loglik
        sweep(block, mixture, moments, no_results)
        n_iter, previous, loglik = n_iter + 1, loglik, moments.scores[0]
        size = abs(loglik)
        allowed = rules.tol * (1.0 + size) if size <= rules.loglik_cap else rules.capped_tol
        if not size < 1e299:
            return SINGULAR, n_iter, loglik
        if abs(loglik - previous) <= allowed:
            return OK, n_iter, loglik
        if n_iter >= last_iteration:
            return UNFINISHED, n_iter, loglik


@callable_small_kernel
def fit_means(
    moments: Moments,
    rules: Rules,
    prior: Prior,
    mixture: Parameters,
    scatter: Floats,
    sizes: Floats,
) -> int:
    """The proportions and means, and the ``scatter`` and ``sizes`` that the covariances need."""
    g, d, width = scatter.shape
    proportions, means = mixture.proportions, mixture.means
    total = 0.0
    for k in range(g + 1):
        total += moments.sizes[k]
    proportions[g] = moments.sizes[g] / total
    for k in range(g):
        n = moments.sizes[k]
        if not n > rules.least_size:
            return EMPTY
        proportions[k] = (1.0 - proportions[g]) / g if rules.equal_proportions else n / total
        sizes[k] = n + prior.extra_rows
        for a in range(d):
            means[k, a] = moments.centres[k, a] + moments.sums[k, a] / n
        # W = Σ z c cᵀ − (Σ z c)(Σ z c)ᵀ / n, and the prior adds Λ + κn/(κ + n) (x̄ − m)(x̄ − m)ᵀ.
        pull = prior.scatter_rows * n / (prior.scatter_rows + n)
        for a in range(d):
            for place in range(min(a + 1, width)):
                b = place if width > 1 else a
                entry = moments.products[k, a, place] - moments.sums[k, a] * moments.sums[k, b] / n
                entry += pull * (means[k, a] - prior.mean[a]) * (means[k, b] - prior.mean[b])
                scatter[k, a, place] = entry = (entry + prior.scatter[a, place]) / rules.unit
                if width > 1:
                    scatter[k, b, a] = entry
        for a in range(d):
            means[k, a] += prior.mean_rows / (prior.mean_rows + n) * (prior.mean[a] - means[k, a])
    return OK


@callable_small_kernel
def factorise(mixture: Parameters, unit: float, log_noise_density: float) -> int:
    """Multiply the covariances by ``unit``, and derive what the E-step needs.

    A covariance that only rounding keeps from being singular is refused: it would win any search.
    """
    proportions, means, covariances, whiteners, log_heights = mixture
    g, d, width = covariances.shape
    for k in range(g):
        log_det = 0.0
        for a in range(d):
            for b in range(width):
                covariances[k, a, b] *= unit
            variance = covariances[k, a, a if width > 1 else 0]
            if not (4.0 * EPSILON * means[k, a]) ** 2 < variance < math.inf:
                return SINGULAR
            if width == 1:
                whiteners[k, a, 0] = 1.0 / math.sqrt(variance)
                log_det += math.log(variance)
        if width > 1:
            log_det = whiten(covariances[k], whiteners[k], _COLLINEAR)
        if math.isnan(log_det):
            return SINGULAR
        log_heights[k] = math.log(proportions[k]) - 0.5 * (d * _LOG_2PI + log_det)
    log_heights[g] = math.log(proportions[g]) + log_noise_density
    return OK
