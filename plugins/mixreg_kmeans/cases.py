"""The tables and settings on which k-means is compared with R."""

import numpy as np

from mixreg import Case, RRandom, datasets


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
