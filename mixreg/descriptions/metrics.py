"""The built-in metrics, whose code is in `mixreg.distances`."""

from typing import Any

from mixreg.descriptions.pairwise import Metric


def _metric(name: str, description: str, sweep: str = "", prepare: str = "", **more: Any) -> Metric:
    return Metric(
        name,
        f"mixreg.distances.metrics:{name}",
        description=description,
        sweep=f"mixreg.distances.sweeps:{sweep}" if sweep else None,
        prepare=f"mixreg.distances.preparation:{prepare}" if prepare else None,
        **more,
    )


METRICS = [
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
