"""What each cluster is like, in the data's own units."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Bools, Floats, Ints
from mixreg.assessment.indices import contingency, membership, one_per_row
from mixreg.data.inputs import as_frame, sample_weights
from mixreg.summary import Summarised, Summary

MOST_LEVELS = 30
_FIRST_ROWS = 100
_CELLS_AT_ONCE = 2**18


@dataclass(repr=False)
class Profiles(Summarised):
    """Tables with a row for each variable and a column for each cluster. Gaps are skipped."""

    sizes: pd.Series
    means: pd.DataFrame
    spreads: pd.DataFrame
    """Standard deviations."""
    shares: pd.DataFrame
    """For columns of categories or of two numbers, the share of a cluster with each value."""
    separation: pd.Series
    """From 0 to 1, largest first: the share of a variable's variance that lies between clusters
    (η²), or for categories the square of Cramér's V."""

    @property
    def measured(self) -> pd.Index:
        """The variables that have means and no shares."""
        return self.means.index.difference(self.shares.index.unique(0), sort=False)

    def summary(self) -> Summary:
        tables = {
            "Cluster means": self.means,
            "Cluster standard deviations": self.spreads,
            "Shares of each cluster": self.shares,
        }
        summary = Summary("Profiles", tables={k: v for k, v in tables.items() if not v.empty})
        if len(self.sizes) > 1 and len(self.separation) > 1:
            best = self.separation.head(min(3, len(self.separation) - 1))
            leaders = ", ".join(map(str, best.index[~(best < best.iloc[0] / 10)]))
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
    if (codes < 0).any():
        frame, weights, codes = frame.loc[codes >= 0], weights[codes >= 0], codes[codes >= 0]
    is_numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes])
    means, spreads, of_numbers = _moments(frame.loc[:, is_numeric], codes, weights, names)
    shares, separation = {}, of_numbers.to_dict()
    for name, column in frame.loc[:, ~is_numeric | _two_valued(frame, is_numeric)].items():
        known = column.notna().to_numpy()
        if 0 < column[known].nunique() <= MOST_LEVELS:
            answers, levels = pd.factorize(column[known], sort=True)
            counts = pd.DataFrame(contingency(answers, codes[known], weights[known]), list(levels))
            shares[name] = (counts / counts.sum()).reindex(columns=range(len(names)))
            separation.setdefault(name, _cramers_v_squared(counts.to_numpy()))
    sizes = np.bincount(codes, weights).astype(weights.dtype)
    in_order = {name: separation[name] for name in frame.columns.tolist() if name in separation}
    return Profiles(
        pd.Series(sizes, names, name="rows"),
        means,
        spreads,
        pd.concat(shares).set_axis(names, axis=1) if shares else pd.DataFrame(columns=names),
        pd.Series(in_order, name="separation", dtype=float).sort_values(
            ascending=False, kind="stable"
        ),
    )


def _two_valued(frame: pd.DataFrame, is_numeric: Bools) -> Bools:
    """The numeric columns with two values. The first rows rule out most, at little cost."""
    first = np.sort(frame.iloc[:_FIRST_ROWS, is_numeric].to_numpy(np.float64, na_value=np.nan), 0)
    found = is_numeric.copy()
    found[is_numeric] = ((np.diff(first, axis=0) > 0).sum(axis=0) < 2) & (len(frame) > 2)
    found[found] = frame.loc[:, found].nunique() == 2
    return found


def _moments(
    frame: pd.DataFrame, codes: Ints, weights: Any, names: pd.Index
) -> tuple[pd.DataFrame, pd.DataFrame, pd.Series]:
    """The means, standard deviations and η² of each column that has any value."""
    sizes, means, within = np.zeros((3, len(names), frame.shape[1]))
    ranges, width = np.full(frame.shape[1], np.nan), 1 + _CELLS_AT_ONCE // (len(codes) + 1)
    members = membership(codes, weights) if len(codes) and frame.shape[1] else None
    with np.errstate(invalid="ignore", divide="ignore"):
        for first in range(0, 0 if members is None else frame.shape[1], width):
            part = slice(first, first + width)
            values = frame.iloc[:, part].to_numpy(np.float64, na_value=np.nan)
            known = ~np.isnan(values)
            sizes[:, part] = members @ known.astype(np.float64)
            means[:, part] = members @ np.where(known, values, 0) / sizes[:, part]
            within[:, part] = members @ np.where(known, values - means[:, part][codes], 0) ** 2
            ranges[part] = np.fmax.reduce(values) - np.fmin.reduce(values)
        centre = np.nansum(sizes * means, axis=0) / sizes.sum(axis=0)
        between = np.nansum(sizes * (means - centre) ** 2, axis=0)
        spreads = np.sqrt(within / np.where(sizes > 1, sizes - 1, np.nan))
        separation = np.where(ranges > 0, between / (between + np.nansum(within, axis=0)), 0.0)
    columns = frame.columns[kept := ranges >= 0].rename(None)
    return (
        pd.DataFrame(means.T[kept], columns, names),
        pd.DataFrame(spreads.T[kept], columns, names),
        pd.Series(separation[kept], columns),
    )


def _cramers_v_squared(counts: Floats) -> float:
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return 0.0
    phi_squared = (counts**2 / np.outer(counts.sum(axis=1), counts.sum(axis=0))).sum() - 1
    return float(phi_squared / (min(counts.shape) - 1))
