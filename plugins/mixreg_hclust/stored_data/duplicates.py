"""Identical rows merge first, at height 0, so a large tree is built on the distinct rows alone."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mixreg.arrays import Floats
from mixreg.data.distinct import distinct_rows
from mixreg.distances.table import TableDistances
from mixreg_hclust.tree.coding import Merges


def copies_first(
    rows: TableDistances, route: Callable[[TableDistances, Floats], Merges | None]
) -> Merges | None:
    """The merges of copies in R's order, then ``route(distinct rows, the count of each)``."""
    distinct, places = distinct_rows(rows.values)
    originals, counts = distinct[places], np.bincount(places).astype(np.float64)
    copies = np.flatnonzero(originals != np.arange(len(originals)))
    merges = route(rows.take(distinct), counts) if len(distinct) > 1 else None
    if merges is None:
        return None
    copies = copies[originals[copies].argsort(kind="stable")]
    return replace(
        merges,
        pairs=np.vstack([np.column_stack([originals[copies], copies]), distinct[merges.pairs]]),
        heights=np.concatenate([np.zeros(len(copies)), merges.heights]),
    )
