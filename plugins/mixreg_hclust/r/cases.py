"""The tables on which trees and distances are compared with R, and the values compared."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

from mixreg import Case, InputError, RRandom, datasets, registry
from mixreg.arrays import Floats
from mixreg.distances.clusterer import PRECOMPUTED
from mixreg_hclust.hierarchy import Hierarchy
from mixreg_hclust.routes import MOST_ROWS_IN_R

_DIST_METRICS = ("euclidean", "sqeuclidean", "manhattan", "maximum", "canberra", "binary")


def likert(n: int = 200, items: int = 5) -> Floats:
    """Answers from 1 to 5, among whose distances ties abound."""
    answers = RRandom(1).sample(5, n * items, replace=True)
    return answers.reshape(items, n).T.astype(np.float64)


def with_gaps(table: Floats) -> Floats:
    """Every third row lacks one value."""
    holed, rows = table.copy(), np.arange(0, len(table), 3)
    holed[rows, rows // 3 % table.shape[1]] = np.nan
    return holed


def mixed_table() -> pd.DataFrame:
    """Numbers, text, ordered and unordered categories and truth values."""
    crabs = datasets.load("crabs").iloc[::4].reset_index(drop=True)
    return crabs.assign(
        sex=crabs["sex"].astype(str),
        size=pd.cut(crabs["CL"], [0, 25, 26, 26.01, 35, 99], labels=list("abcde")),
        deep=crabs["BD"] > 15,
        same=1.0,
    )


def tree_cases() -> list[Case]:
    iris = datasets.load("iris").drop(columns="Species")
    arrests = datasets.load("USArrests")
    return [
        Case("iris", iris),
        Case("iris, z-scores", iris, {"standardize": True}),
        Case("USArrests, Manhattan", arrests, {"metric": "manhattan"}),
        Case("USArrests, gaps", with_gaps(arrests.to_numpy(np.float64))),
        Case("USArrests, a constant", arrests.assign(year=1973), {"standardize": True}),
        Case("Likert", likert()),
        Case("Likert, z-scores", likert(), {"standardize": True}),
        Case("Likert, squared", likert(), {"metric": "sqeuclidean"}),
        Case("Likert, repeated rows", likert(items=3), {"metric": "manhattan"}),
        Case("Likert, gaps", with_gaps(likert()), {"metric": "manhattan"}),
        Case("Likert, variables", likert(30, 20), {"variables": True, "standardize": True}),
        Case("given distances", squareform(pdist(likert(60))), {"metric": "precomputed"}),
        Case("mixed columns", mixed_table(), {"metric": "gower"}),
    ]


def _tables() -> dict[str, Floats]:
    noise = RRandom(2).rnorm(40 * 23).reshape(40, 23)
    zeros = np.column_stack([likert(40, 9) - 2, np.ones(40)])
    return {"noise": noise, "zeros": zeros, "gaps": with_gaps(noise), "both": with_gaps(zeros)}


def dist_cases() -> list[Case]:
    settings: list[dict[str, Any]] = [{"metric": name} for name in _DIST_METRICS]
    settings += [{"metric": "minkowski", "p": p} for p in (0.5, 1.0, 2.0, 3.0)]
    return [
        Case(", ".join([name, *map(str, options.values())]), table, options)
        for name, table in _tables().items()
        for options in settings
    ]


def dist_correlation_cases() -> list[Case]:
    return [
        Case(f"{name}, {objects}", table[:, :9], {"metric": "correlation", "variables": variables})
        for name, table in _tables().items()
        for objects, variables in (("rows", False), ("variables", True))
    ]


def dist_gower_cases() -> list[Case]:
    mixed = mixed_table()
    holes = np.isnan(with_gaps(np.zeros(mixed.shape))) & (mixed.columns != "deep")
    tables = {"mixed": mixed, "mixed, gaps": mixed.mask(holes), **_tables()}
    return [Case(name, table, {"metric": "gower"}) for name, table in tables.items()]


def tree_fields(fit: Hierarchy) -> dict[str, Any]:
    return {
        "merge": fit.merge_,
        "height": fit.height_,
        "order": fit.order_,
        "cuts": fit.cut(range(1, min(10, len(fit.order_)) + 1)).to_numpy(np.int64),
        "cophenetic_correlation": fit.cophenetic_correlation(),
        "coefficient": fit.coefficient_,
        "banner": getattr(fit, "banner_", None),
    }


def distance_fields(fit: Hierarchy) -> dict[str, Any]:
    return {"distances": squareform(fit.dissimilarities())}


def r_options(fit: Hierarchy) -> dict[str, Any]:
    """R knows no aliases, and no plugin's metric."""
    if fit.metric_ != PRECOMPUTED and registry.metrics.provider(fit.metric_) != registry.BUILT_IN:
        raise InputError(f"R's dist has no {fit.metric_} metric.")
    if len(fit.order_) > MOST_ROWS_IN_R:
        raise InputError(f"R's trees hold at most {MOST_ROWS_IN_R:,} objects. Validate a sample.")
    return {"metric": fit.metric_, "linkage": getattr(fit, "linkage_", None)}


def differences(fit: Any) -> dict[str, None]:
    reasons = {
        f"{fit.linkage_} linkage works on squared distances, as its geometry requires": (
            registry.linkages[fit.linkage_].squares == "unless r_compat" and fit.squared_inside_
        ),
        "R's scale turns a constant column into gaps, which stretch every distance": (
            fit.scale_ is not None and fit.constant_columns_ and not fit.r_compat
        ),
    }
    return {reason: None for reason, applies in reasons.items() if applies}


def vary_dist(case: Case, generator: np.random.Generator) -> Case:
    """Any of R's metrics; now and then on z-scores, or with gaps."""
    table, metric = case.data, str(generator.choice([*_DIST_METRICS, "minkowski"]))
    options = {"metric": metric, "p": float(generator.choice([0.5, 1.5, 3]))}
    if metric == "binary":
        table = table.where(table > table.median(), 0.0)
    elif generator.random() < 0.3:
        options["standardize"] = True
    if table.shape[1] > 2 and generator.random() < 0.2:
        table = pd.DataFrame(with_gaps(table.to_numpy()), columns=table.columns)
    return replace(case, data=table, options=options)


def vary_dist_correlation(case: Case, generator: np.random.Generator) -> Case:
    """Between the columns, or between rows that have been given enough columns to vary."""
    extra = generator.normal(case.data.mean(axis=None), case.data.std().max(), (len(case.data), 3))
    options = {"metric": "correlation", "variables": bool(generator.integers(2))}
    return replace(case, data=np.hstack([case.data, extra]), options=options)


def vary_dist_gower(case: Case, generator: np.random.Generator) -> Case:
    """The numbers, with text, ranks and truth values beside them."""
    n = len(case.data)
    table = case.data.assign(
        text=generator.choice(list("abc"), n),
        rank=pd.Categorical.from_codes(
            generator.integers(-1, 4, n), pd.Index([*"wxyz"]), ordered=True
        ),
        flag=generator.random(n) < 0.5,
    )
    return replace(case, data=table, options={"metric": "gower"})


def vary_tree(case: Case, generator: np.random.Generator) -> Case:
    """Mostly a table and a metric; sometimes mixed columns, or given distances."""
    draw = generator.random()
    if draw < 0.1:
        return replace(case, data=squareform(pdist(case.data)), options={"metric": PRECOMPUTED})
    return (vary_dist_gower if draw < 0.2 else vary_dist)(case, generator)
