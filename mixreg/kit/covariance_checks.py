"""The contract of a covariance model."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from mixreg import CovarianceModel
from mixreg.arrays import Floats
from mixreg.kit.estimator_checks import fit_checks
from mixreg.kit.findings import Check, NotChecked, require
from mixreg.kit.trials import N_ROWS, mixture_method, trial_for
from mixreg.references import resolve

_SLACK = 1e-7  # Relative. An M-step that iterates stops a little short.
_STEP = 1e-3
_EM_STEPS = 12


def covariance_checks(model: CovarianceModel) -> list[Check]:
    checks: list[Check] = [
        ("the M-step gives valid covariances", partial(is_positive_definite, model)),
        ("the M-step maximises the likelihood", partial(maximises, model)),
        ("EM never lowers the likelihood", partial(climbs, model)),
        ("the count of parameters", partial(counts_parameters, model)),
    ]
    if model.columns != "one":
        checks += fit_checks(mixture_method(), {"models": model.name})
    return checks


def is_positive_definite(model: CovarianceModel) -> None:
    for scatter, sizes in _problems(model):
        fitted = _m_step(model, scatter, sizes)
        require(np.allclose(fitted, fitted.mT), "A covariance matrix is not symmetric.")
        require(np.linalg.eigvalsh(fitted).min() > 0, "A covariance is not positive definite.")


def maximises(model: CovarianceModel) -> None:
    """What the M-step returns for other data is in the model too, and must not fit better."""
    random = np.random.default_rng(1)
    for scatter, sizes in _problems(model):
        best = _expected_loglik(_m_step(model, scatter, sizes), scatter, sizes)
        rivals = [scatter * factor for factor in (0.8, 0.99, 1.01, 1.25)]
        for step in (0.01, 0.3) * 10:
            change = np.eye(scatter.shape[1]) + step * random.normal(size=scatter.shape)
            rivals.append(change @ scatter @ change.mT)
        gain = (
            max(_expected_loglik(_m_step(model, r, sizes), scatter, sizes) for r in rivals) - best
        )
        require(
            gain <= _SLACK * abs(best),
            f"With G = {len(sizes)} and d = {scatter.shape[1]}, other covariances of this model "
            f"have a log-likelihood {gain:.3g} higher, so the M-step can lower it. "
            "Divide by the sizes, not by the sizes less one, and pool by size.",
        )


def climbs(model: CovarianceModel) -> None:
    start = np.arange(N_ROWS) * 3 // N_ROWS  # It mixes the groups, so EM has far to go.
    trial = trial_for(mixture_method(), {"models": model.name, "init": start, "tol": 1e-14})
    trial.X = trial.X.iloc[:, :1] if model.columns == "one" else trial.X
    logliks = np.array([trial.fitted(max_iter=count + 1).loglik_ for count in range(_EM_STEPS)])
    falls = logliks[:-1] - logliks[1:]
    require(
        falls.max() <= _SLACK * abs(logliks[0]),
        f"Iteration {falls.argmax() + 2} lowers the log-likelihood by {falls.max():.3g}.",
    )


def counts_parameters(model: CovarianceModel) -> None:
    """The free parameters are the directions in which the M-step's result can move."""
    for scatter, sizes in _problems(model):
        g, d, _ = scatter.shape
        slopes = []
        for k, i, j in zip(*np.nonzero(np.tril(np.ones_like(scatter))), strict=True):
            change = np.zeros_like(scatter)
            change[k, i, j] = change[k, j, i] = _STEP
            up, down = (_m_step(model, scatter + sign * change, sizes) for sign in (1, -1))
            slopes.append((up - down).ravel())
        found, stated = int(np.linalg.matrix_rank(slopes, rtol=1e-4)), model.n_parameters(g, d)
        require(
            found == stated,
            f"n_parameters({g}, {d}) is {stated}, and the M-step's covariances have {found} free "
            "parameters. Count those of the covariances only, not means or proportions.",
        )


def _problems(model: CovarianceModel) -> Iterator[tuple[Floats, Floats]]:
    """Scatter matrices and sizes, with distinct eigenvalues and unequal groups."""
    if model.compiled:
        raise NotChecked("The M-step is a kernel, which only EM can call.")
    random = np.random.default_rng(0)
    one, several = [(1, 1), (3, 1)], [(1, 3), (2, 2), (3, 4), (4, 3)]
    for g, d in {"one": one, "several": several, "any": several + one}[model.columns]:
        sizes = 20 + 15 * np.arange(g, dtype=np.float64)
        scales = np.arange(1, d + 1) * random.uniform(0.7, 1.4, (g, 1, d))
        rows = random.normal(size=(g, 20, d)) * scales + random.normal(size=(g, 20, 1))
        yield rows.mT @ rows * sizes[:, None, None] / 20, sizes


def _m_step(model: CovarianceModel, scatter: Floats, sizes: Floats) -> Floats:
    """G x d x d, whatever the model's structure."""
    full = model.structure == "full"
    given = scatter if full else np.diagonal(scatter, axis1=1, axis2=2)
    fitted = np.broadcast_to(resolve(model.m_step)(given.copy(), sizes.copy()), given.shape)
    return np.array(fitted if full else fitted[:, :, None] * np.eye(scatter.shape[1]))


def _expected_loglik(covariances: Floats, scatter: Floats, sizes: Floats) -> float:
    """−½ Σₖ (nₖ log det Σₖ + tr Σₖ⁻¹ Wₖ)"""
    traces = np.trace(np.linalg.solve(covariances, scatter), axis1=1, axis2=2)
    return float(-(sizes * np.linalg.slogdet(covariances)[1] + traces).sum() / 2)
