"""The rows that stand for a long table in plots, indices and starts."""

import numpy as np

from mixreg.arrays import Ints


def sample_rows(n_rows: int, most: int) -> Ints:
    """Every position, or a fixed random sample of them, in order."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))
