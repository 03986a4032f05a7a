"""The tables on which density estimates are compared with R, and what is compared."""

from typing import Any

from mixreg import Case, datasets
from mixreg_density.density import DensityMclust


def cases() -> list[Case]:
    faithful = datasets.load("faithful")
    return [
        Case("acidity", datasets.load("acidity")),
        Case("faithful, waiting", faithful[["waiting"]]),
        Case("faithful", faithful, {"n_components": range(1, 5)}),
    ]


def fields(fit: DensityMclust) -> dict[str, Any]:
    one_column = fit.data_.shape[1] == 1
    return {
        "density": fit.density_[fit.data_.notna().all(axis=1)],
        "levels": fit.region_levels([0.5, 0.9]),
        "cdf": fit.cdf(fit.data_.iloc[:, 0].sort_values()) if one_column else None,
        "quantiles": fit.quantile([0.1, 0.5, 0.9]) if one_column else None,
    }
