"""Gaussian components as the engine's model: the fused pass in place of `Product`'s blocks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mixreg import CovarianceModel, InputError
from mixreg.arrays import Floats, Ints
from mixreg_gmm import em
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.state import Moments, Parameters

Tables = tuple[Floats, Floats]
"""B x n x d values and B x n weights. Either B may be 1."""

_WORK_PER_BATCH = 10**6  # Multiplications in one pass over all of its tables.


@dataclass(frozen=True)
class Gaussians:
    """The `Steps` of `mixreg.mixture.em`, and `Refittable`. Its points are `Parameters`."""

    rows: Strips
    covariance: CovarianceModel
    n_classes: int
    control: em.Control
    centre: Floats | float = 0.0
    scale: Floats | float = 1.0
    """With ``centre``, what takes the reported estimates to the data's units."""
    published: Parameters | None = None
    """What is reported for the fit itself, if not its point: R's can be a step ahead."""

    @property
    def weights(self) -> Floats:
        return np.ones(len(self.rows)) if self.rows.weights is None else self.rows.weights

    @property
    def batch(self) -> int:
        d = self.rows.n_columns
        size = self.n_classes * d * em.width_of(self.covariance, d)
        return 1 + min(127, int(_WORK_PER_BATCH / ((self.rows.n_observed + 30 * d) * size)))

    def e_step(self, point: Parameters) -> tuple[float, Moments]:
        moments = em.e_step(self.rows, point, self.control.n_jobs)
        return float(moments.scores[0]), moments

    def m_step(self, stats: Moments, previous: Parameters | None = None) -> Parameters:
        return em.m_step(self.covariance, stats, self.control)

    def labels(self, names: list[str]) -> pd.MultiIndex:
        """What each of `reported` is."""
        pairs = [
            ("variance", names[a]) if a == b else ("covariance", f"{names[a]}, {names[b]}")
            for a, b in zip(*self._pairs(), strict=True)
        ]
        parts = [("proportion", "")], [("mean", name) for name in names], pairs
        numbers = range(1, self.n_classes + 1)
        labels = [(what, k, which) for part in parts for k in numbers for what, which in part]
        return pd.MultiIndex.from_tuples(labels, names=["parameter", "cluster", "variables"])

    def reported(self, point: Parameters) -> Floats:
        """The proportions, means and covariances."""
        return self._flat(self.published or point)

    def _flat(self, point: Parameters) -> Floats:
        """For a stack of points, a row for each."""
        (first, second), scale = self._pairs(), np.broadcast_to(self.scale, self.rows.n_columns)
        covariances = point.covariances[..., first, second % point.covariances.shape[-1]]
        means, covariances = (
            point.means * scale + self.centre,
            covariances * scale[first] * scale[second],
        )
        flat = [each.reshape(*means.shape[:-2], -1) for each in (means, covariances)]
        return np.concatenate([point.proportions[..., :-1], *flat], axis=-1)

    def simulate(self, point: Parameters, generator: np.random.Generator, count: int) -> Tables:
        rows, n = self.rows, round(self.rows.n_observed)
        values, _ = sample(point, count * n, generator)
        if rows.has_gaps:
            chances = None if rows.weights is None else rows.weights / rows.n_observed
            like = generator.choice(len(rows), len(values), p=chances)
            values[np.isnan(rows.values)[like]] = np.nan
        return values.reshape(count, n, -1), np.ones((1, n))

    def reweighted(self, weights: Floats) -> Tables:
        return self.rows.values[None], weights

    def refit(
        self, starts: list[Parameters], tables: Tables, max_iter: int
    ) -> tuple[Floats, Floats]:
        runs = [em.refit_each(self.covariance, start, self.control, *tables) for start in starts]
        logliks = np.array([each for each, _ in runs])
        best = np.nan_to_num(logliks, nan=-np.inf).argmax(axis=0), np.arange(logliks.shape[1])
        return logliks[best], np.array([self._flat(points) for _, points in runs])[best]

    def _pairs(self) -> tuple[Ints, ...]:
        d = self.rows.n_columns
        return np.triu_indices(d) if self.covariance.structure == "full" else np.diag_indices(d)


def sample(mixture: Parameters, n: int, generator: np.random.Generator) -> tuple[Floats, Ints]:
    """n rows, and their components."""
    g, d, width = mixture.covariances.shape
    if mixture.proportions[g]:
        raise InputError("The noise component has a volume but no place, so it has no sample.")
    sizes = generator.multinomial(n, mixture.proportions[:g])
    values, start = generator.standard_normal((n, d)), 0
    roots = np.sqrt(mixture.covariances) if width == 1 else np.linalg.cholesky(mixture.covariances)
    for size, mean, root in zip(sizes.tolist(), mixture.means, roots, strict=True):
        part = values[start : start + size]
        part[:] = mean + (part * root.T if width == 1 else part @ root.T)
        start += size
    order = generator.permutation(n)
    return values[order], np.arange(g).repeat(sizes)[order]
