"""Seeded tables with known groups, and the words that compare two results."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from mixreg.arrays import Floats, Ints


def ellipsoids(n: int, d: int, g: int, apart: float = 7) -> tuple[Floats, Ints]:
    """Groups of unequal sizes and shapes, whose centres are about ``apart`` deviations apart."""
    random = np.random.default_rng([d, g])
    shapes = np.eye(d) + 0.5 * random.normal(size=(g, d, d)) / np.sqrt(d)
    centres = apart * random.normal(size=(g, d)) / np.sqrt(2 * d)
    groups = random.choice(g, n, p=random.dirichlet(np.full(g, 10)))
    values = random.normal(size=(n, d))
    for k in range(g):
        values[groups == k] = values[groups == k] @ shapes[k] + centres[k]
    return values, groups


def ratings(n: int, d: int, g: int) -> Floats:
    """Whole numbers from 1 to 7, so that most distances are tied and many rows repeat."""
    return np.clip(4 + 0.6 * ellipsoids(n, d, g)[0], 1, 7).round()


def answers(n: int, n_items: int, n_classes: int) -> pd.DataFrame:
    """Yes-or-no items, as 0 and 1, from latent classes."""
    generator = np.random.default_rng(7)
    chances = generator.uniform(0.1, 0.9, (n_classes, n_items))
    members = generator.choice(n_classes, n, p=generator.dirichlet(np.full(n_classes, 10)))
    table = (generator.random((n, n_items)) < chances[members]).astype(int)
    return pd.DataFrame(table).add_prefix("item")


def size(table: Any) -> str:
    return "{:,} x {:,}".format(*table.shape)


def agreement(ours: Any, theirs: Any) -> str:
    return f"adjusted Rand {adjusted_rand_score(ours, theirs):.3f}"


def closeness(ours: Any, theirs: Any) -> str:
    """The largest difference, as a share of the largest value."""
    ours, theirs = np.ravel(ours), np.ravel(theirs)
    return f"within {np.abs(ours - theirs).max() / np.abs(theirs).max():.0e}"
