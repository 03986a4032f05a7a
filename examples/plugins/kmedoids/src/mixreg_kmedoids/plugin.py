"""What the plugin registers."""

import mixreg

PAM = """
fit <- cluster::pam(if (options$standardize) scale(data) else data, options$n_clusters)
list(labels = fit$clustering - 1L, medoid_indices = fit$id.med - 1L,
     mean_distance = fit$objective[["swap"]])
"""


@mixreg.hookimpl
def mixreg_methods():
    return [
        mixreg.Method(
            "KMedoids",
            "mixreg_kmedoids.estimator:KMedoids",
            k_parameter="n_clusters",
            description="partitioning around medoids",
        )
    ]


@mixreg.hookimpl
def mixreg_r_twins():
    fields = (
        *map(mixreg.Field, ("labels", "medoid_indices")),
        mixreg.Field("mean_distance", 1e-12),
    )
    return [
        mixreg.RTwin(
            "KMedoids",
            "KMedoids",
            PAM,
            fields,
            packages=("cluster",),
            cases=cases,
            description="cluster::pam",
        )
    ]


def cases():
    iris = mixreg.datasets.load("iris").drop(columns="Species")
    arrests = mixreg.datasets.load("USArrests")
    return [
        mixreg.Case("iris", iris, {"n_clusters": 3}),
        mixreg.Case("USArrests", arrests, {"n_clusters": 4, "standardize": True}),
    ]
