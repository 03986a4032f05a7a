"""The tables on which a method that takes any metric is compared with R."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

from mixreg import Case, InputError, RRandom, datasets, registry
from mixreg.arrays import Floats
from mixreg.distances.clusterer import PRECOMPUTED, DistanceClusterer

DIST_METRICS = ("euclidean", "sqeuclidean", "manhattan", "maximum", "canberra", "binary")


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


def row_cases() -> list[Case]:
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
        Case("given distances", squareform(pdist(likert(60))), {"metric": "precomputed"}),
        Case("mixed columns", mixed_table(), {"metric": "gower"}),
    ]


def r_metric(fit: DistanceClusterer) -> dict[str, Any]:
    """The option for `R_DISTANCES`. R knows no aliases, no function and no plugin's metric."""
    name = fit.metric_
    is_ours = name in registry.metrics and registry.metrics.provider(name) == registry.BUILT_IN
    if name != PRECOMPUTED and not is_ours:
        raise InputError(f"R's dist has no {name} metric.")
    return {"metric": name}


def vary_dist(case: Case, generator: np.random.Generator) -> Case:
    """Any of R's metrics; now and then on z-scores, or with gaps."""
    table, metric = case.data, str(generator.choice([*DIST_METRICS, "minkowski"]))
    options = {"metric": metric, "p": float(generator.choice([0.5, 1.5, 3]))}
    if metric == "binary":
        table = table.where(table > table.median(), 0.0)
    elif generator.random() < 0.3:
        options["standardize"] = True
    if table.shape[1] > 2 and generator.random() < 0.2:
        table = pd.DataFrame(with_gaps(table.to_numpy()), columns=table.columns)
    return replace(case, data=table, options=options)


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


def vary_metric(case: Case, generator: np.random.Generator) -> Case:
    """Mostly a table and a metric; sometimes mixed columns, or given distances."""
    draw = generator.random()
    if draw < 0.1:
        return replace(case, data=squareform(pdist(case.data)), options={"metric": PRECOMPUTED})
    return (vary_dist_gower if draw < 0.2 else vary_dist)(case, generator)
