"""What the hierarchical plugin offers."""

from mixreg import Linkage, Method, RTwin, hookimpl
from mixreg_hclust.linkages import LINKAGES
from mixreg_hclust.r.twins import TWINS


@hookimpl
def mixreg_methods() -> list[Method]:
    return [
        Method(
            "HClust",
            "mixreg_hclust.hclust:HClust",
            k_parameter="n_clusters",
            description="agglomerative hierarchical clustering",
            several_k="cut",
            offers=("dissimilarities",),
            linkages=("ward.D2", "complete", "average", "single"),
        ),
        Method(
            "Diana",
            "mixreg_hclust.diana:Diana",
            k_parameter="n_clusters",
            description="divisive hierarchical clustering",
            several_k="cut",
            offers=("dissimilarities",),
            compared=False,
        ),
        Method(
            "Genie",
            "mixreg_hclust.genie:Genie",
            k_parameter="n_clusters",
            description="clusters of any shape from the spanning tree, despite outliers",
            several_k="cut",
            offers=("dissimilarities",),
        ),
    ]


@hookimpl
def mixreg_linkages() -> list[Linkage]:
    return list(LINKAGES)


@hookimpl
def mixreg_r_twins() -> list[RTwin]:
    return list(TWINS)
