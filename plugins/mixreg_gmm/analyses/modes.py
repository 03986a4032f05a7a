"""The modes of a Gaussian mixture, and the passes between them (Li, Ray and Lindsay 2007)."""

from itertools import combinations

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.state import Parameters

_MOST_STEPS = 5000
_MARGIN = 2.5  # Two standard errors: a fitted valley's depth varies by about 1.2 / √rows of itself.
_SAME_MODE = 1e-4  # A squared distance, in standard deviations.


class Landscape:
    """A mixture's density as hills. Each component belongs to the hill that its mean is on."""

    def __init__(self, mixture: Parameters) -> None:
        self._mixture = mixture
        spreads = mixture.covariances
        self._is_full = spreads.shape[2] > 1
        self._precisions = np.linalg.inv(spreads) if self._is_full else 1 / spreads[:, :, 0]
        # Working about the centre keeps the sums accurate far from the origin.
        self._centre = mixture.means.mean(axis=0)
        self._pulls = self._weighed(mixture.means - self._centre)
        self.summits = self._climb(mixture.means)
        self.heights = self._log_density(self.summits)

    def hills(self, valley: float, n_rows: float) -> Ints:
        """For each component, the component that has the summit of its hill.

        Two hills are one unless the density between them falls to ``valley`` times the lower
        summit, with a margin for chance in the two components that make the pass. The highest
        passes are judged first.
        """
        tops = np.arange(len(self.summits))
        passes = [(self._pass(a, b), a, b) for a, b in combinations(range(len(tops)), 2)]
        for height, a, b in sorted(passes, reverse=True):
            lower, higher = sorted((tops[a], tops[b]), key=lambda top: (self.heights[top], top))
            rows = n_rows * self._mixture.proportions[[a, b]].min()
            if height - self.heights[lower] > (1 + _MARGIN / np.sqrt(rows)) * np.log(valley):
                tops[tops == lower] = higher
        return tops

    def _climb(self, points: Floats) -> Floats:
        """Modal EM: x ← (Σ zₖ Pₖ)⁻¹ Σ zₖ Pₖ μₖ. Short first steps keep x on its own hill."""
        for step in range(1, _MOST_STEPS):
            # Noise is level, so it moves no summit; the floor is for a point that it alone holds.
            shares = Strips(points).evaluate(self._mixture).posteriors[:, :-1] + 1e-200
            move = self._balance(shares) - points
            points = points + (1 - np.exp(-0.1 * step)) * move
            if np.vecdot(move, self._weighed(move)).max() < 1e-16:
                break
        return points

    def _pass(self, a: int, b: int) -> float:
        """The lowest log density on the ridgeline of two components; +inf if they share a mode."""
        gap = self.summits[a] - self.summits[b]
        if gap @ self._weighed(gap, a) < _SAME_MODE:
            return np.inf
        shares = np.zeros((201, len(self.summits)))
        shares[:, a] = 1 / (1 + np.exp(np.linspace(-12, 12, len(shares))))
        shares[:, b] = 1 - shares[:, a]
        return float(self._log_density(self._balance(shares)).min())

    def _balance(self, shares: Floats) -> Floats:
        """For each row of shares, the peak of the components' weighted log densities."""
        precisions, pulls = np.tensordot(shares, self._precisions, 1), shares @ self._pulls
        if not self._is_full:
            return np.asarray(self._centre + pulls / precisions)
        return np.asarray(self._centre + np.linalg.solve(precisions, pulls[:, :, None])[:, :, 0])

    def _weighed(self, vectors: Floats, which: int | slice = slice(None)) -> Floats:
        """Pₖ vₖ, for each component or for one."""
        precisions = self._precisions[which]
        return (precisions @ vectors[..., None])[..., 0] if self._is_full else precisions * vectors

    def _log_density(self, points: Floats) -> Floats:
        return Strips(points).evaluate(self._mixture).log_density
