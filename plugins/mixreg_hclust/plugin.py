"""What the hierarchical plugin offers."""

from typing import Any

from mixreg import Linkage, Method, Metric, RTwin, hookimpl
from mixreg_hclust.linkages import LINKAGES
from mixreg_hclust.twins import TWINS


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
    ]


@hookimpl
def mixreg_linkages() -> list[Linkage]:
    return list(LINKAGES)


@hookimpl
def mixreg_metrics() -> list[Metric]:
    return [
        _metric("euclidean", "Euclidean distance", sweep="euclidean", ignores_constants=True),
        _metric(
            "sqeuclidean",
            "squared Euclidean distance",
            sweep="sqeuclidean",
            aliases=("squared euclidean", "squared-euclidean", "squared_euclidean"),
            squared=True,
            ignores_constants=True,
        ),
        _metric(
            "manhattan",
            "Manhattan distance",
            sweep="manhattan",
            aliases=("cityblock", "block"),
            ignores_constants=True,
        ),
        _metric(
            "maximum",
            "maximum (Chebyshev) distance",
            sweep="maximum",
            aliases=("chebyshev", "chebychev"),
            ignores_constants=True,
        ),
        _metric("minkowski", "Minkowski distance", prepare="with_power", ignores_constants=True),
        _metric("canberra", "Canberra distance", sweep="canberra"),
        _metric("binary", "binary (Jaccard) distance", sweep="binary", aliases=("jaccard",)),
        _metric(
            "correlation",
            "one minus Pearson's correlation",
            sweep="correlation",
            prepare="unit_rows",
            aliases=("pearson",),
        ),
        _metric("gower", "Gower's dissimilarity", sweep="gower", prepare="gower_codes", mixed=True),
    ]


@hookimpl
def mixreg_r_twins() -> list[RTwin]:
    return list(TWINS)


def _metric(name: str, description: str, sweep: str = "", prepare: str = "", **more: Any) -> Metric:
    return Metric(
        name,
        f"mixreg_hclust.metrics:{name}",
        description=description,
        sweep=f"mixreg_hclust.sweeps:{sweep}" if sweep else None,
        prepare=f"mixreg_hclust.preparation:{prepare}" if prepare else None,
        **more,
    )
