"""Starts that are made from a fit with one component more or fewer."""

from itertools import combinations

import numpy as np

from mixreg.arrays import Floats
from mixreg_gmm.em import full_covariances, mixture_of
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.state import Parameters


def with_width(mixture: Parameters, width: int) -> Parameters:
    """The same mixture with full matrices, or with their diagonals alone."""
    if mixture.covariances.shape[2] == width:
        return mixture
    spreads = full_covariances(mixture) if width > 1 else _variances(mixture)
    return _like(mixture, mixture.proportions, mixture.means, spreads)


def split(mixture: Parameters, k: int, reach: float = 0.8) -> Parameters:
    """Component k in halves, ``reach`` standard deviations either way along its longest axis.

    Length is measured in z-scores. With a reach of 0, the density is as it was.
    """
    shares, means, variances = mixture.proportions[:-1], mixture.means, _variances(mixture)
    scale = np.sqrt(shares @ (variances + np.square(means - np.average(means, 0, shares))))
    if mixture.covariances.shape[2] == 1:
        axis = np.sqrt(variances[k]) * (np.arange(len(scale)) == (variances[k] / scale**2).argmax())
    else:
        lengths, axes = np.linalg.eigh(mixture.covariances[k] / np.outer(scale, scale))
        axis = np.sqrt(lengths[-1]) * axes[:, -1] * scale
    return _halved(mixture, k, means[k] - reach * axis, means[k] + reach * axis)


def inserted(mixture: Parameters, row: Floats) -> Parameters:
    """A new component at ``row``, with the shape and half the share of the one that held it."""
    k = int(Strips(row[None]).evaluate(mixture).posteriors[0, :-1].argmax())
    return _halved(mixture, k, mixture.means[k], row)


def merged(mixture: Parameters) -> Parameters:
    """The two components whose union loses the least likelihood, as one (Runnalls 2007)."""
    shares, means, spreads = mixture.proportions, mixture.means, mixture.covariances
    is_full = spreads.shape[2] > 1

    def union(a: int, b: int) -> tuple[float, Floats, Floats]:
        share, gap = shares[a] + shares[b], (means[a] - means[b])[:, None]
        p, between = shares[a] / share, gap * (gap.T if is_full else gap)
        spread = p * spreads[a] + (1 - p) * spreads[b] + p * (1 - p) * between
        return share, p * means[a] + (1 - p) * means[b], spread

    def cost(share: float, _: Floats, spread: Floats) -> float:
        return share * float(np.linalg.slogdet(spread)[1] if is_full else np.log(spread).sum())

    own = [cost(*each) for each in zip(shares, means, spreads, strict=False)]
    pairs = combinations(range(len(means)), 2)
    a, b = min(pairs, key=lambda pair: cost(*union(*pair)) - own[pair[0]] - own[pair[1]])
    parts = [np.delete(part, b, axis=0) for part in (shares, means, spreads)]
    parts[0][a], parts[1][a], parts[2][a] = union(a, b)
    return _like(mixture, *parts)


def _halved(mixture: Parameters, k: int, first: Floats, second: Floats) -> Parameters:
    shares, means, spreads = (np.insert(part, k, part[k], axis=0) for part in mixture[:3])
    shares[k : k + 2] /= 2
    means[k : k + 2] = first, second
    return _like(mixture, shares, means, spreads)


def _variances(mixture: Parameters) -> Floats:
    matrices = mixture.covariances
    return matrices.diagonal(0, 1, 2) if matrices.shape[2] > 1 else matrices[:, :, 0]


def _like(mixture: Parameters, shares: Floats, means: Floats, spreads: Floats) -> Parameters:
    """Other components, beside the same noise."""
    new = mixture_of(shares, means, spreads)
    new.log_heights[-1] = mixture.log_heights[-1]
    return new
