"""The cases and the measurements of the assessments' twins. A tree supplies the clusters."""

from dataclasses import replace
from typing import Any

import numpy as np

import mixreg
from mixreg import Case, datasets


def cases() -> list[Case]:
    """Textbook tables, with a cluster of one row, tied distances and another metric."""
    cities, iris = datasets.load("USairpollution"), datasets.load("iris").iloc[:, :4]
    return [
        Case("cities, z-scores", cities, {"n_clusters": 3, "standardize": True}),
        Case("iris, Ward", iris, {"n_clusters": 3, "linkage": "ward.D2"}),
        Case(
            "arrests, Manhattan",
            datasets.load("USArrests"),
            {"n_clusters": 5, "metric": "manhattan"},
        ),
    ]


def vary(case: Case, generator: np.random.Generator) -> Case:
    """Two to four clusters, by any of three linkages and two metrics."""
    options = {
        "n_clusters": int(generator.integers(2, 5)),
        "linkage": str(generator.choice(["complete", "average", "ward.D2"])),
        "metric": str(generator.choice(["euclidean", "manhattan"])),
        "standardize": generator.random() < 0.3,
    }
    table = case.data
    if len(table.drop_duplicates()) <= 6:  # Six clusters would leave no scatter to take a log of.
        table = table.assign(row=np.arange(len(table)) * table.std().max() / len(table))
    return replace(case, data=table, options=options)


def indices(fit: Any) -> dict[str, Any]:
    """Silhouettes and Calinski-Harabasz."""
    result = mixreg.assess(fit)
    assert result.silhouettes is not None
    return {
        "silhouette": result.silhouettes["silhouette"],
        "calinski_harabasz": result.calinski_harabasz,
    }


def agreement(fit: Any) -> dict[str, Any]:
    """The clusters against the thirds of the table."""
    thirds = 3 * np.arange(len(fit.data_)) // len(fit.data_)
    return {"adjusted_rand": mixreg.adjusted_rand(thirds, fit.clusters_)}


def gap(fit: Any) -> dict[str, Any]:
    """The gap table for both powers, and the chosen k."""
    first, second = (
        mixreg.gap_statistic(fit, fit.data_, 6, n_references=10, power=power, random_state=42)
        for power in (1, 2)
    )
    return {"table": first.table, "squared": second.table, "k": [first.k, second.k]}


def gap_cases() -> list[Case]:
    """One table in z-scores, and one in its own units."""
    return [
        Case("cities, z-scores", datasets.load("USairpollution"), {"standardize": True}),
        Case("arrests, average", datasets.load("USArrests"), {"linkage": "average"}),
    ]
