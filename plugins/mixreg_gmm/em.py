"""EM for one covariance model: the public face of the kernels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mixreg import CovarianceModel
from mixreg.arrays import Floats, Ints
from mixreg.compute.lanes import WIDTH, to_strips
from mixreg.limits import require_memory
from mixreg.mixture.em import NoFit
from mixreg_gmm import state
from mixreg_gmm.covariance.prior import DataPrior, no_prior
from mixreg_gmm.kernels.batch import Batch, Settings, member
from mixreg_gmm.kernels.loop import LOGLIK, STATUS, Rules, factorise
from mixreg_gmm.kernels.strips import NONE_KNOWN, Strips
from mixreg_gmm.kernels.sweep import sweep_kernel
from mixreg_gmm.state import Memory, Moments, Parameters, RowBlock, Step

_NO_ROWS = RowBlock(np.empty((0, 0, WIDTH)), np.empty((0, WIDTH)), NONE_KNOWN)
_NEVER_AHEAD = ("VEE", "EVE", "VVE", "VEV")
_REASONS = {
    state.SINGULAR: "a covariance matrix became singular",
    state.EMPTY: "a component lost all its rows",
}


@dataclass(frozen=True)
class Control:
    """The settings of EM. These defaults are R's; `mixreg_gmm.problem` makes mixreg's."""

    tol: float = 1e-5
    max_iter: int = 10_000
    unit: float = 1.0
    """The variance that the bounds on singularity are multiples of."""
    n_values: float = math.inf
    """n d. Once abs(ℓ) passes six times this, EM stops at a change of ``tol`` times this."""
    patience: int = 0
    """See `mixreg_gmm.state.Step`."""
    takes_lone_rows: bool = False
    """Whether a stand-alone M-step is made where `r_refuses_step`."""
    equal_proportions: bool = False
    noise_volume: float = math.inf
    prior: DataPrior | None = None
    ridge: Floats | None = None
    """For each column, scatter that is added to the data's and shared among the components."""
    n_jobs: int | None = 1


@dataclass
class Fit:
    """Where one of some ``runs`` ended. The moments and log-likelihood are those of `mixture`."""

    model: CovarianceModel
    runs: Batch
    place: int
    loglik: float
    n_iter: int
    converged: bool
    ridged: bool = False
    start: Moments | None = None
    """From a search: the moments that EM began with."""
    from_subset: bool = False
    maxima: list[float] = field(default_factory=list)
    """From a search: the log-likelihood that each of the cell's starts reached, or NaN."""

    @cached_property
    def mixture(self) -> Parameters:
        return member(self.runs.mixtures, self.place)

    @cached_property
    def moments(self) -> Moments:
        return member(self.runs.moments, self.place)

    @property
    def memory(self) -> Memory:
        return member(self.runs.memories, self.place)

    @property
    def r_steps_ahead(self) -> bool:
        """Whether R would report the parameters of one more M-step than its labels come from."""
        proportions, sizes = self.mixture.proportions, self.moments.sizes
        if len(sizes) < 3 or proportions[-1] or self.model.name in _NEVER_AHEAD:
            return False
        lag = np.square(proportions - sizes / sizes.sum()).sum()
        return self.from_subset or bool(lag > state.TAU)


def fitted(outcome: Fit | NoFit) -> Fit:
    """The fit, or else raise the reason that there is none."""
    if isinstance(outcome, NoFit):
        raise outcome
    return outcome


def width_of(model: CovarianceModel, d: int) -> int:
    """The last dimension of the model's matrices: diagonal models keep diagonals only."""
    return d if model.structure == "full" else 1


def m_step(model: CovarianceModel, moments: Moments, control: Control) -> Parameters:
    """mclust's stand-alone M-step: it starts cold, and fails only on a plain singularity."""
    return fitted(run_each([model], None, moments, control)[0]).mixture


def e_step(rows: Strips, mixture: Parameters, n_jobs: int | None = 1) -> Moments:
    """The moments under ``mixture``; ``scores[0]`` is its log-likelihood."""
    moments = state.new_moments(*mixture.whiteners.shape)
    rows.sweep(mixture, moments, n_jobs)
    return moments


def run_each(
    models: Sequence[CovarianceModel], rows: Strips | None, start: Moments, control: Control
) -> list[Fit | NoFit]:
    """EM from ``start`` for models of one width; without ``rows``, a stand-alone M-step of each."""
    if control.prior and len(models) > 1:  # Its terms differ from model to model.
        return [run_each([model], rows, start, control)[0] for model in models]
    (g, d), model = start.centres.shape, models[0]
    shrunken = control.prior and model.prior and model.prior(g, d, True).about_shrunken_means
    if control.prior and shrunken and rows is None:
        more = control.prior.shrinkage_scatter(start)
        control = replace(control, ridge=more if control.ridge is None else control.ridge + more)
    runs = Batch.from_moments(start, width_of(model, d), len(models))
    fits = _finished(runs, models, rows, control)
    if rows is not None or control.takes_lone_rows:
        return fits
    return [
        NoFit("R's M-step refuses a group of one row")
        if r_refuses_step(model, start.sizes[:g], control)
        else fit
        for model, fit in zip(models, fits, strict=True)
    ]


def r_refuses_step(model: CovarianceModel, sizes: Floats | Ints, control: Control) -> bool:
    """R's stand-alone M-step for EEE fails on a component of one row, which its EM takes."""
    return model.name == "EEE" and not control.prior and bool(sizes.min() <= 1)


def refit_each(
    model: CovarianceModel, start: Parameters, control: Control, tables: Floats, weights: Floats
) -> tuple[Floats, Parameters]:
    """EM from ``start`` on each of B x n x d ``tables``, with B x n ``weights``; either B may be 1.

    Returns the log-likelihoods, NaN where there is no fit, and the stacked parameters.
    """
    count, (_, n, d) = max(len(tables), len(weights)), tables.shape
    runs = Batch.from_mixture(start, count)
    settings = _settings(model, runs, control, alone=False)
    if model.compiled and count > 1:
        padding = (0, -n % WIDTH)
        strips = to_strips(np.pad(tables, ((0, 0), padding, (0, 0)), "edge").reshape(-1, d))
        blocks = RowBlock(
            strips.reshape(len(tables), -1, d, WIDTH),
            np.pad(weights, ((0, 0), padding)).reshape(len(weights), -1, WIDTH),
            NONE_KNOWN,
        )
        sweep = sweep_kernel(bool(np.isnan(tables).any()))
        runs.finish_compiled([model], blocks, sweep, settings, control.max_iter)
    else:
        for r in range(count):
            rows = Strips(tables[r % len(tables)], weights[r % len(weights)])
            runs.finish_in_python(r, model, rows, 1, settings, control.max_iter)
    failed = np.isin(runs.progress[:, STATUS], list(_REASONS))
    return np.where(failed, np.nan, runs.progress[:, LOGLIK]), runs.mixtures


def refit(model: CovarianceModel, rows: Strips, mixture: Parameters, control: Control) -> Fit:
    """EM from the posteriors that ``mixture`` gives these rows."""
    return fitted(_finished(Batch.from_mixture(mixture, 1), [model], rows, control)[0])


def continue_em(model: CovarianceModel, rows: Strips, fit: Fit, control: Control) -> Fit:
    """Go on from ``fit`` with another model's M-step, warm-started."""
    further = fitted(_finished(fit.runs.resumed(fit.place), [model], rows, control)[0])
    further.model = fit.model
    return further


def mixture_of(
    proportions: Floats, means: Floats, covariances: Floats, noise_volume: float = math.inf
) -> Parameters:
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


def full_covariances(mixture: Parameters) -> Floats:
    """G x d x d, also for a diagonal model."""
    _, d, width = mixture.covariances.shape
    return mixture.covariances if width == d else diagonal_matrices(mixture.covariances[:, :, 0])


def diagonal_matrices(variances: Floats) -> Floats:
    """G x d x d, from G x d."""
    g, d = variances.shape
    require_memory(8 * g * d * d, f"Holding {d:,} x {d:,} covariances", "Use fewer columns.")
    matrices = np.zeros((g, d, d))
    matrices[:, range(d), range(d)] = variances
    return matrices


def projected_covariances(mixture: Parameters, directions: Floats) -> Floats:
    """Vᵀ Γₖ V for d x m ``directions`` V, without a diagonal model's d x d matrices."""
    matrices = mixture.covariances
    return directions.T @ (
        matrices * directions if matrices.shape[2] == 1 else matrices @ directions
    )


def _settings(model: CovarianceModel, runs: Batch, control: Control, alone: bool) -> Settings:
    """``control`` as the kernels take it, for EM or for an M-step ``alone``."""
    _, g, d, width = runs.moments.products.shape
    # A normal that must hold every row has no way to collapse, so R does not bound its variances.
    unbounded = alone or (g == 1 and control.noise_volume == math.inf)
    step = Step(model.variant, 0.0 if unbounded else state.EPSILON, control.patience)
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


def _finished(
    runs: Batch, models: Sequence[CovarianceModel], rows: Strips | None, control: Control
) -> list[Fit | NoFit]:
    settings = _settings(models[0], runs, control, alone=rows is None)
    block = _NO_ROWS if rows is None else rows.only_block()
    if block is not None and all(model.compiled for model in models):
        blocks = RowBlock(block.strips[None], block.weights[None], block.known)
        sweep = sweep_kernel(False) if rows is None else rows.kernel
        runs.finish_compiled(models, blocks, sweep, settings, control.max_iter)
    else:
        for place, model in enumerate(models):
            runs.finish_in_python(place, model, rows, control.n_jobs, settings, control.max_iter)
    ridged = control.ridge is not None
    return [
        NoFit(_REASONS[status])
        if status in _REASONS
        else Fit(models[place], runs, place, loglik, int(n_iter), status == state.OK, ridged)
        for place, (status, n_iter, loglik) in enumerate(runs.progress.tolist())
    ]
