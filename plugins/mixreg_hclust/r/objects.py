"""A tree as R's ``hclust``, ``agnes`` or ``diana`` object, and back."""

from typing import Any

import numpy as np
import pandas as pd

from mixreg import InputError, registry
from mixreg.arrays import Ints
from mixreg.distances.clusterer import PRECOMPUTED
from mixreg.r_bridge import numbers
from mixreg.r_objects import Call, RObject, row_names, strings
from mixreg_hclust.diana import Diana
from mixreg_hclust.hclust import HClust
from mixreg_hclust.hierarchy import Hierarchy
from mixreg_hclust.tree import coding

_IN_AGNES = {"ward.D2": "ward", "mcquitty": "weighted"}


def to_r(fit: Hierarchy) -> RObject:
    entries = {
        "merge": fit.merge_,
        "height": fit.height_,
        "order": fit.order_ + 1,
        "labels": row_names(fit.clusters_.index),
        "method": getattr(fit, "linkage_", "diana"),
        "call": Call("hclust", {"d": "d"}),
        "dist.method": None if fit.metric_ == PRECOMPUTED else fit.metric_,
    }
    return RObject(entries, {"class": "hclust"})


def to_agnes(fit: HClust) -> RObject:
    if coding.n_inversions(fit.height_):
        raise InputError(
            f"An agnes object needs heights that rise, and this {fit.linkage_} tree's do not. "
            'Use the class "hclust".'
        )
    # agnes puts the side that has the earliest object on the left.
    merge, sizes = coding.r_coding(np.sort(_members(fit.merge_)), keep_sides=True)
    method = _IN_AGNES.get(fit.linkage_, fit.linkage_)
    return _with_banner(fit, "agnes", merge, *coding.layout(merge, sizes), method=method)


def to_diana(fit: Diana) -> RObject:
    return _with_banner(fit, "diana", fit.merge_, fit.order_, fit.gap_merges_)


def from_r(source: RObject) -> Hierarchy:
    """The rows are not read, so the tree is like one that was grown from given distances."""
    n, r_class = len(source["height"]) + 1, source.classes[0]
    merge = numbers(source["merge"], n - 1, 2).astype(np.int64)
    heights = numbers(source["height"], n - 1)
    labels = source.part("labels" if r_class == "hclust" else "order.lab")
    names = pd.RangeIndex(n) if labels.value is None else pd.Index(_as_text(labels))
    if n < 2 or len(names) != n or not _is_tree(merge):
        raise ValueError("its merges and labels do not make a tree")
    if r_class != "hclust":  # The cluster package lists both from left to right.
        heights = np.sort(heights)
        names = names if labels.value is None else names[np.argsort(numbers(source["order"], n))]
    fit: Hierarchy
    if r_class == "diana":
        fit = Diana(metric=PRECOMPUTED, r_compat=True)
        fit.banner_ = numbers(source["height"], n - 1)
    else:
        method = source.part("method").value
        linkage = "unknown" if method is None else str(method[0])
        if r_class == "agnes":
            linkage = {theirs: ours for ours, theirs in _IN_AGNES.items()}.get(linkage, linkage)
        fit = HClust(linkage=linkage, metric=PRECOMPUTED, r_compat=True)
        fit.linkage_ = registry.linkages[linkage].name if linkage in registry.linkages else linkage
        fit.squared_inside_, fit.ties_as_in_r_ = False, True
    fit.adopt(coding.Merges(_members(merge), heights), names)
    return fit


def _with_banner(
    fit: Hierarchy, r_class: str, merge: Ints, order: Ints, gap_merges: Ints, **more: Any
) -> RObject:
    """As after ``keep.diss = FALSE, keep.data = FALSE``."""
    entries = {
        "order": order + 1,
        "height": fit.height_[gap_merges],
        "ac" if r_class == "agnes" else "dc": fit.coefficient_,
        "merge": merge,
        "diss": None,
        "call": Call(r_class, {"x": "x"}),
        **more,
    }
    if (names := row_names(fit.clusters_.index)) is not None:
        entries["order.lab"] = names[order]
    return RObject(entries, {"class": strings([r_class, "twins"])})


def _as_text(labels: RObject) -> list[str]:
    levels = labels.attribute("levels")
    return [str(each) for each in (labels.value if levels is None else levels[labels.value - 1])]


def _members(merge: Ints) -> Ints:
    """The earliest object, counting from 0, from each side of each merge."""
    pairs: list[list[int]] = []
    for sides in merge.tolist():
        pairs.append([-side - 1 if side < 0 else min(pairs[side - 1]) for side in sides])
    return np.array(pairs)


def _is_tree(merge: Ints) -> bool:
    """Each object, and each merge but the last, is joined once, and only after it was made."""
    n = len(merge) + 1
    each_once = np.array_equal(np.sort(merge, axis=None), np.r_[-n:0, 1 : n - 1])
    return each_once and bool((merge.max(axis=1) <= np.arange(n - 1)).all())
