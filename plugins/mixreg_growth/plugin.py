"""Growth mixtures."""

import mixreg
from mixreg import Method, RTwin
from mixreg_growth import twin


@mixreg.hookimpl
def mixreg_methods() -> list[Method]:
    return [
        Method(
            "GrowthMixture",
            "mixreg_growth.estimator:GrowthMixture",
            k_parameter="n_classes",
            description="Classes of people whose measurements follow different curves",
            several_k="search",
            offers=("people",),
            refuses=("a random slope cannot be told from residuals",),
            compared=False,
        )
    ]


@mixreg.hookimpl
def mixreg_r_twins() -> list[RTwin]:
    return [twin.TWIN]
