"""The tables and settings on which k-means is compared with R."""

from dataclasses import replace
from typing import Any

import numpy as np

from mixreg import Case, InputError, RRandom, datasets
from mixreg_kmeans.estimator import KMeans


def cases() -> list[Case]:
    """Real tables, ties, repeated rows, and runs that are cut short."""
    iris = datasets.load("iris").drop(columns="Species")
    arrests = datasets.load("USArrests").select_dtypes("number")
    likert = RRandom(1).sample(5, 1000, replace=True).reshape(5, 200).T.astype(np.float64)
    noise = RRandom(1).rnorm(12_000).reshape(6, 2000).T
    return [
        Case("iris", iris, {"n_clusters": 3}),
        Case("iris, a poor start", iris, {"n_clusters": 3, "random_state": 3}),
        Case("iris, 10 starts", iris, {"n_clusters": 3, "n_init": 10}),
        Case("iris, one cluster", iris, {"n_clusters": 1}),
        Case("iris, given centres", iris, {"n_clusters": 4, "init": iris.to_numpy()[:4]}),
        Case("iris, weighted", iris, {"n_clusters": 3}, {"sample_weight": 1 + np.arange(150) % 3}),
        Case("USArrests, z-scores", arrests, {"n_clusters": 4, "n_init": 25, "standardize": True}),
        Case("faithful", datasets.load("faithful"), {"n_clusters": 2}),
        Case("Likert", likert, {"n_clusters": 6, "n_init": 10}),
        Case("Likert, start drawn again", likert[:, :2], {"n_clusters": 12}),
        Case("noise, cut short", noise, {"n_clusters": 8, "max_iter": 2}),
        Case("noise, 40 clusters", noise, {"n_clusters": 40, "n_init": 3, "max_iter": 100}),
    ]


def vary(case: Case, generator: np.random.Generator) -> Case:
    """Any number of clusters, starts and iterations; sometimes z-scores or weights."""
    options = {
        **case.options,
        "n_clusters": int(generator.integers(1, 9)),
        "n_init": int(generator.choice([1, 1, 5, 20])),
        "max_iter": int(generator.choice([2, 10, 100])),
        "standardize": generator.random() < 0.3,
    }
    weights = {"sample_weight": generator.integers(1, 4, len(case.data))}
    return replace(case, options=options, fit_arguments=weights if generator.random() < 0.2 else {})


def fields(fit: KMeans) -> dict[str, Any]:
    """R gets the between sum of squares by subtraction, so only its share can be compared."""
    names = "labels", "cluster_centers", "n_iter", "converged", "withinss", "inertia", "totss"
    values = {name: getattr(fit, f"{name}_") for name in names}
    return values | {"between_share": fit.betweenss_ / fit.totss_}


def r_options(fit: KMeans) -> dict[str, Any]:
    weights = fit.sample_weight_
    if weights is not None and ((weights % 1 > 0) | (weights == 0)).any():
        raise InputError("R's kmeans has no weights, and only whole ones above 0 can repeat rows.")
    if fit.init is not None and fit.init_ == "k-means++":
        raise InputError("R's kmeans has no k-means++ start. Leave init unset.")
    given = fit.init_ == "given"
    starts = {"init": fit.initial_centers_, "n_init": 1} if given else {"init": None}
    return {"algorithm": fit.algorithm_, **starts}


def differences(fit: KMeans) -> dict[str, tuple[str, ...] | None]:
    if fit.r_compat:
        return {}
    if not fit.converged_:
        return {"the default has other starts than R, and max_iter cut it short": None}
    reason = (
        "the default makes k-means++ starts, refills empty clusters and runs to convergence; R "
        "starts from random rows and stops within 10 iterations"
    )
    return {reason: ("n_iter", "converged", "outcome")}
