"""Merges components that overlap, by entropy (Baudry et al. 2010), as mclust's ``clustCombi``."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from mixreg.arrays import Floats
from mixreg.base import cluster_numbers


@dataclass(frozen=True)
class Merged:
    """The clusterings from G components down to one cluster, indexed by the number of clusters."""

    steps: pd.DataFrame
    """The entropy of each, and the components that make up each of its clusters."""
    clusters: pd.DataFrame
    """Each row's cluster, counted from 1."""
    suggested: int
    """The bend of the entropy curve: where two straight lines that meet there fit it best."""

    def __repr__(self) -> str:
        return f"{self.steps.to_string()}\n\nThe entropy bends at {self.suggested} clusters."


def merge_by_entropy(posteriors: Floats, weights: Floats | None, index: pd.Index) -> Merged:
    """Again and again, add the two columns whose sum lowers −Σ z log z the most."""
    weights = np.ones(len(posteriors)) if weights is None else weights
    columns: dict[tuple[int, ...], Floats] = {
        (k + 1,): column for k, column in enumerate(posteriors.T.copy())
    }

    @cache
    def entropy(components: tuple[int, ...]) -> float:
        return float(weights @ special.entr(posteriors[:, np.subtract(components, 1)].sum(axis=1)))

    groups, steps, clusters = list(columns), {}, {}
    while True:
        count = len(groups)
        names = ", ".join("+".join(map(str, group)) for group in groups)
        steps[count] = sum(map(entropy, groups)), names
        labels = np.argmax([columns[group] for group in groups], axis=0)
        clusters[count] = cluster_numbers(labels, index, count)
        if count == 1:
            break
        a, b = min(
            combinations(groups, 2),
            key=lambda pair: entropy(_union(*pair)) - entropy(pair[0]) - entropy(pair[1]),
        )
        columns[_union(a, b)] = columns.pop(a) + columns.pop(b)
        groups = [_union(a, b) if group == a else group for group in groups if group != b]
    table = pd.DataFrame(
        steps.values(), pd.Index(steps, name="clusters"), ["entropy", "components"]
    )
    return Merged(table, pd.DataFrame(clusters), _bend(table["entropy"].to_numpy()[::-1]))


def _union(a: tuple[int, ...], b: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted(a + b))


def _bend(entropies: Floats) -> int:
    counts = np.arange(1, len(entropies) + 1)

    def misfit(part: slice) -> float:
        line = np.polyfit(counts[part], entropies[part], 1)
        return float(np.square(entropies[part] - np.polyval(line, counts[part])).sum())

    inner = range(2, len(entropies))
    return min(
        inner, key=lambda k: misfit(slice(k)) + misfit(slice(k - 1, None)), default=len(counts)
    )
