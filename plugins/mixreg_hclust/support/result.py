"""From a branch's counts at several scales to its p-values (Shimodaira 2004).

If a share P of the samples of r times the data's size have the branch, then

    −Φ⁻¹(P) = v √r + c / √r

for the signed distance v from the data to the branch's boundary and that boundary's curvature c.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import chdtrc, log_ndtr, ndtr, ndtri

from mixreg import InputError
from mixreg.arrays import Floats, Ints
from mixreg.settings import positive_number
from mixreg.summary import Summarised, Summary
from mixreg.words import counted, listed
from mixreg_hclust.hierarchy import Hierarchy

FEWEST_SCALES = 3
_EXTREME = 0.001
"""As in pvclust, a share this near to 0 or 1 is not fitted."""
_COLUMNS = ["au", "bp", "si", "se_au", "se_bp", "v", "c", "pchi"]
_WORKS = [
    "Shimodaira, H. (2004). Approximately unbiased tests of regions using multistep-multiscale "
    "bootstrap resampling. Annals of Statistics, 32, 2616-2641.",
    "Suzuki, R. and Shimodaira, H. (2006). Pvclust: an R package for assessing the uncertainty in "
    "hierarchical clustering. Bioinformatics, 22, 1540-1542.",
]


@dataclass(repr=False)
class Support(Summarised):
    """What `Hierarchy.bootstrap` returns. Branch s is made by row s of ``merge_``, from 1."""

    tree: Hierarchy
    table: pd.DataFrame
    """For each branch but the root: the approximately unbiased p-value ``au``, the bootstrap
    probability ``bp``, the selective p-value ``si``, standard errors, the curve's ``v`` and ``c``,
    and the p-value ``pchi`` of its fit."""
    counts: pd.DataFrame
    """The samples that have each branch, with a column for each scale."""
    n_trees: pd.Series
    """The samples at each scale in which every distance was defined."""
    n_resamples: int

    @classmethod
    def of(cls, tree: Hierarchy, counts: Ints, scales: Floats, n_trees: Ints, asked: int) -> Self:
        """``counts`` is scales x branches."""
        if np.count_nonzero(n_trees) < FEWEST_SCALES:
            raise InputError(
                f"In nearly every sample, some {tree.metric_} distance is not defined. Drop the "
                "objects that have few values or hardly vary, or choose another metric."
            )
        # pvclust counts a sample that gives no tree as one without the branch.
        totals = np.full(len(scales), asked) if vars(tree).get("r_compat") else n_trees
        on = totals > 0
        rows = [_fit_curve(each[on] / totals[on], scales[on], totals[on]) for each in counts.T]
        branches = pd.RangeIndex(1, len(rows) + 1, name="branch")
        columns = pd.Index(scales, name="scale")
        table = pd.DataFrame(rows, branches, _COLUMNS, np.float64)
        found = pd.DataFrame(counts.T, branches, columns)
        return cls(tree, table, found, pd.Series(n_trees, columns), asked)

    def members(self, branch: int) -> pd.Index:
        """The names of a branch's objects, in the tree's order."""
        if branch not in self.table.index:
            raise InputError(f"The branches are 1 to {len(self.table)}, not {branch!r}.")
        later = np.flatnonzero(np.r_[True, self.tree.gap_merges_ >= branch, True])
        gap = int((self.tree.gap_merges_ == branch - 1).argmax())
        end = np.searchsorted(later, gap, side="right")
        return self.tree.object_names()[self.tree.order_[later[end - 1] : later[end]]]

    def clusters(self, level: float = 0.95) -> dict[int, list[Any]]:
        """The members of the largest branches whose AU reaches ``level``, as R's ``pvpick``."""
        if positive_number("level", level) > 1:
            raise InputError(f"level is a probability, such as 0.95, not {level!r}.")
        chosen, inside = {}, np.zeros(len(self.table) + 2, bool)
        for branch in self.table.index[::-1]:
            if not inside[branch] and self.table["au"][branch] >= level:
                chosen[branch], inside[branch] = self.members(branch).tolist(), True
            inside[self.tree.merge_[branch - 1].clip(0)] = inside[branch]
        return dict(sorted(chosen.items()))

    def plot(self, **options: Any) -> Any:
        """The dendrogram, with AU and BP in per cent. It takes that plot's options."""
        return self.tree.plot("dendrogram", support=self, **options)

    def summary(self) -> Summary:
        scales, n_strong = self.counts.columns, int((self.table["au"] >= 0.95).sum())
        resampled = "rows" if self.tree.of_variables_ else "columns"
        names = [listed(self.members(branch), 4) for branch in self.table.index]
        summary = Summary(
            "Support for the branches",
            f"Branches with an AU p-value of at least 0.95: {n_strong:,} of {len(self.table):,}.",
            tables={"Branches": self.table[["au", "se_au", "bp"]].round(3).assign(members=names)},
            methods="Approximately unbiased (AU) p-values and bootstrap probabilities of the "
            "branches came from the multiscale bootstrap (Shimodaira 2004; Suzuki and Shimodaira "
            f"2006), with {self.n_resamples:,} samples of the {resampled} at each of "
            f"{len(scales)} sizes, from {scales.min():.2g} to {scales.max():.2g} times the data's.",
            references=list(_WORKS),
        )
        if n_failed := int((self.n_resamples - self.n_trees).sum()):
            fate = "They are left out, where R's pvclust counts them against every branch."
            if vars(self.tree).get("r_compat"):
                fate = "As in R's pvclust, they count against every branch."
            summary.notes.append(f"{counted(n_failed, 'sample')} had an undefined distance. {fate}")
        return summary


def _fit_curve(shares: Floats, scales: Floats, totals: Ints) -> list[float]:
    """One row of `Support.table`, by least squares with the binomial variances of the probits."""
    used = (shares > _EXTREME) & (shares < 1 - _EXTREME)
    if used.sum() < FEWEST_SCALES:
        return [float(shares.mean() >= 0.5)] * 3 + [0.0] * 5
    share, z = shares[used], -ndtri(shares[used])
    weights = _density(z) ** 2 * totals[used] / (share * (1 - share))
    design = np.sqrt(scales[used, None]) ** [1, -1]
    covariance = np.linalg.inv(design.T * weights @ design)
    v, c = covariance @ (design.T * weights @ z)
    errors = [_density(v + s * c) * np.sqrt(np.dot([1, s], covariance @ [1, s])) for s in (-1, 1)]
    selective = -np.expm1(min(0, log_ndtr(v - c) - log_ndtr(-c)))
    misfit = weights @ (z - design @ [v, c]) ** 2
    return [ndtr(c - v), ndtr(-v - c), selective, *errors, v, c, chdtrc(used.sum() - 2, misfit)]


def _density(z: Any) -> Any:
    return np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
