"""Components that the parts of a table share, each part in its own proportions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mixreg.arrays import Floats
from mixreg_gmm.em import e_step, mixture_of
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.model import Gaussians
from mixreg_gmm.state import Moments, Parameters


class Shared(NamedTuple):
    """Components, and parts x (G + 1) of their proportions, with noise last."""

    components: Parameters
    shares: Floats


@dataclass(frozen=True)
class Parts:
    """The `Steps` of `mixreg.mixture.em`."""

    model: Gaussians
    rows: list[Strips]

    def mixtures(self, point: Shared) -> list[Parameters]:
        _, means, covariances, *_ = point.components
        volume = self.model.control.noise_volume
        return [mixture_of(own, means, covariances, volume) for own in point.shares]

    def e_step(self, point: Shared) -> tuple[float, list[Moments]]:
        parts = zip(self.rows, self.mixtures(point), strict=True)
        stats = [e_step(rows, mixture, self.model.control.n_jobs) for rows, mixture in parts]
        return float(sum(own.scores[0] for own in stats)), stats

    def m_step(self, stats: list[Moments], previous: Shared | None = None) -> Shared:
        sizes = np.array([own.sizes for own in stats])
        return Shared(self.model.m_step(pooled(stats)), self.shares(sizes))

    def shares(self, sizes: Floats) -> Floats:
        shares = sizes / sizes.sum(axis=1, keepdims=True)
        if self.model.control.equal_proportions:
            shares[:, :-1] = shares[:, :-1].mean(axis=1, keepdims=True)
        return np.asarray(shares)


def pooled(parts: list[Moments]) -> Moments:
    """The sum of moments that have the same centres."""
    _, *terms = zip(*parts, strict=True)
    return Moments(parts[0].centres, *(np.sum(each, axis=0) for each in terms))
