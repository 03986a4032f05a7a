"""Which row of a comparison to recommend, and why."""

from typing import Any, TypeAlias

import pandas as pd

from mixreg.assessment.choosing_k import least_cluster
from mixreg.assessment.overview import strength
from mixreg.assessment.structure import CONVINCING
from mixreg.words import counted

Choice: TypeAlias = tuple[str, int]

_TIE = 0.01


def merit(groups: Any, k: Any) -> Any:
    """The separate groups, less one for each further cluster; 0 unless that leaves two."""
    points = 2 * groups - k
    return points * (points >= 2)


def ranked(table: pd.DataFrame) -> pd.DataFrame:
    """The rows from best to worst: by the valleys if any row has merit, or else by silhouette."""
    ks = table.index.get_level_values("k")
    if ((merits := merit(table["groups"], ks)) > 0).any():
        keys = table.assign(points=(merits - table["unstable"]).where(merits > 0), fewer=-ks)
        most = keys.groupby(["points", "fewer"])["kept"].transform("max")
        keys["tidy"] = table["kept"] >= most - _TIE
        order = ["points", "fewer", "tidy", "stability", "kept"]
    else:
        keys = table.assign(whole=~table["outliers"], tight=table["excess"] >= CONVINCING)
        order = ["whole", "tight", "silhouette", "stability"]
    return table.loc[keys.sort_values(order, ascending=False, kind="stable").index]


def recommend(table: pd.DataFrame, best: Choice, n_rows: int) -> tuple[Choice | None, str]:
    """The ``best`` row, or None if not even that one has clusters, and the reason."""
    (name, k), row = best, table.to_dict("index")[best]
    if merit(row["groups"], k) > 0:
        which = "all of them" if row["groups"] == k else f"them into {row['groups']} groups"
        why = f"Valleys of density part {which}, and no other clustering follows more valleys"
    elif row["excess"] >= CONVINCING:
        why = (
            "It has the highest silhouette of the clusterings that are tighter than slices of a "
            f"structureless cloud. The clusters are {strength(row['silhouette'])}. No valley of "
            "density parts them, so look at the plots"
        )
    else:
        return None, (
            "Found no clusters: every method splits the data, as it must, but along no valley of "
            "density, and no more tightly than it splits structureless data of the same shape. "
            "Groups that overlap with no valley look the same here; a mixture can find those."
            + _outlier_remark(table, n_rows)
        )
    model = f" ({row['model']})" if row["model"] else ""
    remark = "" if merit(row["groups"], k) > 0 else _outlier_remark(table, n_rows)
    return (name, k), (
        f"Recommended: {k} clusters by {name}{model}. {why}. The weakest cluster has a bootstrap "
        f"stability of {row['stability']:.2f}.{remark}"
    )


def _outlier_remark(table: pd.DataFrame, n_rows: int) -> str:
    best = table.sort_values("silhouette", ascending=False, kind="stable").iloc[:1]
    (name, k), smallest = best.index[0], best["smallest"].iloc[0]
    if not best["outliers"].iloc[0]:
        return ""
    return (
        f" The highest silhouette of all ({name}, k = {k}) was passed over: its smallest group "
        f"has {counted(smallest, 'row')}, and a cluster needs {least_cluster(n_rows)}."
    )
