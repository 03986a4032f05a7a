"""A tree as R's ``hclust`` object, and back."""

import numpy as np
import pandas as pd

from mixreg import registry
from mixreg.arrays import Ints
from mixreg.distances.clusterer import PRECOMPUTED
from mixreg.r_bridge import numbers
from mixreg.r_objects import Call, RObject, row_names
from mixreg_hclust.hclust import HClust
from mixreg_hclust.hierarchy import Hierarchy
from mixreg_hclust.tree.coding import Merges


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


def from_r(source: RObject) -> HClust:
    """R's object holds no rows, so the tree is like one that was grown from given distances."""
    n = len(source["height"]) + 1
    merge = numbers(source["merge"], n - 1, 2).astype(np.int64)
    labels, method = source.part("labels"), source.part("method").value
    names = pd.RangeIndex(n) if labels.value is None else pd.Index(_as_text(labels))
    if n < 2 or len(names) != n or not _is_tree(merge):
        raise ValueError("its merges and labels do not make a tree")
    linkage = "unknown" if method is None else str(method[0])
    fit = HClust(linkage=linkage, metric=PRECOMPUTED, r_compat=True)
    fit.linkage_ = registry.linkages[linkage].name if linkage in registry.linkages else linkage
    fit.squared_inside_, fit.ties_as_in_r_ = False, True
    fit.adopt(Merges(_members(merge), numbers(source["height"], n - 1)), names)
    return fit


def _as_text(labels: RObject) -> list[str]:
    levels = labels.attribute("levels")
    return [str(each) for each in (labels.value if levels is None else levels[labels.value - 1])]


def _members(merge: Ints) -> Ints:
    """An object, counting from 0, from each side of each merge."""
    pairs: list[list[int]] = []
    for sides in merge.tolist():
        pairs.append([-side - 1 if side < 0 else pairs[side - 1][0] for side in sides])
    return np.array(pairs)


def _is_tree(merge: Ints) -> bool:
    """Each object, and each merge but the last, is joined once, and only after it was made."""
    n = len(merge) + 1
    each_once = np.array_equal(np.sort(merge, axis=None), np.r_[-n:0, 1 : n - 1])
    return each_once and bool((merge.max(axis=1) <= np.arange(n - 1)).all())
