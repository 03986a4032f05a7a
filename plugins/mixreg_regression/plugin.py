"""Mixtures of regressions."""

import mixreg
from mixreg import Method, RTwin
from mixreg_regression.twin import TWIN


@mixreg.hookimpl
def mixreg_methods() -> list[Method]:
    return [
        Method(
            "RegressionMixture",
            "mixreg_regression.estimator:RegressionMixture",
            k_parameter="n_components",
            description="A mixture of linear, Poisson, binomial or negative binomial regressions",
            several_k="search",
            offers=("columns_in", "predictions", "people"),
            refuses=("lie exactly on its line",),
            compared=False,
        )
    ]


@mixreg.hookimpl
def mixreg_r_twins() -> list[RTwin]:
    return [TWIN]
