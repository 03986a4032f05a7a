"""Mixtures of columns from any families."""

import mixreg
from mixreg import Family, Method, RTwin
from mixreg_families import twin

_FAMILIES = (
    ("normal", "blocks", "A measurement, with a mean and a variance in each class"),
    ("t", "student", "A measurement with heavy tails"),
    ("lognormal", "blocks", "A positive measurement whose logarithm is normal"),
    ("gamma", "blocks", "A positive measurement, with a mean and a shape"),
    ("poisson", "blocks", "A count, with a rate in each class"),
    ("negative-binomial", "counts", "A count that varies more than a Poisson count"),
    ("binomial", "counts", "The successes in a fixed number of trials"),
    ("categorical", "blocks", "Categories in no order, each with a probability"),
    ("ordinal", "ordinal", "Ordered categories, with a location in each class"),
    *(
        (f"zero-inflated-{name}", "zeros", f"Zero, or else a {name} measurement")
        for name in ("normal", "lognormal", "gamma")
    ),
    *(
        (f"zero-inflated-{name}", "counts", f"A {name} count with extra zeros")
        for name in ("poisson", "negative-binomial", "binomial")
    ),
)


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
        ),
        Method(
            "LatentProfile",
            "mixreg_families.latent_profile:LatentProfile",
            k_parameter="n_classes",
            description="Latent profile analysis of measurements, in tidyLPA's words",
            several_k="search",
            compared=False,
        ),
    ]


@mixreg.hookimpl
def mixreg_families() -> list[Family]:
    return [
        Family(
            name,
            block=f"mixreg_families.{module}:{name.title().replace('-', '')}",
            flexmix=twin.DRIVERS.get(name),
            description=description,
        )
        for name, module, description in _FAMILIES
    ]


@mixreg.hookimpl
def mixreg_r_twins() -> list[RTwin]:
    return [twin.TWIN, twin.DEPMIX]
