"""How each row moves the fitted mixture, so that three-step intervals allow for the first step.

Log π φ(x) is linear in the features f(x) = (1, x, x xᵀ), with coefficients η. EM's fixed point is
s = Σᵢ zᵢ(η) ⊗ f(xᵢ), η = M(s). With A = dη/ds and H = ds/dη, one more copy of row i moves η by
A (I − H A)⁻¹ (zᵢ ⊗ f(xᵢ)). A needs only the M-step, so this serves any covariance model.
"""

from collections.abc import Callable

import numpy as np

from mixreg import CovarianceModel
from mixreg.arrays import Floats
from mixreg_gmm.em import Control, NoFit, full_covariances, m_step, width_of
from mixreg_gmm.state import Moments

_MOST_MOMENTS = 1500
_MOST_CELLS = 10**8


def first_step_influence(
    model: CovarianceModel, values: Floats, weights: Floats, posteriors: Floats, control: Control
) -> Callable[[Floats], Floats] | None:
    """`mixreg.inference.ThreeStep`'s ``first_step``; None with gaps, or if it is too large."""
    (n, d), g = values.shape, posteriors.shape[1]
    full = width_of(model, d) > 1
    first, second = np.tril_indices(d + 1)
    if not full:
        first, second = (each[(second == 0) | (first == second)] for each in (first, second))
    size = g * len(first)
    if np.isnan(values).any() or size > _MOST_MOMENTS or n * size > _MOST_CELLS:
        return None
    centre, spread = values.mean(axis=0), values.std(axis=0)
    extended = np.column_stack([np.ones(n), (values - centre) / spread])
    features = extended[:, first] * extended[:, second]
    terms = (posteriors[:, :, None] * features[:, None, :]).reshape(n, size)

    def coefficients(sums: Floats) -> Floats:
        table = np.zeros((g, d + 1, d + 1))
        table[:, first, second] = sums.reshape(g, -1)
        products = table[:, 1:, 1:] * np.outer(spread, spread)
        products = products if full else np.diagonal(products, axis1=1, axis2=2)[:, :, None].copy()
        sizes, centres = np.append(table[:, 0, 0], 0.0), np.tile(centre, (g, 1))
        moments = Moments(centres, sizes, table[:, 1:, 0] * spread, products, np.zeros(2))
        mixture = m_step(model, moments, control)
        precisions = np.linalg.inv(full_covariances(mixture) / np.outer(spread, spread))
        means = (mixture.means - centre) / spread
        table[:, 1:, 1:] = -precisions * (1 - np.eye(d) / 2)
        table[:, 1:, 0] = np.einsum("kab,kb->ka", precisions, means)
        table[:, 0, 0] = mixture.log_heights[:g] - (table[:, 1:, 0] * means).sum(axis=1) / 2
        return table[:, first, second].ravel()

    sums, step = weights @ terms, 1e-4 * (weights @ posteriors).min()
    try:
        slopes = [
            coefficients(sums + each) - coefficients(sums - each) for each in step * np.eye(size)
        ]
    except NoFit:
        return None
    of_m_step = np.transpose(slopes) / (2 * step)
    of_e_step, own = -(terms.T * weights) @ terms, (terms.T * weights) @ features
    for start in range(0, size, len(first)):
        block = slice(start, start + len(first))
        of_e_step[block, block] += own[block]
    moves = of_m_step @ np.linalg.pinv(np.eye(size) - of_e_step @ of_m_step)

    def influence(loadings: Floats) -> Floats:
        members = posteriors * (loadings - (posteriors * loadings).sum(axis=1, keepdims=True))
        change: Floats = terms @ ((members.T @ features).ravel() @ moves)
        return change

    return influence
