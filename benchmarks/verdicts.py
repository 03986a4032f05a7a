"""How often `compare` reports clusters in single clouds, and how well it finds known groups.

Run it as ``python -m benchmarks.verdicts [clouds] [groups]``. It takes about 10 minutes on a core.
"""

import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

import mixreg
from mixreg.arrays import Floats

SEED = 4
CLOUD_ROWS, LONG_CLOUDS = (30, 30, 50, 50, 80, 100, 100, 150, 200, 300, 500), (1000, 2000, 5000)

Random: TypeAlias = np.random.Generator
Kinds: TypeAlias = dict[str, Callable[[Random, int, int], Any]]


def rotation(r: Random, d: int) -> Any:
    return np.linalg.qr(r.normal(size=(d, d))).Q


def correlated(r: Random, n: int, d: int, rho: float) -> Any:
    return np.sqrt(rho) * r.normal(size=(n, 1)) + np.sqrt(1 - rho) * r.normal(size=(n, d))


def groups(
    r: Random, n: int, d: int, k: Any, apart: float, noise: Any = None, shares: Any = None
) -> Any:
    """Groups whose nearest centres are ``apart``, and labels. ``noise`` gets each row's group."""

    def gaps(centres: Floats) -> Any:
        return np.linalg.norm(centres[:, None] - centres, axis=2)[np.triu_indices(k, 1)]

    centres = max(r.normal(size=(31, k, d)), key=lambda each: gaps(each).min() / gaps(each).max())
    members = r.choice(k, n, p=shares or r.dirichlet(np.full(k, 12)))
    scatter = noise(members) if noise else r.normal(size=(n, d))
    return centres[members] * apart / gaps(centres).min() + scatter, members


def curves(r: Random, n: int, k: Any, curve: Any, width: float) -> Any:
    """``curve`` gives the columns, from each row's group and its place from 0 to 1."""
    members = r.integers(k, size=n)
    rows = np.column_stack(curve(members, r.random(n)))
    return rows + width * r.normal(size=rows.shape), members


def polar(radius: Floats, turns: Floats) -> Any:
    return radius * np.cos(2 * np.pi * turns), radius * np.sin(2 * np.pi * turns)


def links(group: Any, place: Floats) -> Any:
    x, y = polar(np.ones(len(place)), place)
    return x + 1.4 * group, y * (group % 2), y * (1 - group % 2)


def moons(group: Any, place: Floats) -> Any:
    x, y = polar(1 - 2.0 * group, place / 2)
    return x + group, y + group / 2


def field(r: Random, k: Any, apart: float) -> Any:
    """k round groups of unequal sizes, scattered over a plane."""
    centres: list[Floats] = []
    while len(centres) < k:
        centre = r.random(2) * 1.4 * apart * np.sqrt(k)
        if all(np.linalg.norm(centre - other) > apart for other in centres):
            centres.append(centre)
    members = np.repeat(np.arange(k), r.integers(60, 140, k))
    return np.array(centres)[members] + r.normal(size=(len(members), 2)), members


def littered(r: Random, table: Any, share: float, reach: float) -> Any:
    """With uniform noise, labelled -1, over ``reach`` times the table's range."""
    rows, members = table
    box = r.uniform(-reach / 2, reach / 2, (round(share * len(rows)), rows.shape[1]))
    noise = rows.mean(axis=0) + box * np.ptp(rows, axis=0)
    return np.vstack([rows, noise]), np.append(members, np.full(len(noise), -1))


CLOUDS: Kinds = {
    "normal": lambda r, n, d: r.normal(size=(n, d)) @ r.normal(size=(d, d)),
    "uniform": lambda r, n, d: r.random((n, d)) @ r.normal(size=(d, d)),
    "cube": lambda r, n, d: r.random((n, d)),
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
    "in 30 columns": lambda r, n, d: groups(r, n, 30, r.integers(2, 7), 6),
    "one large, three small": lambda r, n, d: groups(r, 4 * n, d, 4, 7, shares=[0.85] + [0.05] * 3),
    "15 to 50, 4 apart": lambda r, n, d: field(r, r.integers(15, 51), 4),
    "15 to 50, 6 apart": lambda r, n, d: field(r, r.integers(15, 51), 6),
    "rings": lambda r, n, d: curves(r, 3 * n, r.integers(2, 4), lambda g, t: polar(1 + g, t), 0.08),
    "spirals": lambda r, n, d: curves(
        r, 3 * n, 2, lambda g, t: polar(1 + 4 * t**0.5, 1.5 * t**0.5 + g / 2), 0.08
    ),
    "moons": lambda r, n, d: curves(r, 2 * n, 2, moons, r.uniform(0.04, 0.1)),
    "chains": lambda r, n, d: curves(r, 3 * n, r.integers(2, 5), links, 0.05),
    "round in noise": lambda r, n, d: littered(r, groups(r, n, d, r.integers(2, 7), 7), 0.15, 1.2),
    "moons in noise": lambda r, n, d: littered(r, curves(r, 2 * n, 2, moons, 0.05), 0.1, 1.2),
    "far outliers": lambda r, n, d: littered(r, groups(r, n, d, r.integers(2, 5), 6), 0.02, 10),
}


def false_alarms() -> None:
    found = []
    for place, (name, make) in enumerate(CLOUDS.items()):
        r = np.random.default_rng([SEED, 0, place])
        rows = (*CLOUD_ROWS, LONG_CLOUDS[place % 3])
        columns = r.permutation([1, 1, 2, 2, 2, 3, 3, 5, 5, 10, 20, 50])
        tables = (make(r, n, d) for n, d in zip(rows, columns, strict=True))
        found += (ks := [mixreg.compare(table, n_resamples=5).k for table in tables])
        print(f"{name:24}", *ks, flush=True)
    print(f"Clusters in {sum(k > 1 for k in found)} of {len(found)} single clouds")


def recovery(table: Floats, members: Any) -> float:
    """The recommendation's adjusted Rand index over the rows that are not noise."""
    result = mixreg.compare(table, n_resamples=5)
    if result.method is None:
        return 0.0
    known = members[result.rows]
    found = result.clusters[result.method, result.k]
    return mixreg.adjusted_rand(known[known >= 0], found[known >= 0])


def recoveries() -> None:
    found = []
    for place, (name, make) in enumerate(GROUPS.items()):
        r = np.random.default_rng([SEED, 1, place])
        sizes = zip(r.choice([100, 200, 300, 600], 3), (2, 3, 6), strict=True)
        found += (scores := [recovery(*make(r, n, d)) for n, d in sizes])
        print(f"{name:24}", *(f"{score:.2f}" for score in scores), flush=True)
    print(f"A mean adjusted Rand index of {np.mean(found):.2f} in {len(found)} tables of groups")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("clouds", "groups"):
        {"clouds": false_alarms, "groups": recoveries}[part]()
