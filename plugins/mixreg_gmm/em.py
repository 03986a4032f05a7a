"""EM for one covariance model: the public face of the kernels.

rows, control = Rows(values), Control()
start = rows.partition_moments(labels, np.zeros(g + 1), width_of(model, d))
fit = run_em(model, rows, start, control)
posteriors = rows.evaluate(fit.mixture).posteriors
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, cast

import numpy as np

from mixreg import CovarianceModel, MixregError, PluginError
from mixreg.arrays import Floats
from mixreg.compiled import Pointer
from mixreg.parallel import stop_if_cancelled
from mixreg.references import Reference, resolve
from mixreg_gmm import state
from mixreg_gmm.loop import Prior, Progress, Rules, factorise, iterate
from mixreg_gmm.prior import DataPrior, no_prior
from mixreg_gmm.rows import Rows
from mixreg_gmm.state import Memory, Mixture, Moments, Step
from mixreg_gmm.sweep import Sweep

_WORK_PER_CALL = 5e8  # Multiplications, after which Ctrl-C gets its chance.
_REASONS = {
    state.SINGULAR: "a covariance matrix became singular",
    state.EMPTY: "a component lost all its rows",
}


class NoFit(MixregError):
    """This model has no fit from this start. The message says why."""


@dataclass(frozen=True)
class Control:
    """The settings of EM. These defaults are R's; `mixreg_gmm.safeguards` makes mixreg's."""

    tol: float = 1e-5
    max_iter: int = 10_000
    unit: float = 1.0
    """The variance that the bounds on singularity are multiples of."""
    n_values: float = math.inf
    """n d. Once abs(ℓ) passes six times this, EM stops at a change of ``tol`` times this."""
    patience: int = 0
    """See `mixreg_gmm.state.Step`."""
    equal_proportions: bool = False
    noise_volume: float = math.inf
    prior: DataPrior | None = None
    ridge: Floats | None = None
    """For each column, scatter that is added to the data's and shared among the components."""
    n_jobs: int | None = 1


@dataclass(frozen=True)
class Fit:
    """Where a run of EM ended. The moments and log-likelihood are those of ``mixture``."""

    model: CovarianceModel
    mixture: Mixture
    moments: Moments
    memory: Memory
    n_iter: int
    converged: bool
    ridged: bool = False

    @property
    def loglik(self) -> float:
        return float(self.moments.scores[0])


def width_of(model: CovarianceModel, d: int) -> int:
    """The last dimension of the model's matrices: diagonal models keep diagonals only."""
    return d if model.structure == "full" else 1


def m_step(model: CovarianceModel, moments: Moments, control: Control) -> Mixture:
    """mclust's stand-alone M-step: it starts cold, and fails only on a plain singularity."""
    g, d = moments.centres.shape
    if control.prior and model.prior and model.prior(g, d, True).about_shrunken_means:
        more = control.prior.shrinkage_scatter(moments)
        control = replace(control, ridge=more if control.ridge is None else control.ridge + more)
    memory = state.new_memory(*moments.products.shape)
    return _run(model, None, moments, memory, control, 0, -math.inf).mixture


def e_step(rows: Rows, mixture: Mixture, n_jobs: int | None = 1) -> Moments:
    """The moments under ``mixture``; ``scores[0]`` is its log-likelihood."""
    moments = state.new_moments(*mixture.whiteners.shape)
    rows.sweep(mixture, moments, n_jobs)
    return moments


def run_em(model: CovarianceModel, rows: Rows, start: Moments, control: Control) -> Fit:
    """EM from the moments ``start``, which it leaves as they are. Raises `NoFit`."""
    memory = state.new_memory(*start.products.shape)
    return _run(model, rows, _copy(start), memory, control, 0, -math.inf)


def refit(model: CovarianceModel, rows: Rows, mixture: Mixture, control: Control) -> Fit:
    """EM from the posteriors that ``mixture`` gives these rows."""
    memory = state.new_memory(*mixture.covariances.shape)
    return _run(model, rows, e_step(rows, mixture, control.n_jobs), memory, control, 0, -math.inf)


def continue_em(model: CovarianceModel, rows: Rows, fit: Fit, control: Control) -> Fit:
    """Go on from ``fit`` with another model's M-step, warm-started."""
    moments, memory = _copy(fit.moments), _copy(fit.memory)
    further = _run(model, rows, moments, memory, control, fit.n_iter, fit.loglik)
    return replace(further, model=fit.model)


def mixture_of(
    proportions: Floats, means: Floats, covariances: Floats, noise_volume: float = math.inf
) -> Mixture:
    """A mixture from G proportions, G x d means, and G x d x d covariances or G x d variances.

    With a noise component, the proportions end with its share.
    """
    g, d = means.shape
    mixture = state.new_mixture(g, d, covariances.shape[2] if covariances.ndim == 3 else 1)
    mixture.proportions[: len(proportions)], mixture.means[:] = proportions, means
    mixture.covariances[:] = covariances.reshape(mixture.covariances.shape)
    if status := factorise(mixture, 1.0, -math.log(noise_volume)):
        raise NoFit(_REASONS[status])
    return mixture


def full_covariances(mixture: Mixture) -> Floats:
    """G x d x d, also for a diagonal model."""
    g, d, width = mixture.covariances.shape
    if width == d:
        return mixture.covariances
    matrices = np.zeros((g, d, d))
    matrices[:, range(d), range(d)] = mixture.covariances[:, :, 0]
    return matrices


def loop_settings(
    model: CovarianceModel, shape: tuple[int, ...], control: Control, alone: bool
) -> tuple[Step, Rules, Prior]:
    """``control`` as the kernels take it, for EM or for an M-step ``alone``."""
    g, d, width = shape
    # One normal has no way to collapse, so R does not bound its variances.
    step = Step(model.variant, 0.0 if alone or g == 1 else state.EPSILON, control.patience)
    rules = Rules(
        float(control.tol),
        6.0 * control.n_values,
        control.tol * control.n_values,
        0.0 if alone else state.TAU,
        float(control.unit),
        bool(control.equal_proportions),
        -math.log(control.noise_volume),
    )
    prior = control.prior.terms(model, g, alone) if control.prior else no_prior(d, width)
    if control.ridge is not None:
        prior.scatter[range(d), np.arange(d) % width] += control.ridge / g
    return step, rules, prior


def kernel_pointers(sweep: Sweep, model: CovarianceModel) -> tuple[Pointer, Pointer]:
    """The first two arguments of the compiled loop."""
    return _sweep_pointer(sweep), _step_pointer(model.m_step)


def _run(
    model: CovarianceModel,
    rows: Rows | None,
    moments: Moments,
    memory: Memory,
    control: Control,
    n_iter: int,
    loglik: float,
) -> Fit:
    """EM on ``rows``; without them, a stand-alone M-step."""
    g, d, width = moments.products.shape
    mixture, alone = state.new_mixture(g, d, width), rows is None
    settings = loop_settings(model, (g, d, width), control, alone)
    loop = _loop(model, rows, control.n_jobs)
    batch = 0 if rows is None else 1 + int(_WORK_PER_CALL / (g * d * width * (len(rows) + 300 * d)))
    status = state.UNFINISHED
    while status == state.UNFINISHED and n_iter < control.max_iter:
        stop_if_cancelled()
        progress, last = (status, n_iter, loglik), min(n_iter + batch, control.max_iter)
        status, n_iter, loglik = loop(mixture, moments, memory, *settings, progress, last)
    if status in _REASONS:
        raise NoFit(_REASONS[status])
    return Fit(
        model, mixture, moments, memory, n_iter, status == state.OK, control.ridge is not None
    )


def _loop(model: CovarianceModel, rows: Rows | None, n_jobs: int | None) -> Callable[..., Progress]:
    """`iterate`, given its sweep, M-step and rows; compiled if all three allow it."""
    if model.compiled and rows is not None and (block := rows.only_block()) is not None:
        return partial(iterate, *kernel_pointers(rows.kernel, model), block)
    step = _step_pointer(model.m_step) if model.compiled else _plain_step(model)

    def sweep(rows: Rows, mixture: Mixture, moments: Moments, _: Floats) -> None:
        rows.sweep(mixture, moments, n_jobs)

    return partial(cast(Any, iterate).py_func, sweep, step, rows)


@cache
def _sweep_pointer(sweep: Sweep) -> Pointer:
    return Pointer(sweep, state.SWEEP)


@cache
def _step_pointer(m_step: Reference) -> Pointer:
    return Pointer(resolve(m_step), state.M_STEP)


def _plain_step(model: CovarianceModel) -> Callable[..., int]:
    """An M-step in NumPy, given the kernels' signature."""
    function = resolve(model.m_step)

    def step(scatter: Floats, sizes: Floats, covariances: Floats, _: Memory, step: Step) -> int:
        given = scatter if model.structure == "full" else scatter[:, :, 0]
        try:
            with np.errstate(all="ignore"):
                fitted = np.broadcast_to(function(given, sizes), given.shape)
        except np.linalg.LinAlgError:
            return state.SINGULAR
        except Exception as error:
            message = f"The M-step of {model.name} failed: {type(error).__name__}: {error}"
            raise PluginError(message) from error
        covariances[:] = fitted.reshape(covariances.shape)
        variances = np.diagonal(fitted, axis1=1, axis2=2) if fitted.ndim == 3 else fitted
        return state.OK if variances.min() > step.tiny else state.SINGULAR

    return step


def _copy(arrays: Any) -> Any:
    return arrays._make([array.copy() for array in arrays])
