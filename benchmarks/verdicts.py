"""How often `compare` reports clusters, in single clouds and in tables of groups.

Run it as ``python -m benchmarks.verdicts``. It prints the recommended k of each table.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

import mixreg
from mixreg.arrays import Floats

SEED, TABLES_OF_A_KIND = 2, 8

Random: TypeAlias = np.random.Generator
Kinds: TypeAlias = dict[str, Callable[[Random, int, int], Any]]


def rotation(r: Random, d: int) -> Any:
    return np.linalg.qr(r.normal(size=(d, d))).Q


def correlated(r: Random, n: int, d: int, rho: float) -> Any:
    return np.sqrt(rho) * r.normal(size=(n, 1)) + np.sqrt(1 - rho) * r.normal(size=(n, d))


def groups(
    r: Random, n: int, d: int, k: Any, apart: float, noise: Any = None, shares: Any = None
) -> Any:
    """Groups whose nearest centres are ``apart``. ``noise`` gets each row's group."""

    def gaps(centres: Floats) -> Any:
        return np.linalg.norm(centres[:, None] - centres, axis=2)[np.triu_indices(k, 1)]

    centres = max(r.normal(size=(31, k, d)), key=lambda each: gaps(each).min() / gaps(each).max())
    members = r.choice(k, n, p=shares or r.dirichlet(np.full(k, 12)))
    scatter = noise(members) if noise else r.normal(size=(n, d))
    return centres[members] * apart / gaps(centres).min() + scatter


CLOUDS: Kinds = {
    "normal": lambda r, n, d: r.normal(size=(n, d)) @ r.normal(size=(d, d)),
    "uniform": lambda r, n, d: r.random((n, d)) @ r.normal(size=(d, d)),
    "lognormal": lambda r, n, d: np.exp(r.uniform(0.4, 1) * correlated(r, n, d, r.uniform(0, 0.8))),
    "exponential": lambda r, n, d: r.exponential(size=(n, d)),
    "sums of exponentials": lambda r, n, d: r.exponential(size=(n, d)) @ r.normal(size=(d, d)),
    "sums of gammas": lambda r, n, d: r.gamma(r.uniform(1, 3), size=(n, d)) @ r.random((d, d)),
    "sums of lognormals": lambda r, n, d: (
        np.exp(r.uniform(0.4, 0.9) * r.normal(size=(n, d))) @ r.normal(size=(d, d))
    ),
    "sums of chi-squares": lambda r, n, d: r.chisquare(1, size=(n, d)) @ rotation(r, d),
    "shares": lambda r, n, d: r.dirichlet(np.full(d + 1, r.choice([1, 1.5, 2])), n)[
        :, : d + r.integers(2)
    ],
    "a skewed factor": lambda r, n, d: (
        r.gamma(r.uniform(1, 3), size=(n, 1)) * r.uniform(0.5, 1.5, d)
        + r.uniform(0.3, 1) * r.normal(size=(n, d))
    ),
    "heavy tails": lambda r, n, d: (
        r.normal(size=(n, d)) @ r.normal(size=(d, d)) / np.sqrt(r.chisquare(4, (n, 1)) / 4)
    ),
    "ratings": lambda r, n, d: (
        (r.uniform(3, 4.2) + 1.3 * correlated(r, n, d + 2, 0.5)).round().clip(1, 5)
    ),
    "counts": lambda r, n, d: r.poisson(np.exp(1.5 + 0.6 * correlated(r, n, d, 0.6))),
}
GROUPS: Kinds = {
    "round, 3 apart": lambda r, n, d: groups(r, n, d, r.integers(2, 5), 3),
    "round, 4 apart": lambda r, n, d: groups(r, n, d, r.integers(2, 6), 4),
    "round, 6 apart": lambda r, n, d: groups(r, n, d, r.integers(2, 6), 6),
    "unequal sizes": lambda r, n, d: groups(r, n, d, 2, 5, shares=[0.87, 0.13]),
    "unequal spreads": lambda r, n, d: groups(
        r, n, d, 2, 6, lambda g: r.normal(size=(n, d)) * (1 + g[:, None] * 0.8), [0.6, 0.4]
    ),
    "skewed": lambda r, n, d: groups(
        r, n, d, r.integers(2, 4), 5, lambda g: r.gamma(2, size=(n, d)) @ rotation(r, d) / 1.41
    ),
    "long": lambda r, n, d: groups(
        r, n, d, r.integers(2, 4), 5, lambda g: r.normal(size=(n, d)) * ([4] + [0.7] * (d - 1))
    ),
    "ratings": lambda r, n, d: (3 + 0.6 * groups(r, n, d + 2, 3, 4.5)).round().clip(1, 5),
}


def verdict(make: Callable[[Random, int, int], Any], r: Random) -> int:
    table = make(r, r.choice([100, 200, 300, 600]), r.choice([2, 3, 4, 6]))
    return mixreg.compare(table, standardize=bool(r.integers(2))).k


if __name__ == "__main__":
    for title, kinds in (("Single clouds", CLOUDS), ("Groups", GROUPS)):
        found: list[int] = []
        for place, (name, make) in enumerate(kinds.items()):
            seeds = ([SEED, kinds is CLOUDS, place, turn] for turn in range(TABLES_OF_A_KIND))
            found += (ks := [verdict(make, np.random.default_rng(seed)) for seed in seeds])
            print(f"{name:22}", *ks, flush=True)
        print(f"{title}: clusters in {sum(k > 1 for k in found)} of {len(found)}\n")
