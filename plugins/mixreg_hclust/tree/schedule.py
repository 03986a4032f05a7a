"""The agglomeration schedule: a tree as a table of stages."""

import numpy as np
import pandas as pd

from mixreg.arrays import Floats, Ints


def schedule(merge: Ints, linkage_matrix: Floats, names: pd.Index) -> pd.DataFrame:
    """One line for each merge. A cluster goes by the name of its first member."""
    n = len(names)
    firsts = list(range(n))
    nodes = linkage_matrix[:, :2].astype(np.int64)
    for left, right in nodes.tolist():
        firsts.append(min(firsts[left], firsts[right]))
    members = np.array(firsts)[nodes]
    sides = members.argsort(axis=1)
    members = np.take_along_axis(members, sides, axis=1)
    made_at = np.take_along_axis(merge, sides, axis=1).clip(min=0)
    next_stage = np.zeros(n, np.int64)
    next_stage[made_at] = np.arange(1, n)[:, None]
    columns = {
        "cluster 1": names[members[:, 0]],
        "cluster 2": names[members[:, 1]],
        "height": linkage_matrix[:, 2],
        "size": linkage_matrix[:, 3].astype(np.int64),
        "1 made at": made_at[:, 0],
        "2 made at": made_at[:, 1],
        "next stage": next_stage[1:],
        "clusters left": np.arange(n - 1, 0, -1),
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, n, name="stage"))
