"""The tables on which trees and distances are compared with R, and the values compared."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.distance import squareform

from mixreg import Case, InputError, RRandom, datasets, registry
from mixreg.arrays import Floats
from mixreg.distances.cases import DIST_METRICS, likert, mixed_table, r_metric, row_cases, with_gaps
from mixreg.distances.cases import vary_dist as vary_dist
from mixreg.distances.cases import vary_dist_gower as vary_dist_gower
from mixreg_hclust.hierarchy import Hierarchy
from mixreg_hclust.routes import MOST_ROWS_IN_R

_CORRELATIONS = ("correlation", "spearman", "cosine")
_OF_AMOUNTS = ("bray", "ruzicka", "hellinger")


def tree_cases() -> list[Case]:
    options = {"variables": True, "standardize": True}
    return [*row_cases(), Case("Likert, variables", likert(30, 20), options)]


def _tables() -> dict[str, Floats]:
    noise = RRandom(2).rnorm(40 * 23).reshape(40, 23)
    zeros = np.column_stack([likert(40, 9) - 2, np.ones(40)])
    return {"noise": noise, "zeros": zeros, "gaps": with_gaps(noise), "both": with_gaps(zeros)}


def dist_cases() -> list[Case]:
    settings: list[dict[str, Any]] = [{"metric": name} for name in DIST_METRICS]
    settings += [{"metric": "minkowski", "p": p} for p in (0.5, 1.0, 2.0, 3.0)]
    return [
        Case(", ".join([name, *map(str, options.values())]), table, options)
        for name, table in _tables().items()
        for options in settings
    ]


def dist_correlation_cases() -> list[Case]:
    return [
        Case(
            f"{name}, {objects}, {metric}", table[:, :9], {"metric": metric, "variables": variables}
        )
        for name, table in _tables().items()
        for objects, variables in (("rows", False), ("variables", True))
        for metric in _CORRELATIONS
    ]


def dist_gower_cases() -> list[Case]:
    mixed = mixed_table()
    holes = np.isnan(with_gaps(np.zeros(mixed.shape))) & (mixed.columns != "deep")
    tables = {"mixed": mixed, "mixed, gaps": mixed.mask(holes), **_tables()}
    return [Case(name, table, {"metric": "gower"}) for name, table in tables.items()]


def dist_vegan_cases() -> list[Case]:
    counts = np.maximum(likert(40, 12) - 2, 0)
    tables = {"counts": counts, "masses": np.exp(_tables()["noise"]), "gaps": with_gaps(counts)}
    cases = [
        Case(f"{name}, {metric}", table, {"metric": metric})
        for name, table in tables.items()
        for metric in _OF_AMOUNTS
    ]
    return [*cases, Case("counts, cosine", counts, {"metric": "cosine"})]


def support_cases() -> list[Case]:
    wine, noise = datasets.load("wine").drop(columns="Class"), _tables()["noise"][:12]
    by_column = {"variables": True, "metric": "correlation", "linkage": "average"}
    rare = wine.assign(rare=np.eye(len(wine))[0])
    return [
        Case("wine", wine, by_column),
        Case("wine, gaps", with_gaps(wine.to_numpy(np.float64)), by_column),
        Case("wine, a column that samples leave constant", rare, by_column),
        Case("wine, Ward", wine, {"variables": True, "standardize": True, "linkage": "ward.D2"}),
        Case("Likert, Manhattan, gaps", with_gaps(likert(15, 8)), {"metric": "manhattan"}),
        Case("presence", (likert(12, 30) > 3) * 1.0, {"metric": "binary", "linkage": "average"}),
        Case("noise, cosine", noise, {"metric": "cosine", "linkage": "single"}),
        Case("noise, maximum", noise, {"metric": "maximum", "linkage": "centroid"}),
    ]


def support_fields(fit: Hierarchy) -> dict[str, Any]:
    support = fit.bootstrap(20)
    return {"counts": support.counts, "table": support.table}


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
    if len(fit.order_) > MOST_ROWS_IN_R:
        raise InputError(f"R's trees hold at most {MOST_ROWS_IN_R:,} objects. Validate a sample.")
    return r_metric(fit) | {"linkage": getattr(fit, "linkage_", None)}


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


def vary_dist_correlation(case: Case, generator: np.random.Generator) -> Case:
    """Between the columns, or between rows that have been given enough columns to vary."""
    extra = generator.normal(case.data.mean(axis=None), case.data.std().max(), (len(case.data), 3))
    options = {
        "metric": str(generator.choice(_CORRELATIONS)),
        "variables": bool(generator.integers(2)),
    }
    return replace(case, data=np.hstack([case.data, extra]), options=options)


def vary_dist_vegan(case: Case, generator: np.random.Generator) -> Case:
    """The sizes of the numbers, and a column that leaves no row empty."""
    options = {"metric": str(generator.choice(_OF_AMOUNTS))}
    return replace(case, data=case.data.abs().assign(always=1.0), options=options)


def vary_support(case: Case, generator: np.random.Generator) -> Case:
    """Variables that share some factors, with enough rows that rounding decides no merge."""
    n = int(generator.integers(3, 12))
    table = generator.normal(size=(60, 3)) @ generator.normal(size=(3, n))
    options = {
        "variables": True,
        "metric": str(generator.choice(["correlation", "cosine", "euclidean", "manhattan"])),
        "linkage": str(generator.choice(["average", "complete", "ward.D2"])),
    }
    return replace(case, data=table + generator.normal(size=table.shape), options=options)
