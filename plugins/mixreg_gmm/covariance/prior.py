"""mclust's conjugate prior (Fraley and Raftery 2007), which keeps covariances from collapsing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mixreg import CovarianceModel
from mixreg.arrays import Floats
from mixreg_gmm.kernels.loop import Prior
from mixreg_gmm.state import Moments

SHRINKAGE = 0.01


@dataclass(frozen=True)
class DataPrior:
    """The mean and covariance of the data, from which the default prior is made."""

    mean: Floats
    covariance: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats | None = None) -> Self:
        """From complete rows, with frequency weights."""
        weights = np.ones(len(values)) if weights is None else weights
        mean = np.average(values, axis=0, weights=weights)
        centred = values - mean
        covariance = (weights * centred.T) @ centred / (weights.sum() - 1)
        singular = weights.sum() <= values.shape[1]
        return cls(mean, np.diag(np.diag(covariance)) if singular else covariance)

    def terms(self, model: CovarianceModel, g: int, alone: bool) -> Prior:
        """What the prior adds to the moments of ``model``. Its scale is G^(−2/d) × covariance."""
        assert model.prior is not None
        d = len(self.mean)
        terms = model.prior(g, d, alone)
        full = model.structure == "full"
        scale = self.covariance if full else np.full((d, 1), np.trace(self.covariance) / d)
        return Prior(
            self.mean,
            SHRINKAGE * terms.shrinks_means,
            SHRINKAGE * terms.scatters_means,
            np.ascontiguousarray(terms.scale_share * g ** (-2 / d) * scale),
            float(terms.extra_rows),
        )

    def shrinkage_scatter(self, moments: Moments) -> Floats:
        """Σₖ nₖ (x̄ₖ − μₖ)², by column, where μₖ is the shrunken mean."""
        sizes = np.maximum(moments.sizes[:-1], 1e-300)
        offsets = moments.centres + moments.sums / sizes[:, None] - self.mean
        return np.asarray(sizes * (SHRINKAGE / (SHRINKAGE + sizes)) ** 2 @ offsets**2)


def no_prior(d: int, width: int) -> Prior:
    """Terms that change nothing."""
    return Prior(np.zeros(d), 0.0, 0.0, np.zeros((d, width)), 0.0)
