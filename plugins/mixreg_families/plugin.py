"""Mixtures of columns from any families."""

import mixreg
from mixreg import Family, Method, RTwin
from mixreg_families import twin


@mixreg.hookimpl
def mixreg_methods() -> list[Method]:
    return [
        Method(
            "Mixture",
            "mixreg_families.estimator:Mixture",
            k_parameter="n_components",
            description="A mixture of measurements, counts and categories",
            several_k="search",
            compared=False,
        )
    ]


@mixreg.hookimpl
def mixreg_families() -> list[Family]:
    return [
        Family(name, block=f"mixreg_families.blocks:{name.title()}", flexmix=in_r, description=text)
        for name, in_r, text in (
            ("normal", twin.NORMAL, "A measurement, with a mean and a variance in each class"),
            ("categorical", twin.CATEGORICAL, "Categories in no order, each with a probability"),
            ("poisson", "FLXMCmvpois()", "A count, with a rate in each class"),
        )
    ]


@mixreg.hookimpl
def mixreg_r_twins() -> list[RTwin]:
    return [twin.TWIN]
