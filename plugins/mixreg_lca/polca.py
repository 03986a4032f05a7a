"""poLCA's own course to a maximum: its starts, its plain EM and its stopping rule."""

import math

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compiled import kernel
from mixreg.errors import InputError
from mixreg.inference.logit import curvature
from mixreg.parallel import stop_if_cancelled
from mixreg.rrandom import RRandom
from mixreg_lca.class_model import ClassModel
from mixreg_lca.starts import Maximum
from mixreg_lca.steps import class_step
from mixreg_lca.uncertainty import pseudo_inverse

MOST_RESTARTS = 1000
_LARGEST_FALL = 1e-7
_OVERFLOWING_ODDS = math.log(np.finfo(float).max)


def polca_maximum(
    model: ClassModel, stream: RRandom, n_starts: int, max_iter: int, tol: float
) -> Maximum:
    """The best of ``n_starts`` runs, the earliest on a tie. A run that fails starts afresh."""
    runs: list[Maximum] = []
    n_failed = 0
    while len(runs) < n_starts:
        run = _iterate(model, _start(model, stream), max_iter, tol)
        runs += [run] if run else []
        n_failed = 0 if run else n_failed + 1
        if n_failed == MOST_RESTARTS:
            raise InputError(
                f"poLCA's algorithm failed from {MOST_RESTARTS} starts in a row with "
                f"{model.n_classes} classes. Fit without r_compat."
            )
    logliks = np.array([run.loglik for run in runs])
    best = runs[int(logliks.argmax())]
    return Maximum(
        best.point, best.loglik, best.n_iter, best.converged, logliks, best.earlier_point
    )


def _start(model: ClassModel, stream: RRandom) -> Floats:
    shape = int(model.patterns.edges[-1]), model.n_classes
    draws = stream.runif(math.prod(shape)).reshape(shape).T if shape[1] > 1 else np.ones(shape)
    point = np.concatenate([draws.ravel(), model.structural_start(None, 1)[0]])
    _normalise(point, model.edges)
    return point


def _iterate(model: ClassModel, point: Floats, max_iter: int, tol: float) -> Maximum | None:
    data, shape, edges = model.patterns.packed, model.shape, model.edges
    by_newton = model.n_terms > 0 and model.n_classes > 1
    rows = np.empty((1 + model.n_classes if by_newton else 0, len(data.weights)))
    earlier, last = point, -math.inf
    for n_iter in range(max_iter + 1):
        stop_if_cancelled()
        following = np.empty(len(point))
        loglik = class_step(data, shape, point, following, rows)
        if math.isnan(loglik) or (by_newton and loglik - last < -_LARGEST_FALL):
            return None
        converged = loglik - last <= tol
        if converged or n_iter == max_iter:
            break
        if not _normalise(following, edges):
            return None
        if model.n_terms:
            following[edges[-1] :] = 0
        if by_newton:
            coefficients = _newton_step(model, point, rows[1:, : len(model.patterns)].T)
            if not (coefficients @ data.design).max() < _OVERFLOWING_ODDS:
                return None
            following[edges[-1] + model.n_terms :] = coefficients.ravel()
        earlier, point, last = point, following, loglik if n_iter else -math.inf
    return Maximum(point, loglik, n_iter, converged, np.array([loglik]), earlier)


@kernel()
def _normalise(counts: Floats, edges: Ints) -> bool:
    """Turn each set of counts into probabilities. False if a set has nothing to divide."""
    for run in range(len(edges) - 1):
        total = 0.0
        for p in range(edges[run], edges[run + 1]):
            total += counts[p]
        if not total > 0:
            return False
        for p in range(edges[run], edges[run + 1]):
            counts[p] /= total
    return True


def _newton_step(model: ClassModel, point: Floats, posteriors: Floats) -> Floats:
    """The next coefficients: one undamped step, with the curvature of the observed data."""
    design, weights = model.patterns.design, model.patterns.weights
    priors = model.priors(point, model.patterns)
    slope = (posteriors - priors)[:, 1:].T * weights @ design
    bend = curvature(design, priors, weights) - curvature(design, posteriors, weights)
    return model.coefficients(point) + (pseudo_inverse(bend) @ slope.ravel()).reshape(slope.shape)
