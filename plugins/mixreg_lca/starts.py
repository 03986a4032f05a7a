"""Finds the maximum: many short runs, of which the best go on until they converge."""

import math
from dataclasses import dataclass

import numpy as np

from mixreg.arrays import Floats
from mixreg.errors import InputError
from mixreg.parallel import map_threads, stop_if_cancelled, thread_count
from mixreg_lca.acceleration import STEPS_PER_CYCLE, climb
from mixreg_lca.model import Model

SHORT_CYCLES = 8
FEWEST_CONTINUED = 5
SAME_MAXIMUM = 0.01
"""Runs whose log-likelihoods are this close count as having found the same maximum."""
COMPARING_TOL = 1e-6
_NANOSECONDS_A_CALL = 2e8
_WORTH_THREADS = 2e6


@dataclass(frozen=True)
class Maximum:
    """The best run, and the log-likelihood of every run that was continued (NaN if it failed)."""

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
    runs = _Runs(model, starts.copy(), -(-max_iter // STEPS_PER_CYCLE), n_jobs)
    n_continued = max(FEWEST_CONTINUED, len(starts) // 5)
    rough_tol = max(tol, COMPARING_TOL)
    if len(starts) > n_continued:
        runs.advance(rough_tol, SHORT_CYCLES)
        runs.keep_best(n_continued)
    runs.advance(rough_tol)
    logliks = runs.states[:, 0].copy()
    runs.keep_best(1)
    runs.advance(tol)
    loglik, gain, n_steps, _ = runs.states[0]
    if not math.isfinite(loglik):
        raise InputError(
            f"Every start failed with {model.n_classes} classes. Check the weights, or fit fewer."
        )
    logliks = -np.sort(-logliks)
    logliks[0] = loglik
    return Maximum(runs.points[0], float(loglik), int(n_steps), bool(gain <= rough_tol), logliks)


class _Runs:
    """Runs that move together. Each one's course depends on its start alone."""

    def __init__(self, model: Model, points: Floats, most_cycles: int, n_jobs: int | None) -> None:
        self.model, self.points, self.most_cycles = model, points, most_cycles
        self.n_threads = thread_count(n_jobs)
        self.states = np.tile([-np.inf, np.inf, 0.0, 1.0], (len(points), 1))
        self.cycle_cost = STEPS_PER_CYCLE * model.cost

    def keep_best(self, count: int) -> None:
        best = np.argsort(-self.states[:, 0], kind="stable")[:count]  # Failures sort last.
        self.points, self.states = self.points[best], self.states[best]

    def advance(self, tol: float, n_cycles: int | None = None) -> None:
        """Climb until converged, or until ``n_cycles`` have been taken since the start."""
        limit = min(n_cycles or self.most_cycles, self.most_cycles)
        run_cost, count = self.cycle_cost * min(limit, 50), len(self.points)
        n_threads = self.n_threads if run_cost * count > _WORTH_THREADS else 1
        together = int(min(_NANOSECONDS_A_CALL / run_cost, count / (4 * n_threads - 3))) or 1
        parts = [slice(first, first + together) for first in range(0, count, together)]
        label = f"Starts with {self.model.n_classes} classes" if run_cost * count > 1e9 else None
        map_threads(lambda part: self._climb(part, tol, limit), parts, n_threads, label)

    def _climb(self, part: slice, tol: float, limit: int) -> None:
        model, points, states = self.model, self.points[part], self.states[part]
        arguments = type(model).step, model.patterns.packed, model.shape, model.edges
        at_once = max(1, int(_NANOSECONDS_A_CALL / (self.cycle_cost * len(points))))
        while (moving := states[:, 1] > tol).any():
            n_cycles = min(at_once, limit - int(states[moving, 2].max()) // STEPS_PER_CYCLE)
            if n_cycles <= 0:
                return
            stop_if_cancelled()
            climb(*arguments, points, states, n_cycles, tol)
