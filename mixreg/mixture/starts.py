"""Finds the maximum: many short runs, of which the best go on until they converge."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from mixreg.arrays import Floats, Ints
from mixreg.compute.dask_tasks import map_tasks
from mixreg.compute.parallel import stop_if_cancelled, thread_count
from mixreg.mixture.em import NoFit

if TYPE_CHECKING:
    from mixreg.mixture.model import Model

SHORT_STEPS = 20
FEWEST_CONTINUED = 5
SAMPLED_ROWS = 20_000
SAME_MAXIMUM = 0.01
"""Runs whose log-likelihoods are this close count as having found the same maximum."""
_NANOSECONDS_A_CALL = 2e8
_WORTH_THREADS = 2e6

LOGLIK, GAIN, STEPS = range(3)


class Runs(NamedTuple):
    """Runs that move together, one in each row. Each one's course depends on its start alone."""

    points: Floats
    states: Floats
    """`LOGLIK`, the `GAIN` that a step may still bring, the `STEPS` so far, and the model's own."""
    memory: np.ndarray
    """What the acceleration remembers."""
    failures: np.ndarray
    """Why a run failed, or None."""

    @classmethod
    def begin(cls, starts: Floats, memory: np.ndarray, n_states: int = 3) -> "Runs":
        states = np.zeros((len(starts), n_states))
        states[:, LOGLIK], states[:, GAIN] = -np.inf, np.inf
        return cls(starts.copy(), states, memory, np.empty(len(starts), object))

    def take(self, places: Ints | slice) -> "Runs":
        return Runs(*[array[places] for array in self])

    def best(self, count: int) -> "Runs":
        return self.take(np.argsort(-self.states[:, LOGLIK], kind="stable")[:count])


@dataclass(frozen=True)
class Maximum:
    """The best run, and the log-likelihood of every run that was continued; -inf if it failed."""

    point: Floats
    loglik: float
    n_iter: int
    converged: bool
    logliks: Floats
    earlier_point: Floats | None = None
    """Where the posteriors are taken, if not at `point`."""

    @property
    def n_recurred(self) -> int:
        return int((self.logliks >= self.loglik - SAME_MAXIMUM).sum())


def maximise(
    model: "Model[Any]", starts: Floats, max_iter: int, tol: float, n_jobs: int | None = 1
) -> Maximum:
    """Run every start briefly, a fifth of them to convergence, and the best to ``tol``.

    Raises `NoFit` if all fail.
    """
    n_continued = max(FEWEST_CONTINUED, len(starts) // 5)
    rough_tol, n_threads = max(tol, model.comparing_tol), thread_count(n_jobs)
    if len(starts) > n_continued:
        sampled = _on_a_sample(model)
        runs = sampled.new_runs(starts)
        _advance(sampled, runs, min(SHORT_STEPS, max_iter), rough_tol, n_threads)
        runs = runs.best(n_continued)
        if sampled is not model:
            runs = model.new_runs(np.array([model.layout.lifted(point) for point in runs.points]))
    else:
        runs = model.new_runs(starts)
    _advance(model, runs, max_iter, rough_tol, n_threads)
    runs = runs.best(len(starts))
    logliks = runs.states[:, LOGLIK]
    for place in range(len(logliks)):  # The best may yet collapse.
        if tol < rough_tol:
            _advance(model, runs.take(slice(place, place + 1)), max_iter, tol, 1)
        loglik, gain, n_steps = runs.states[place, :3].tolist()
        if math.isfinite(loglik):
            point, converged = runs.points[place], gain <= rough_tol
            return Maximum(point, loglik, int(n_steps), converged, logliks.copy())
    raise NoFit(runs.failures[0] or "the likelihood is not finite")


def tally_maxima(logliks: Iterable[float], resolution: float = SAME_MAXIMUM) -> pd.DataFrame:
    """The distinct maxima, best first, counting those within ``resolution`` as one; NaN failed."""
    logliks = list(logliks)
    counts: dict[float, int] = {}
    best = math.inf
    for loglik in sorted(filter(math.isfinite, logliks), reverse=True):
        best = best if best - loglik <= resolution else loglik
        counts[best] = counts.get(best, 0) + 1
    if failed := len(logliks) - sum(counts.values()):
        counts[math.nan] = failed
    return pd.DataFrame({"loglik": list(counts), "starts": list(counts.values())})


def _on_a_sample(model: "Model[Any]") -> "Model[Any]":
    """For the short runs on a large table: some rows, weighted to stand for them all."""
    rows = model.rows
    size = max(SAMPLED_ROWS, 50 * len(model.layout.free))
    if len(rows) < 2 * size:
        return model
    chances = np.minimum(1, rows.weights * size / rows.weights.sum())
    drawn = np.flatnonzero(np.random.default_rng(0).random(len(rows)) < chances)
    return model.on(rows.take(drawn, rows.weights[drawn] / chances[drawn]))


def _advance(model: "Model[Any]", runs: Runs, most_steps: int, tol: float, n_threads: int) -> None:
    """Climb until converged, or until ``most_steps`` have been taken since the start."""
    run_cost, count = model.cost * min(most_steps, 60), len(runs.points)
    if run_cost * count <= _WORTH_THREADS:
        _climb(model, most_steps, tol, runs)
        return
    if not runs.states[:, STEPS].any():  # Equal starts would take the same course.
        keys = np.array([point.tobytes() for point in runs.points], object)
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        if len(firsts) < count:
            _advance(model, distinct := runs.take(firsts), most_steps, tol, n_threads)
            for view, array in zip(runs, distinct, strict=True):
                view[...] = array[places]
            return
    n_threads = n_threads if model.gains_from_threads else 1
    together = int(min(_NANOSECONDS_A_CALL / run_cost, count / (4 * n_threads - 3))) or 1
    parts = [runs.take(slice(first, first + together)) for first in range(0, count, together)]
    label = f"Starts with {model.n_classes} classes" if run_cost * count > 1e9 else None
    climbed = map_tasks(partial(_climb, model, most_steps, tol), parts, n_threads, label)
    for part, further in zip(parts, climbed, strict=True):
        for view, array in zip(part, further, strict=True):
            view[...] = array


def _climb(model: "Model[Any]", most_steps: int, tol: float, runs: Runs) -> Runs:
    """The runs further on. This may be in another process. It pauses to let Ctrl-C in."""
    runs = Runs(*[array if array.flags.writeable else array.copy() for array in runs])
    at_once = max(1, int(_NANOSECONDS_A_CALL / (model.cost * len(runs.points))))
    for n_steps in range(int(runs.states[:, STEPS].min()), most_steps, at_once):
        stop_if_cancelled()
        model.advance(runs, min(n_steps + at_once, most_steps), tol)
        if not (runs.states[:, GAIN] > tol).any():
            break
    return runs
