"""The directions in which components differ most (Scrucca 2010), as mclust's ``MclustDR``."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mixreg import InputError
from mixreg.arrays import Floats
from mixreg_gmm.em import projected_covariances
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.state import TAU, Parameters

if TYPE_CHECKING:
    from mixreg_gmm.fitted import FittedMixture


@dataclass(frozen=True)
class Reduction:
    """Directions of unit length in the fitted units, each with its largest entry positive."""

    directions: pd.DataFrame
    eigenvalues: pd.Series
    scores: pd.DataFrame
    """The centred rows along each direction."""

    def __repr__(self) -> str:
        return f"{self.directions.to_string()}\n\nEigenvalues\n{self.eigenvalues.to_string()}"


class Kernels:
    """The problem M v = l S v, in coordinates where the data's covariance S is the identity."""

    def __init__(
        self, mixture: Parameters, values: Floats, weights: Floats | None, rank: int
    ) -> None:
        n = len(values)
        shares = np.full(n, 1 / n) if weights is None else weights / weights.sum()
        self.centre = shares @ values
        self.centred = values - self.centre
        rows = self.centred * np.sqrt(shares)[:, None]
        # On z-scores, so that the units do not decide which directions count as null.
        spread = np.sqrt(np.einsum("ij,ij->j", rows, rows))
        rows /= spread
        if len(rows) > len(spread):
            variances, axes = np.linalg.eigh(rows.T @ rows)
        else:
            axes, roots, _ = np.linalg.svd(rows.T, full_matrices=False)
            variances = roots**2
        kept = (variances > TAU * variances.max()) & (variances >= np.sort(variances)[-rank:][0])
        self.basis = axes[:, kept] / np.sqrt(variances[kept]) / spread[:, None]
        self.variances = variances[kept]

        self._proportions = mixture.proportions[:-1] / mixture.proportions[:-1].sum()
        means = (mixture.means - self.centre) @ self.basis
        between = (self._proportions * means.T) @ means
        self.of_means, self._mixture = between @ between, mixture

    @classmethod
    def of(cls, fit: "FittedMixture", to_draw: bool = False) -> "Kernels":
        """For the training rows, with their gaps filled.

        Among nearly as many directions as rows, some part any groups perfectly. So a plane
        ``to_draw`` comes from the leading principal components, one for every ten rows.
        """
        values, mixture = fit.training_values(), fit.mixture()
        if np.isnan(values.min()):
            values = Strips(values).evaluate(mixture, fit.n_jobs).expected
        rank = max(2, len(values) // 10) if to_draw else values.shape[1]
        return cls(mixture, values, fit.sample_weight_, rank)

    def of_covariances(self) -> Floats:
        """M₂, the kernel of the covariances' departures from their mean."""
        departures = projected_covariances(self._mixture, self.basis)
        departures -= np.tensordot(self._proportions, departures, 1)
        return np.tensordot(self._proportions, departures @ departures, 1)

    def solve(self, mean_weight: float) -> tuple[Floats, Floats]:
        """The eigenvalues above √ε and their directions, for M = 2η M₁S⁻¹M₁ + 2(1 − η) M₂."""
        kernel = 2 * mean_weight * self.of_means
        if mean_weight < 1:
            kernel += 2 * (1 - mean_weight) * self.of_covariances()
        values, directions = self._descending(kernel)
        return values[values > TAU], directions[:, values > TAU]

    def plane(self) -> Floats:
        """Two directions to draw: where the means differ, then the covariances, then the rows."""
        parts = self.of_means, self.of_covariances(), np.diag(self.variances)
        kernel = sum(1e-4**rank * part / (1 + np.trace(part)) for rank, part in enumerate(parts))
        return self._descending(np.asarray(kernel))[1][:, :2]

    def _descending(self, kernel: Floats) -> tuple[Floats, Floats]:
        values, vectors = np.linalg.eigh(kernel)
        directions = self.basis @ vectors[:, ::-1]
        largest = directions[np.abs(directions).argmax(axis=0), range(len(values))]
        return values[::-1], directions * np.sign(largest) / np.linalg.norm(directions, axis=0)


def reduction(fit: "FittedMixture", mean_weight: float) -> Reduction:
    """All the directions, for a ``mean_weight`` of η."""
    if not 0 <= mean_weight <= 1:
        raise InputError(f"mean_weight must lie between 0 and 1, not {mean_weight!r}.")
    kernels = Kernels.of(fit)
    eigenvalues, basis = kernels.solve(mean_weight)
    names = direction_names(len(eigenvalues))
    return Reduction(
        pd.DataFrame(basis, fit.data_.columns, names, copy=False),
        pd.Series(eigenvalues, names, copy=False),
        pd.DataFrame(kernels.centred @ basis, fit.data_.index, names, copy=False),
    )


def direction_names(count: int) -> pd.Index:
    return pd.Index([f"direction {number}" for number in range(1, count + 1)])
