"""Mixtures of columns from any families."""

import mixreg
from mixreg import Family, Method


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
        Family(name, block=f"mixreg_families.blocks:{name.title()}", description=description)
        for name, description in (
            ("normal", "A measurement, with a mean and a variance in each class"),
            ("categorical", "Categories in no order, with a probability for each"),
            ("poisson", "A count, with a rate in each class"),
        )
    ]
