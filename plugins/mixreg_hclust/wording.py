"""What the summary of a tree says."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mixreg import Linkage, registry
from mixreg.distances.clusterer import PRECOMPUTED
from mixreg.summary import Summary
from mixreg.words import counted, joined
from mixreg_hclust.hierarchy import Hierarchy
from mixreg_hclust.tree.coding import TIE, n_inversions

if TYPE_CHECKING:
    from mixreg_hclust.diana import Diana
    from mixreg_hclust.genie import Genie
    from mixreg_hclust.hclust import HClust

_MOST_TERMS = 2e9
"""The work beyond which a summary leaves the cophenetic correlation to be asked for."""
_LAST_STAGES = 10
_LANCE_WILLIAMS = (
    "Lance and Williams 1967",
    "Lance, G. N. and Williams, W. T. (1967). A general theory of classificatory sorting "
    "strategies. 1. Hierarchical systems. The Computer Journal, 9, 373-380.",
)
_KAUFMAN_ROUSSEEUW = (
    "Kaufman and Rousseeuw 1990",
    "Kaufman, L. and Rousseeuw, P. J. (1990). Finding Groups in Data: An Introduction to Cluster "
    "Analysis. New York: Wiley.",
)
_GENIE = (
    "Gagolewski et al. 2016",
    "Gagolewski, M., Bartoszuk, M. and Cena, A. (2016). Genie: A new, fast, and outlier-resistant "
    "hierarchical clustering algorithm. Information Sciences, 363, 8-23.",
)


def agglomerative(fit: "HClust", summary: Summary) -> Summary:
    """Add an agglomerative tree to the summary that every clusterer has."""
    # A tree from R, or from a plugin that has gone, can have a linkage of which we know no more.
    linkage = Linkage(fit.linkage_, lambda *_: math.nan)
    if fit.linkage_ in registry.linkages:
        linkage = registry.linkages[fit.linkage_]
    summary.title = "Hierarchical clustering"
    summary.facts["Linkage"] = linkage.name
    meaning = f", {linkage.description}" if linkage.description else ""
    method = f"agglomerative hierarchical clustering with {linkage.name} linkage{meaning}"
    _describe(fit, summary, f"{linkage.name} linkage", method, linkage.citation or _LANCE_WILLIAMS)
    if inversions := n_inversions(fit.height_):
        summary.notes.append(
            f"Inversions (a merge lower than the one before): {inversions:,}. "
            "Cut this tree by the number of clusters, not by height."
        )
    else:
        summary.facts["Agglomerative coefficient"] = fit.coefficient_
    if fit.n_tied_:
        summary.notes.append(
            f"Ties decided {fit.n_tied_:,} of the {len(fit.height_):,} merges"
            f"{', as they would in R' if fit.ties_as_in_r_ else ''}. "
            f"Another order of the {_objects(fit)} can give another tree."
        )
    if not fit.ties_as_in_r_:
        summary.notes.append(
            "Equally good merges may not come in R's order, which needs a matrix of distances "
            "too large to hold."
        )
    if linkage.squares == "unless r_compat" and fit.squared_inside_:
        summary.notes.append(
            f"Unlike R, {linkage.name} linkage worked on squared distances, as its geometry "
            "requires; heights are in the data's units. r_compat=True gives R's tree."
        )
    squared = fit.metric_ != PRECOMPUTED and fit.chosen_metric().squared
    if linkage.name == "ward.D" and not squared:
        summary.notes.append(
            'ward.D is Ward\'s criterion only on squared distances; linkage="ward" squares them.'
        )
    if squared and fit.squared_inside_:
        summary.notes.append(
            f"{linkage.name} squared the squared distances again, as in R. "
            'For Ward\'s criterion, use linkage="ward".'
        )
    return summary


def divisive(fit: "Diana", summary: Summary) -> Summary:
    """Add a divisive tree to the summary that every clusterer has."""
    summary.title = "Divisive hierarchical clustering"
    _describe(fit, summary, "DIANA", "divisive analysis, DIANA", _KAUFMAN_ROUSSEEUW)
    summary.facts["Divisive coefficient"] = fit.coefficient_
    if fit.n_tied_:
        summary.notes.append(
            f"Ties decided how {fit.n_tied_:,} of the {len(fit.height_):,} splits began. They "
            f"were broken as R breaks them, but another order of the {_objects(fit)} can give "
            "another tree."
        )
    return summary


def genie(fit: "Genie", summary: Summary) -> Summary:
    """Add a Genie tree to the summary that every clusterer has."""
    summary.title = "Hierarchical clustering by Genie"
    method = f"the Genie algorithm with a Gini threshold of {fit.gini_threshold:g}"
    _describe(fit, summary, "Genie", method, _GENIE)
    return summary


def _objects(fit: Hierarchy) -> str:
    return "variables" if fit.of_variables_ else "rows"


def _describe(
    fit: Hierarchy, summary: Summary, name: str, method: str, citation: tuple[str, str]
) -> None:
    n, k, objects = len(fit.order_), fit.n_clusters_, _objects(fit)
    sizes = [f"{size:,}" for size in np.bincount(fit.labels_)]
    listed = f" of {joined(sizes)}" if 1 < k <= 10 else ""
    clusters = counted(k, "cluster")
    opening = name if "." in name else name[0].upper() + name[1:]  # R's ward.D keeps its case.
    summary.headline = (
        f"{opening} on {fit.metric_phrase()} puts the {n:,} {objects} into {clusters}{listed}."
    )
    summary.facts |= {"Metric": fit.metric_, "Clusters": k}
    cuts, place = fit.memberships_, ""
    if fit.cut_height_ is not None:
        summary.facts["Cut at height"] = fit.cut_height_
        place = f"at height {fit.cut_height_:g} "
    summary.methods = (
        f"The {n:,} {objects} were grouped by {method} ({citation[0]}), using {fit.metric_phrase()}"
        f"{' on z-scores' if fit.scale_ is not None else ''}. The tree was cut "
        f"{place}into {clusters}."
    )
    summary.references.append(citation[1])
    if fit.metric_ == PRECOMPUTED:
        del summary.facts["Columns"]
    _add_correlation(fit, summary)
    _add_tables(fit, summary, cuts)
    if cuts.shape[1] > 1:
        summary.notes.append(f"Of the {cuts.shape[1]} cuts, the one into {clusters} is described.")
    if 1 < k < n and math.isclose(*fit.height_[n - k - 1 : n - k + 1], rel_tol=TIE):
        summary.notes.append(
            f"The cut into {clusters} falls between merges of equal height, so a tie decided it."
        )
    summary.notes += fit.metric_notes()


def _add_correlation(fit: Hierarchy, summary: Summary) -> None:
    n = len(fit.order_)
    if fit.metric_ != PRECOMPUTED and n / 2 * (fit.data_.size + 10 * n) > _MOST_TERMS:
        summary.notes.append("For a tree this large, call cophenetic_correlation() if you need it.")
    elif not math.isnan(correlation := fit.cophenetic_correlation()):
        summary.facts["Cophenetic correlation"] = correlation
        summary.methods += f" The cophenetic correlation was {correlation:.3f}."


def _add_tables(fit: Hierarchy, summary: Summary, cuts: pd.DataFrame) -> None:
    clusters = summary.tables["Clusters"]
    clusters.columns = [_objects(fit)]
    numbers = fit.data_.select_dtypes("number")
    if not fit.of_variables_ and not numbers.empty:
        means = numbers.groupby(pd.Index(fit.labels_)).mean()
        summary.tables["Cluster means"] = means.set_axis(clusters.index)
    if fit.of_variables_ or cuts.shape[1] > 1:
        summary.tables["Membership"] = cuts.set_axis(fit.object_names())
    summary.tables["Last stages of the schedule"] = fit.schedule().tail(_LAST_STAGES)
