"""poLCA's own course to a maximum: its starts, its M-step and its stopping rule."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mixreg.arrays import Floats
from mixreg.errors import InputError
from mixreg.inference.logit import curvature
from mixreg.mixture.choosing import Settings
from mixreg.mixture.em import Iterate, NoFit, em
from mixreg.mixture.errors.information import pseudo_inverse
from mixreg.mixture.starts import Maximum
from mixreg.rrandom import RRandom
from mixreg_lca.class_model import PackedClasses
from mixreg_lca.model import normalise
from mixreg_lca.steps import class_step

MOST_RESTARTS = 1000
_LARGEST_FALL = 1e-7
_OVERFLOWING_ODDS = math.log(np.finfo(float).max)


def polca_maximum(model: PackedClasses, settings: Settings) -> Maximum:
    """The best of all starts, the earliest on a tie."""
    runs = [_run(model, settings) for _ in range(settings.n_starts(model))]
    logliks = np.array([run.loglik for run in runs])
    return replace(runs[int(logliks.argmax())], logliks=logliks)


def _run(model: PackedClasses, settings: Settings) -> Maximum:
    """A run that fails starts afresh."""
    by_newton = model.n_terms > 0 and model.n_classes > 1

    def stop(before: Iterate, now: Iterate) -> bool:
        gain = now.loglik - before.loglik if before.n_iter else math.inf
        if by_newton and gain < -_LARGEST_FALL:
            raise NoFit("the likelihood fell")
        return gain <= settings.tol

    steps = _NewtonSteps(model) if by_newton else model
    for _ in range(MOST_RESTARTS):
        try:
            before, now, stopped = em(
                steps, _start(model, settings.stream), settings.max_iter, stop
            )
        except NoFit:
            continue
        return Maximum(now.point, now.loglik, now.n_iter, stopped, np.empty(0), before.point)
    raise InputError(
        f"poLCA's algorithm failed from {MOST_RESTARTS} starts in a row with "
        f"{model.n_classes} classes. Fit without r_compat."
    )


def _start(model: PackedClasses, stream: RRandom) -> Floats:
    shape = int(model.rows.edges[-1]), model.n_classes
    draws = stream.runif(math.prod(shape)).reshape(shape).T if shape[1] > 1 else np.ones(shape)
    point = np.append(draws, model.even_membership())
    normalise(point, model.edges)
    return point


@dataclass(frozen=True)
class _NewtonSteps:
    """The coefficients take one undamped step, with the curvature of the observed data."""

    model: PackedClasses

    def e_step(self, point: Floats) -> tuple[float, tuple[Floats, Floats]]:
        model, counts = self.model, np.empty(len(point))
        rows = np.empty((1 + model.n_classes, len(model.rows.packed.weights)))
        loglik = class_step(model.rows.packed, model.shape, point, counts, rows)
        return loglik, (counts, rows[1:, : len(model.rows)].T)

    def m_step(self, stats: tuple[Floats, Floats], previous: Floats) -> Floats:
        model, (counts, posteriors) = self.model, stats
        design, weights, point = model.rows.design, model.weights, model.m_step(counts, previous)
        priors = model.priors(previous, model.rows)
        slope = (posteriors - priors)[:, 1:].T * weights @ design
        bend = curvature(design, priors, weights) - curvature(design, posteriors, weights)
        step = (pseudo_inverse(bend) @ slope.ravel()).reshape(slope.shape)
        every = model.split(point)[1]
        every[0], every[1:] = 0, model.coefficients(previous) + step
        if not (every[1:] @ design.T).max() < _OVERFLOWING_ODDS:
            raise NoFit("the odds overflowed")
        return point
