"""Where a mixture of regressions starts."""

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from mixreg.arrays import Floats
from mixreg.mixture.em import NoFit
from mixreg.mixture.responses import NORMAL
from mixreg.mixture.starts import GAIN, LOGLIK, SAME_MAXIMUM

if TYPE_CHECKING:
    from mixreg_regression.model import Regressions

_SAMPLED_UNITS, _SAMPLED_STEPS = 4000, 30
_MOST_NEWTON_STEPS = 200


def pooled(model: "Regressions") -> Floats:
    """The point at which every class has the least-squares line of all rows, on the link."""
    rows, count = model.rows, len(model.places)
    x, y = rows.x * rows.spread(rows.weights), model.response.rough_eta(rows) - rows.offset
    line = np.linalg.lstsq(x @ rows.x.T, x @ y)[0]
    dispersion = np.mean((y - line @ rows.x) ** 2) if model.response.code == NORMAL else 0.5
    dispersions = np.full((count, 1), dispersion + rows.rounding)
    return model.joined(np.tile(line, (count, 1)), dispersions, model.even_membership())


def fitted_to(
    model: "Regressions", z: Floats, point: Floats, most_steps: int = _MOST_NEWTON_STEPS
) -> Floats:
    """The whole M-step for classes x units of memberships, by Newton's steps from ``point``."""
    z, roots = z * model.weights, model.layout.to_roots
    for _ in range(most_steps):
        before, point = point, model.m_step(model.accumulate(point, z), point)
        if np.abs(roots(point) - roots(before)).max() < 1e-9:
            break
    return point


def random_starts(model: "Regressions", generator: np.random.Generator, count: int) -> Floats:
    """They are drawn on a sample. On a long table they also take their first steps there, and
    those that meet at a maximum become equal, so that one run serves them all."""
    n = len(model.rows)
    if n > _SAMPLED_UNITS:
        model = model.on(model.rows.take(generator.choice(n, _SAMPLED_UNITS, replace=False)))
    starts = _drawn(model, generator, count)
    if n < 5 * _SAMPLED_UNITS:
        return starts
    model.advance(runs := model.new_runs(starts), _SAMPLED_STEPS, SAME_MAXIMUM)
    logliks = runs.states[:, LOGLIK]
    ended = np.flatnonzero(np.isfinite(logliks) & (runs.states[:, GAIN] <= SAME_MAXIMUM))
    for run in ended:
        first = ended[np.argmax(np.abs(logliks[ended] - logliks[run]) < SAME_MAXIMUM)]
        runs.points[run] = runs.points[first]
    return np.where(np.isfinite(logliks)[:, None], runs.points, starts)


def _drawn(model: "Regressions", generator: np.random.Generator, count: int) -> Floats:
    """By turns, each class is fitted to a few random units, or to a band of the residuals.

    A random partition of many rows would give every class the same line.
    """
    rows, k, n = model.rows, len(model.places), len(model.rows)
    starts = np.tile(middle := pooled(model), (count, 1))
    if k == 1:
        return starts
    (eta, dispersions), normal = model.predictors(middle, rows), model.response.code == NORMAL
    residuals = rows.summed(model.response.rough_eta(rows) - eta[:1])[0] / rows.sizes
    ranks = np.argsort(np.argsort(residuals + generator.normal(0, 1e-9 * residuals.std(), n))) / n
    few = (len(rows.x) + 1) / rows.sizes.mean()
    for number, start in enumerate(starts):
        # Each class also sees the whole table as a tenth of a row, so that it has every term.
        z = np.full((model.n_classes, n), 0.1 / rows.n_rows)
        if number % 4 == 1:
            cuts = generator.dirichlet(np.full(k, 2.0)).cumsum()[:-1]
            z[model.first + np.searchsorted(cuts, ranks), range(n)] += 1
        else:
            for own in z[model.first :]:
                size = int(np.ceil(few * generator.choice([1, 2, 4])))
                seeds = generator.choice(n, size, p=rows.weights / rows.weights.sum())
                own[seeds] += 1 / rows.weights[seeds]
        with suppress(NoFit), np.errstate(all="ignore"):
            lines = model.parts(fitted_to(model, z, middle, 1 if normal else 5))[0]
            start[:] = model.joined(lines, dispersions / k, model.even_membership())
    return starts
