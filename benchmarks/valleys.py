"""How often the defaults of the density methods split one cloud, and find two groups.

Run as ``python -m benchmarks.valleys [repeats [method ...]]``. It prints percentages.
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

import mixreg
from mixreg.arrays import Floats


def tables(random: np.random.Generator, n: int) -> Iterator[tuple[str, Floats, int]]:
    """Each table's name, its rows, and its number of groups."""
    for d in (1, 2, 5):
        yield f"split: uniform, d = {d}", random.uniform(size=(n, d)), 1
        yield f"split: normal, d = {d}", random.normal(size=(n, d)), 1
        yield f"split: lognormal, d = {d}", random.lognormal(size=(n, d)), 1
        yield f"split: ratings, d = {d}", random.normal(size=(n, d)).round().clip(-2, 2), 1
        for apart in (4, 5, 8):
            shifts = apart * np.eye(2, d, -1)[np.arange(n) % 2]
            yield f"found: {apart} sd apart, d = {d}", random.normal(size=(n, d)) + shifts, 2
    angles = random.uniform(0, 2 * np.pi, n)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    yield "split: ring", circle + 0.05 * random.normal(size=(n, 2)), 1
    yield "split: strip, 30 to 1", random.uniform(size=(n, 2)) * [30, 1], 1


def main(repeats: str = "20", *methods: str) -> None:
    random, results = np.random.default_rng(0), []
    for n in [60, 300, 2000] * int(repeats):
        for name, table, n_groups in tables(random, n):
            for method in methods or ("DBSCAN", "HDBSCAN", "MeanShift"):
                found = getattr(mixreg, method)().fit(table).n_clusters_
                results.append((name, method, n, found > 1 if n_groups == 1 else found == 2))
    outcomes = pd.DataFrame(results, columns=["table", "method", "rows", "share"])
    shares = outcomes.pivot_table("share", "table", ["method", "rows"])
    print((100 * shares).round().astype(int).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
