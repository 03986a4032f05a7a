"""The covariance of a mixture's estimates, by supplemented EM (Meng and Rubin 1991).

Let J be the Jacobian of one iteration of EM, and A that of the M-step in the complete data's
scores. The inverse of the observed information is (I − J)⁻¹ A. Both come from differences of the
steps, so this serves any covariance model, and gaps, noise and priors too.

The coordinates are each component's log proportion, and its mean and covariance in the whitened
rows u. Their scores are 1, uₐ, uₐ u_b and (uₐ² − 1) / 2. They are laid out as the lower triangle
of a symmetric matrix that has the mean in its first column.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from mixreg.arrays import Floats
from mixreg.compute.parallel import stop_if_cancelled
from mixreg.inference.survey import Survey
from mixreg.mixture.em import NoFit
from mixreg_gmm.em import full_covariances, mixture_of
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.model import Gaussians
from mixreg_gmm.state import Parameters

_MOST_COORDINATES = 1500
_MOST_SCORES = 10**8
_STEP = 3e-3  # Well above the tolerance of the M-steps that iterate.


class Linearised:
    """EM near a maximum. Raises `NoFit` if a step fails there."""

    def __init__(self, model: Gaussians, point: Parameters) -> None:
        self.model, self.point = model, point
        g, d, width = point.covariances.shape
        self._used = np.zeros((g + 1, d + 1, d + 1), bool)
        self._used[:g] = np.tri(d + 1) if width == d else np.eye(d + 1)
        self._used[:g, :, 0], self._used[g, 0, 0] = True, point.proportions[g] > 0
        self.owners = self._used.nonzero()[0]
        self._roots = np.linalg.cholesky(full_covariances(point))
        self._whiteners = np.linalg.inv(self._roots)
        self._moments = model.e_step(point)[1]
        of_em = self._slopes(lambda near: self._coordinates(model.m_step(model.e_step(near)[1])))
        of_m_step = self._differences(lambda step: self._coordinates(self._tilted(step)))
        sizes = self._moments.sizes[self.owners]
        self.covariance = np.linalg.pinv(np.eye(len(sizes)) - of_em) @ of_m_step / sizes

    @classmethod
    def of(cls, model: Gaussians, point: Parameters, n_scored: int) -> "Linearised | None":
        """None if it fails, or if it or the `scores` of ``n_scored`` rows would be too large."""
        size = len(model.reported(point))
        with suppress(NoFit):
            if 0 < size <= _MOST_COORDINATES and size * n_scored <= _MOST_SCORES:
                return cls(model, point)
        return None

    def scores(self, rows: Strips) -> Floats:
        """Rows x coordinates: the slopes of each row's log density."""
        n_jobs = self.model.control.n_jobs
        return self._slopes(lambda near: rows.evaluate(near, n_jobs).log_density, 1e-5)

    def of_estimates(self, survey: Survey | None) -> Floats:
        """The covariance of the reported estimates, as a sandwich for a ``survey``. NaN if the
        likelihood does not curve down."""
        slopes = self._slopes(self.model.reported)
        moves, rounding = slopes @ self.covariance, 1e-12 * self.model.reported(self.point) ** 2
        at_maximum = ((moves * slopes).sum(axis=1) >= -rounding).all()
        if survey is not None:
            slopes = moves @ survey.covariance(self.scores(self.model.rows))
        return np.where(at_maximum, moves @ slopes.T + slopes @ moves.T, np.nan) / 2

    def first_step(self, rows: Strips, posteriors: Floats) -> Callable[[Floats], Floats]:
        """`mixreg.inference.ThreeStep`'s ``first_step``."""
        scores = self.scores(rows)

        def influence(loadings: Floats) -> Floats:
            centred = loadings - (posteriors * loadings).sum(axis=1, keepdims=True)
            slope = (centred.T @ scores)[self.owners, range(len(self.owners))]
            return np.asarray(scores @ (slope @ self.covariance))

        return influence

    def _differences(self, function: Callable[[Floats], Floats], size: float = _STEP) -> Floats:
        columns = []
        for step in size * np.eye(len(self.owners)):
            stop_if_cancelled()
            columns.append((function(step) - function(-step)) / (2 * size))
        return np.transpose(columns)

    def _slopes(self, function: Callable[[Parameters], Floats], size: float = _STEP) -> Floats:
        return self._differences(lambda step: function(self._moved(step)), size)

    def _parts(self, step: Floats, of_scores: bool = False) -> tuple[Floats, Floats, Floats]:
        """A step as G + 1 numbers, and as vectors and matrices in the fitted units."""
        table = np.zeros(self._used.shape)
        table[self._used] = step
        lower, unit = table[:-1, 1:, 1:], np.eye(self._roots.shape[1])
        inner = lower + lower.mT + unit * (table[:-1, :1, :1] if of_scores else -lower)
        matrices = self._roots @ inner @ self._roots.mT
        if self.point.covariances.shape[2] == 1:
            matrices = matrices.diagonal(0, 1, 2)[:, :, None]
        return table[:, 0, 0], (self._roots @ table[:-1, 1:, :1])[:, :, 0], matrices

    def _moved(self, step: Floats) -> Parameters:
        (logs, means, covariances), point = self._parts(step), self.point
        proportions, volume = point.proportions * np.exp(logs), self.model.control.noise_volume
        return mixture_of(proportions, point.means + means, point.covariances + covariances, volume)

    def _tilted(self, step: Floats) -> Parameters:
        """The M-step, after each component's mean scores have changed by ``step``."""
        old = self._moments
        sizes, sums, products = self._parts(step * old.sizes[self.owners], of_scores=True)
        return self.model.m_step(
            old._replace(
                sizes=old.sizes + sizes, sums=old.sums + sums, products=old.products + products
            )
        )

    def _coordinates(self, mixture: Parameters) -> Floats:
        table, whiteners = np.zeros(self._used.shape), self._whiteners
        table[:, 0, 0] = np.log(np.maximum(mixture.proportions, 1e-300))
        table[:-1, 1:, :1] = whiteners @ (mixture.means - self.point.means)[:, :, None]
        table[:-1, 1:, 1:] = whiteners @ full_covariances(mixture) @ whiteners.mT
        return table[self._used]
