"""The inverse information of Gaussian components, by supplemented EM (Meng and Rubin 1991).

Let J be the Jacobian of one iteration of EM, and A that of the M-step in the complete data's
scores. The inverse of the observed information is (I − J)⁻¹ A. Both come from differences of the
steps, so this serves any covariance model, and gaps, noise and priors too.

The coordinates are the log proportions in each part of the table; then each component's mean, and
the lower triangle of its covariance, in the whitened rows u. Their scores are 1, uₐ, uₐ u_b and
(uₐ² − 1) / 2.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from mixreg.arrays import Floats
from mixreg.compute.parallel import stop_if_cancelled
from mixreg.inference.survey import Survey
from mixreg.mixture.em import NoFit
from mixreg.mixture.errors.linearised import Linearised
from mixreg_gmm.analyses.parts import Parts, Shared, pooled
from mixreg_gmm.em import full_covariances
from mixreg_gmm.kernels.strips import Evaluation, Strips
from mixreg_gmm.model import Gaussians
from mixreg_gmm.state import Moments, Parameters

_MOST_COORDINATES = 1500
_MOST_SCORES = 10**8
_STEP = 3e-3  # Well above the tolerance of the M-steps that iterate.


class Supplemented(Linearised):
    """Raises `NoFit` if a step fails near the maximum. ``scored`` replaces the parts' own rows
    in `scores`. With several parts, the estimates are their proportions."""

    def __init__(
        self, parts: Parts, point: Shared, survey: Survey | None, scored: Strips | None = None
    ) -> None:
        self.parts, self.point = parts, point
        self._scored = parts.rows if scored is None else [scored]
        g, d, width = point.components.covariances.shape
        self._triangle = np.tri(d, dtype=bool) if width == d else np.eye(d, dtype=bool)
        self._shape = g, d + int(self._triangle.sum())
        self._roots = np.linalg.cholesky(full_covariances(point.components))
        self._whiteners = np.linalg.inv(self._roots)
        stats = parts.e_step(point)[1]
        of_em = self._slopes(lambda near: self._coordinates(parts.m_step(parts.e_step(near)[1])))
        of_m_step = block_diag(self._of_shares(stats), self._of_components(pooled(stats)))
        inverse = np.linalg.pinv(np.eye(len(of_em)) - of_em.T) @ of_m_step
        super().__init__((inverse + inverse.T) / 2, survey)

    @classmethod
    def of(
        cls, parts: Parts, point: Shared, survey: Survey | None, scored: Strips | None = None
    ) -> Self | None:
        """None if it fails, or if it or its scores are too large."""
        size, n_scored = len(parts.model.reported(point.components)), 0
        if scored is not None or (survey is not None and survey.sampling):
            n_scored = len(scored) if scored else sum(map(len, parts.rows))
        if not 0 < size <= _MOST_COORDINATES or size * n_scored > _MOST_SCORES:
            return None
        with suppress(NoFit):
            return cls(parts, point, survey, scored)
        return None

    @classmethod
    def whole(
        cls,
        model: Gaussians,
        point: Parameters,
        survey: Survey | None,
        scored: Strips | None = None,
    ) -> Self | None:
        """`of` a table in one part."""
        whole = Shared(point, point.proportions[None])
        return cls.of(Parts(model, [model.rows]), whole, survey, scored)

    @cached_property
    def scores(self) -> Floats:
        of_shares = block_diag(*self._posteriors)
        return np.hstack([of_shares, self._own_scores.reshape(len(of_shares), -1)])

    def estimate_slopes(self) -> Floats:
        return self._estimate_slopes

    @cached_property
    def _estimate_slopes(self) -> Floats:
        if len(self.parts.rows) > 1:
            return self._slopes(lambda near: near.shares[:, :-1].ravel())
        return self._slopes(lambda near: self.parts.model.reported(self.parts.mixtures(near)[0]))

    def posterior_slope(self, loadings: Floats) -> Floats:
        [z], g = self._posteriors, len(loadings)
        centred = np.pad(loadings.T, ((0, 0), (0, 1)))
        centred -= (z * centred).sum(axis=1, keepdims=True)
        own = np.einsum("ik,ikt->kt", centred[:, :g], self._own_scores)
        return np.append((centred * z).sum(axis=0), own)

    def of_estimates(self) -> Floats:
        """NaN if the likelihood does not curve down, as it may where R's rule has stopped EM."""
        slopes = self.estimate_slopes()
        variances = (self.inverse @ slopes * slopes).sum(axis=0)
        sizes = np.abs(slopes).sum(axis=0) ** 2
        return np.where((variances >= -1e-9 * sizes).all(), super().of_estimates(), np.nan)

    @cached_property
    def _at_point(self) -> list[Evaluation]:
        return self._evaluated(self.point)

    @property
    def _posteriors(self) -> list[Floats]:
        return [found.posteriors for found in self._at_point]

    @cached_property
    def _own_scores(self) -> Floats:
        """Rows x components x their coordinates. A component's term of the density depends on
        its own coordinates alone, so one pass moves a coordinate of them all."""
        (g, size), shares = self._shape, np.zeros(self.point.shares.size)
        before = np.concatenate([found.log_density for found in self._at_point])

        def terms(step: Floats) -> Floats:
            found = self._evaluated(self._moved(np.append(shares, np.tile(step, g))))
            z, after = (np.concatenate([own[place] for own in found]) for place in (0, 1))
            return np.asarray(z[:, :g] * np.exp(after - before)[:, None])

        return np.ascontiguousarray(_differences(terms, size, 1e-5).transpose(1, 2, 0))

    def _evaluated(self, point: Shared) -> list[Evaluation]:
        parts = zip(self._scored, self.parts.mixtures(point), strict=True)
        return [rows.evaluate(mixture, self.parts.model.control.n_jobs) for rows, mixture in parts]

    def _slopes(self, function: Callable[[Shared], Floats]) -> Floats:
        size = self.point.shares.size + self._shape[0] * self._shape[1]
        return _differences(lambda step: function(self._moved(step)), size)

    def _of_shares(self, stats: list[Moments]) -> Floats:
        """A for the log proportions, whose scores add up to the sizes."""
        sizes = np.array([own.sizes for own in stats])

        def stepped(step: Floats) -> Floats:
            return _logs(self.parts.shares(sizes * (1 + step.reshape(sizes.shape))))

        return np.asarray(_differences(stepped, sizes.size, 1e-5).T / (sizes.ravel() + 1e-300))

    def _of_components(self, moments: Moments) -> Floats:
        """A for the rest: the M-step, after a component's mean score has changed."""
        sizes = moments.sizes[:-1].repeat(self._shape[1])

        def stepped(step: Floats) -> Floats:
            sums, products = self._in_fitted_units(step * sizes, of_scores=True)
            tilted = moments._replace(
                sums=moments.sums + sums, products=moments.products + products
            )
            return self._whitened(self.parts.model.m_step(tilted))

        return np.asarray(_differences(stepped, len(sizes)).T / sizes)

    def _in_fitted_units(self, step: Floats, of_scores: bool = False) -> tuple[Floats, Floats]:
        """The components' part of a step, as vectors and matrices."""
        step, d = step.reshape(self._shape), self._roots.shape[1]
        lower = np.zeros(self._roots.shape)
        lower[:, self._triangle] = step[:, d:]
        inner = lower + lower.mT if of_scores else lower + np.tril(lower, -1).mT
        matrices = self._roots @ inner @ self._roots.mT
        if self.point.components.covariances.shape[2] == 1:
            matrices = matrices.diagonal(0, 1, 2)[:, :, None]
        return (self._roots @ step[:, :d, None])[:, :, 0], matrices

    def _moved(self, step: Floats) -> Shared:
        (old, shares), (logs, rest) = self.point, np.split(step, [self.point.shares.size])
        means, covariances = self._in_fitted_units(rest)
        moved = old._replace(means=old.means + means, covariances=old.covariances + covariances)
        return Shared(moved, shares * np.exp(logs.reshape(shares.shape)))

    def _whitened(self, mixture: Parameters) -> Floats:
        shifts = self._whiteners @ (mixture.means - self.point.components.means)[:, :, None]
        spreads = self._whiteners @ full_covariances(mixture) @ self._whiteners.mT
        return np.hstack([shifts[:, :, 0], spreads[:, self._triangle]]).ravel()

    def _coordinates(self, point: Shared) -> Floats:
        return np.append(_logs(point.shares), self._whitened(point.components))


def _logs(shares: Floats) -> Floats:
    return np.log(np.maximum(shares, 1e-300)).ravel()


def _differences(function: Callable[[Floats], Floats], count: int, size: float = _STEP) -> Floats:
    """Central ones, along a new first axis."""
    slopes = []
    for step in size * np.eye(count):
        stop_if_cancelled()
        slopes.append((function(step) - function(-step)) / (2 * size))
    return np.array(slopes)
