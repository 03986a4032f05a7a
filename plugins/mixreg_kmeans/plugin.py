"""What the k-means plugin offers."""

from mixreg import Command, Method, RTwin, hookimpl
from mixreg_kmeans.r.twins import TWINS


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


@hookimpl
def mixreg_commands() -> list[Command]:
    return [
        Command("quantize", "mixreg_kmeans.pictures.command:run", "reduce a picture to k colours")
    ]


@hookimpl
def mixreg_r_twins() -> list[RTwin]:
    return list(TWINS)
