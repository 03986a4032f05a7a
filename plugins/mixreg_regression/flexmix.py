"""flexmix's own steps, for ``r_compat``: whole M-steps, its variances and its rule for stopping."""

from dataclasses import dataclass, replace

import numpy as np

from mixreg.arrays import Floats
from mixreg.mixture.em import NoFit
from mixreg.mixture.layout import LEAST
from mixreg.mixture.responses import NORMAL
from mixreg.mixture.starts import Maximum
from mixreg_regression.model import Regressions
from mixreg_regression.starts import fitted_to, pooled

TOLERANCE, MAX_ITER, LEAST_SHARE = 1e-6, 200, 0.05


@dataclass(frozen=True)
class AsInFlexmix(Regressions):
    """Its BIC counts rows, also where people are the units."""

    def fit_statistics(self, point: Floats, logliks: Floats, outputs: Floats) -> dict[str, float]:
        return {"BIC": self.n_parameters * np.log(self.rows.n_rows) - 2 * self.weights @ logliks}


def softened(z: Floats) -> Floats:
    """What flexmix makes of classes x units of a partition."""
    soft = np.where(z > 0, 0.9, 0.1)
    return np.asarray(soft / soft.sum(axis=0))


def follow(model: Regressions, z: Floats, max_iter: int, tol: float) -> tuple[int, Maximum]:
    """From classes x units of memberships: the number of classes that are left, and their fit."""
    point, loglik, n_iter, converged = pooled(model), -np.inf, 0, False
    while n_iter < max_iter and not converged:
        kept = z @ model.weights >= LEAST_SHARE * model.weights.sum()
        if not kept[: model.first].all() or kept.sum() <= model.first:
            raise NoFit("flexmix would drop the class of zeros, or every regression")
        if kept.all():
            point = _m_step(model, z, point)
        else:  # The rows of a dropped class join the others, but do not yet add to their shares.
            model = replace(model, n_classes=int(kept.sum()))
            z = z[kept] + LEAST * (z[kept] @ model.weights)[:, None]
            point = _m_step(model, z / z.sum(axis=0), pooled(model))
            model.split(point)[1][:] = model.split(fitted_to(model, z, point))[1]
        before = loglik
        loglik, _, z = model.evaluate(point)
        n_iter, converged = n_iter + 1, abs(loglik - before) < tol * (abs(loglik) + 0.1)
    return model.n_classes, Maximum(point, loglik, n_iter, converged, np.array([loglik]))


def _m_step(model: Regressions, z: Floats, point: Floats) -> Floats:
    if model.response.code != NORMAL:
        return fitted_to(model, z, point)
    # One least-squares fit serves all classes, whatever their variances.
    variances, n = model.places[:, -1], len(model.rows.y)
    point = fitted_to(model, z, point)
    point[variances] = point[variances].mean()
    point = fitted_to(model, z, point, 1)
    n *= model.n_classes if model.shared[-1] else 1
    point[variances] *= n / (n - len(model.whitening))
    return point
