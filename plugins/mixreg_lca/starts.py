"""Finds the maximum: many short runs, of which the best go on until they converge."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from mixreg.arrays import Floats
from mixreg.errors import InputError
from mixreg.parallel import stop_if_cancelled, thread_count
from mixreg.spreading import map_tasks
from mixreg_lca.ascent import GAIN, LOGLIK, STEPS, climb, new_runs, pointer_to
from mixreg_lca.model import Model

SHORT_STEPS = 20
FEWEST_CONTINUED = 5
SAMPLED_PATTERNS = 20_000
SAME_MAXIMUM = 0.01
"""Runs whose log-likelihoods are this close count as having found the same maximum."""
COMPARING_TOL = 1e-6
_NANOSECONDS_A_CALL = 2e8
_WORTH_THREADS = 2e6


@dataclass(frozen=True)
class Maximum:
    """The best run, and the log-likelihood of every run that was continued."""

    point: Floats
    loglik: float
    n_iter: int
    converged: bool
    logliks: Floats
    earlier_point: Floats | None = None
    """Where poLCA takes its posteriors."""

    @property
    def n_recurred(self) -> int:
        return int((self.logliks >= self.loglik - SAME_MAXIMUM).sum())


def maximise(
    model: Model, starts: Floats, max_iter: int, tol: float, n_jobs: int | None = 1
) -> Maximum:
    """Run every start briefly, a fifth of them to convergence, and the best to ``tol``."""
    n_continued = max(FEWEST_CONTINUED, len(starts) // 5)
    rough_tol = max(tol, COMPARING_TOL)
    if len(starts) > n_continued:
        sampled = _on_a_sample(model)
        runs = _Runs(sampled, starts, n_jobs)
        runs.advance(min(SHORT_STEPS, max_iter), rough_tol)
        runs.keep_best(n_continued)
        if sampled is not model:
            # No answer is ruled out for being absent from the sample.
            runs.points[:, : model.edges[-1]] += 1e-4
            runs = _Runs(model, runs.points, n_jobs)
    else:
        runs = _Runs(model, starts, n_jobs)
    runs.advance(max_iter, rough_tol)
    logliks = -np.sort(-runs.states[:, LOGLIK])
    runs.keep_best(1)
    if tol < rough_tol:
        runs.advance(max_iter, tol)
    loglik, gain, n_steps = runs.states[0, [LOGLIK, GAIN, STEPS]]
    if not math.isfinite(loglik):
        raise InputError(
            f"Every start failed with {model.n_classes} classes. Check the weights, or fit fewer."
        )
    logliks[0] = loglik
    return Maximum(runs.points[0], float(loglik), int(n_steps), bool(gain <= rough_tol), logliks)


def _on_a_sample(model: Model) -> Model:
    """For the short runs on a large table: some patterns, weighted to stand for them all."""
    rows = model.patterns
    size = max(SAMPLED_PATTERNS, 50 * len(model.free))
    if len(rows) < 2 * size:
        return model
    chances = np.minimum(1, rows.weights * size / rows.weights.sum())
    drawn = np.flatnonzero(np.random.default_rng(0).random(len(rows)) < chances)
    return model.on(rows.take(drawn, rows.weights[drawn] / chances[drawn]))


class _Runs:
    """Runs that move together. Each one's course depends on its start alone."""

    def __init__(self, model: Model, starts: Floats, n_jobs: int | None) -> None:
        self.model, self.points, self.n_threads = model, starts.copy(), thread_count(n_jobs)
        self.states, self.spaces = new_runs(starts, model.edges)

    def keep_best(self, count: int) -> None:
        best = np.argsort(-self.states[:, LOGLIK], kind="stable")[:count]
        self.points, self.states = self.points[best], self.states[best]
        self.spaces = self.spaces[best]

    def advance(self, most_steps: int, tol: float) -> None:
        """Climb until converged, or until ``most_steps`` have been taken since the start."""
        run_cost, count = self.model.cost * min(most_steps, 60), len(self.points)
        n_threads = self.n_threads if run_cost * count > _WORTH_THREADS else 1
        together = int(min(_NANOSECONDS_A_CALL / run_cost, count / (4 * n_threads - 3))) or 1
        parts = [slice(first, first + together) for first in range(0, count, together)]
        label = f"Starts with {self.model.n_classes} classes" if run_cost * count > 1e9 else None
        arrays = self.points, self.states, self.spaces
        climbed = map_tasks(
            partial(_climb, self.model, most_steps, tol),
            [tuple(array[part] for array in arrays) for part in parts],
            n_threads,
            label,
            here=run_cost * count <= _WORTH_THREADS,
        )
        for part, runs in zip(parts, climbed, strict=True):
            self.points[part], self.states[part], self.spaces[part] = runs


def _climb(
    model: Model, most_steps: int, tol: float, runs: tuple[Floats, ...]
) -> tuple[Floats, Floats, Floats]:
    """The points, states and spaces of some runs, further on. It may be in another process."""
    points, states, spaces = (np.require(array, requirements="W") for array in runs)
    arguments = pointer_to(type(model).step), model.patterns.packed, model.shape, model.edges
    at_once = max(1, int(_NANOSECONDS_A_CALL / (model.cost * len(states))))
    for n_steps in range(int(states[:, STEPS].min()), most_steps, at_once):
        stop_if_cancelled()
        climb(*arguments, points, states, spaces, min(n_steps + at_once, most_steps), tol)
        if not (states[:, GAIN] > tol).any():
            break
    return points, states, spaces
