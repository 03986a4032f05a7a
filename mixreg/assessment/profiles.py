"""What each cluster is like, in the data's own units."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Floats, Ints
from mixreg.assessment.indices import contingency, one_per_row
from mixreg.inputs import as_frame, sample_weights
from mixreg.summary import Summarised, Summary

MOST_LEVELS = 30


@dataclass(repr=False)
class Profiles(Summarised):
    """Tables with a row for each variable and a column for each cluster. Gaps are skipped."""

    sizes: pd.Series
    means: pd.DataFrame
    spreads: pd.DataFrame
    """Standard deviations."""
    shares: pd.DataFrame
    """For columns of categories, the share of a cluster that gives each answer."""
    separation: pd.Series
    """From 0 to 1, largest first: the share of a variable's variance that lies between clusters
    (η²), or for categories the square of Cramér's V."""

    def summary(self) -> Summary:
        tables = {
            "Cluster means": self.means,
            "Cluster standard deviations": self.spreads,
            "Shares of each cluster": self.shares,
        }
        summary = Summary("Profiles", tables={k: v for k, v in tables.items() if not v.empty})
        if len(self.sizes) > 1 and len(self.separation) > 1:
            leaders = ", ".join(map(str, self.separation.index[:3][: len(self.separation) - 1]))
            summary.headline = f"The clusters differ most in {leaders}."
            summary.tables["Variables that separate most"] = self.separation.head(10).to_frame()
        return summary


def profiles(X: Any, clusters: Any, *, sample_weight: Any = None) -> Profiles:
    """Sizes, means and spreads by cluster, and how strongly each variable separates them."""
    frame = as_frame(X)
    codes, found = pd.factorize(one_per_row(clusters, len(frame)), sort=True)
    names = pd.Index(list(found), name="cluster")
    weights: Any = np.ones(len(frame), np.int64)
    if sample_weight is not None:
        weights = sample_weights(sample_weight, len(frame))
    means, spreads, shares, separation = {}, {}, {}, {}
    for name, column in frame.items():
        numeric = column.dtype.kind in "iuf"
        known = column.notna().to_numpy() & (codes >= 0)
        rows: Any = slice(None) if known.all() else known
        if numeric and known.any():
            values = column.to_numpy(np.float64, na_value=np.nan)[rows]
            means[name], spreads[name], separation[name] = _moments(
                values, codes[rows], weights[rows], len(names)
            )
        elif 0 < column[known].nunique() <= MOST_LEVELS:
            answers, levels = pd.factorize(column[known], sort=True)
            counts = pd.DataFrame(contingency(answers, codes[known], weights[known]), list(levels))
            shares[name] = (counts / counts.sum()).reindex(columns=range(len(names)))
            separation[name] = _cramers_v_squared(counts.to_numpy())
    sizes = np.bincount(codes[codes >= 0], weights[codes >= 0]).astype(weights.dtype)
    return Profiles(
        pd.Series(sizes, names, name="rows"),
        pd.DataFrame(means, names).T,
        pd.DataFrame(spreads, names).T,
        pd.concat(shares).set_axis(names, axis=1) if shares else pd.DataFrame(columns=names),
        pd.Series(separation, name="separation", dtype=float).sort_values(
            ascending=False, kind="stable"
        ),
    )


def _moments(values: Floats, codes: Ints, weights: Any, k: int) -> tuple[Floats, Floats, float]:
    sizes = np.bincount(codes, weights, k)
    with np.errstate(invalid="ignore", divide="ignore"):
        means = np.bincount(codes, weights * values, k) / sizes
        within = np.bincount(codes, weights * (values - means[codes]) ** 2, k)
        between = np.nansum(sizes * (means - np.nansum(sizes * means) / sizes.sum()) ** 2)
        spreads = np.sqrt(within / np.where(sizes > 1, sizes - 1, np.nan))
    varies = values.min() < values.max()
    return means, spreads, float(between / (between + np.nansum(within))) if varies else 0.0


def _cramers_v_squared(counts: Floats) -> float:
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return 0.0
    phi_squared = (counts**2 / np.outer(counts.sum(axis=1), counts.sum(axis=0))).sum() - 1
    return float(phi_squared / (min(counts.shape) - 1))
