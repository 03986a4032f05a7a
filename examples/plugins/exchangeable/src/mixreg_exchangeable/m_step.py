"""The M-step. It has its own module so that listing plugins does not import NumPy."""

import numpy as np


def m_step(scatter, sizes):
    """Each component's mean variance on the diagonal, and its mean covariance elsewhere."""
    d = scatter.shape[1]
    traces = np.trace(scatter, axis1=1, axis2=2)
    variances = traces / (d * sizes)
    covariances = (scatter.sum(axis=(1, 2)) - traces) / (d * (d - 1) * sizes)
    return np.where(np.eye(d, dtype=bool), variances[:, None, None], covariances[:, None, None])
