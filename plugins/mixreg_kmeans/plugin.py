"""What the k-means plugin offers."""

from mixreg import Method, hookimpl


@hookimpl
def mixreg_methods() -> list[Method]:
    return [
        Method(
            "KMeans",
            "mixreg_kmeans.estimator:KMeans",
            k_parameter="n_clusters",
            description="k-means clustering",
        )
    ]
