"""The search for the maximum. On a long table it spends its passes on the runs that may win."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mixreg import InputError
from mixreg.arrays import Floats
from mixreg.compute.dask_tasks import map_tasks
from mixreg.data.sampling import sample_rows
from mixreg.mixture.choosing import Settings, from_random_starts
from mixreg.mixture.em import NoFit
from mixreg.mixture.product import Product
from mixreg.mixture.starts import FEWEST_CONTINUED, SAME_MAXIMUM, Maximum, maximise

_SAMPLE, _SAMPLED_STEPS, _FIRST_STEPS = 2000, 12, 3
_BEHIND = 20
_COARSE = 2e-6
"""For each row, the gain at which runs are first compared."""
_REACH = 100
"""A run stalls when so many steps like its last would not bring it to the best."""


def memberships(init: Any) -> Floats | None:
    """Classes x rows, from the setting."""
    if init is None:
        return None
    given = np.asarray(init)
    if given.ndim == 1 and not pd.isna(given).any():
        return pd.get_dummies(given).to_numpy(np.float64).T
    if given.ndim != 2 or given.dtype.kind not in "fiub" or not (given >= 0).all():
        raise InputError("init must hold a group for each row, or rows x classes of weights.")
    return given.T.astype(np.float64)


def from_memberships(z: Floats, model: Product, settings: Settings) -> Maximum:
    """One run, whose classes keep their numbers."""
    if model.n_classes != len(z):  # As in a bootstrap test.
        return by_stages(model, settings)
    return maximise(model, model.start_from(z)[None], settings.max_iter, settings.tol)


def by_stages(model: Product, settings: Settings, bics: list[float] | None = None) -> Maximum:
    """Every start takes some steps on a sample. The best go on with all the rows, and the leaders
    among those until they converge.

    ``bics`` collects those of a search. A fit that is well behind them is not polished to ``tol``.
    """
    n, size = len(model.rows), max(_SAMPLE, len(model.rows) // 50, 15 * model.n_parameters)
    if n < 3 * size or model.n_classes == 1:
        return from_random_starts(model, settings)
    sampled = model.on(model.rows.take(sample_rows(n, size)))
    generator = np.random.default_rng([settings.seed, model.n_classes])

    def climbed(on: Product, points: list[Maximum], most: int, tol: float) -> list[Maximum]:
        task = partial(_run, on, min(most, settings.max_iter), max(tol, settings.tol))
        runs = map_tasks(task, points, settings.n_jobs if on is model else 1, None)
        return sorted(filter(None, runs), key=lambda run: -run.loglik)

    try:
        points = sampled.random_starts(generator, settings.n_init)
    except NoFit:  # A column may have one value in the sample.
        return from_random_starts(model, settings)
    starts = [Maximum(point, -np.inf, 0, False, np.empty(0)) for point in points]
    runs = climbed(sampled, starts, _SAMPLED_STEPS, 1.0)
    starts = [
        replace(run, point=model.layout.lifted(run.point))
        for run in runs[: max(FEWEST_CONTINUED, settings.n_init // 5)]
    ]
    runs = climbed(model, starts, _FIRST_STEPS, coarse := _COARSE * n)
    # Two always finish, so that the best can be confirmed. Others do unless they stall.
    finished = climbed(model, runs[:2], settings.max_iter, coarse)
    for run in runs[2:]:
        behind = max(each.loglik for each in finished) - run.loglik if len(finished) > 1 else 0
        going = [run]
        if behind > _REACH * coarse:
            going = climbed(model, going, settings.max_iter, behind / _REACH)
            going = [each for each in going if each.loglik > run.loglik + 0.9 * behind]
        finished += climbed(model, going, settings.max_iter, coarse)
    runs = sorted(finished, key=lambda run: -run.loglik)
    bics, polished = [] if bics is None else bics, list[Maximum]()
    penalty = model.n_parameters * np.log(model.weights.sum())
    bics += [penalty - 2 * run.loglik for run in runs[:1]]
    tol = settings.tol if runs and bics[-1] < min(bics) + _BEHIND else model.comparing_tol
    for run in runs:
        # The leader goes on, and so does a run near it, unless it has found the same maximum.
        is_near = run.loglik > runs[0].loglik - 10 * coarse
        is_same = any(abs(each.loglik - run.loglik) < SAME_MAXIMUM for each in polished)
        goes_on = not polished or (is_near and not is_same)
        polished += climbed(model, [run], settings.max_iter, tol) if goes_on else [run]
    if not polished:
        return from_random_starts(model, settings)  # It says why, if all the rows fail too.
    best, *others = sorted(polished, key=lambda run: -run.loglik)
    logliks = np.array([run.loglik for run in (best, *others)])
    return replace(best, point=model.in_order(best.point), logliks=logliks)


def _run(model: Product, most_steps: int, tol: float, start: Maximum) -> Maximum | None:
    try:
        found = maximise(model, start.point[None], most_steps, tol)
    except NoFit:
        return None
    return replace(found, n_iter=start.n_iter + found.n_iter)
