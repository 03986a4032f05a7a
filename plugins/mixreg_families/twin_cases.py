"""The tables on which `Mixture` is compared with R, and its side of the comparison."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mixreg import Case, InputError, RRandom, datasets, registry
from mixreg_families.estimator import Mixture


def cases() -> list[Case]:
    """Each family from a given partition; then gaps, counts, a covariate and a search."""
    iris, cheating = datasets.load("iris"), datasets.load("cheating")
    flowers, thirds = iris.drop(columns="Species"), np.arange(150) // 50
    counts = (flowers * [1, 2, 3, 4]).round()
    mixed = iris.assign(count=counts["Petal.Width"]).drop(columns="Petal.Width")
    kinds = {"families": {tuple(flowers.columns[:3]): "normal", "count": "poisson"}}
    normal, years = {"families": "normal"}, cheating.assign(GPA=cheating["GPA"] + 2005)
    gaps = RRandom(1).runif(mixed.size).reshape(mixed.shape) < 0.1
    return [
        Case("iris", flowers, {"init": thirds, **normal}),
        Case("iris as counts", counts, {"init": thirds > 0, "families": "poisson"}),
        Case("values", datasets.load("values"), {"init": np.arange(216) // 108}),
        Case("mixed, gaps", mixed.mask(gaps), {"init": thirds, **kinds}),
        Case("mixed, weights", mixed, {"n_components": 3, **kinds}, {"sample_weight": 1 + thirds}),
        Case("cheating on GPA", cheating, {"n_components": 2}, {"covariates": "GPA"}),
        Case(
            "faithful, a search", datasets.load("faithful"), {"n_components": [1, 2, 3], **normal}
        ),
        Case("cheating on a year", years, {"n_components": 2}, {"covariates": "GPA"}),
        *_shapes(),
    ]


def _shapes() -> list[Case]:
    """Two classes in overdispersed counts, and in skewed measurements with zeros."""
    generator, second = np.random.default_rng(0), np.arange(400) % 5 < 2

    def some(values: Any) -> Any:
        return values * (generator.random(400) < 0.5 + 0.3 * second)

    counts = {
        "poisson": generator.poisson(2 + 5 * second),
        "negative-binomial": generator.negative_binomial(2, 0.4 - 0.25 * second),
        "zero-inflated-poisson": some(generator.poisson(3 + 4 * second)),
    }
    skewed = {
        "lognormal": generator.lognormal(2 * second),
        "gamma": generator.gamma(2, 1 + 4 * second),
        "zero-inflated-normal": some(generator.normal(2 * second)),
        "zero-inflated-lognormal": some(generator.lognormal(second)),
        "zero-inflated-gamma": some(generator.gamma(1 + second)),
    }
    return [
        Case(name, pd.DataFrame(own), {"init": second, "families": {each: each for each in own}})
        for name, own in (("counts", counts), ("skewed", skewed))
    ]


def depmix_cases() -> list[Case]:
    """Measurements, counts and answers together, with and without gaps."""
    generator, faithful = np.random.default_rng(0), datasets.load("faithful")
    case = with_counts_and_answers(Case("faithful, a count and an answer", faithful), generator)
    whole = replace(
        case, options={**case.options, "n_components": 2, "init": faithful.waiting > 60}
    )
    gaps = generator.random(case.data.shape) < 0.1
    return [whole, replace(whole, name="the same with gaps", data=case.data.mask(gaps)), cases()[2]]


def start(fit: Mixture) -> dict[str, Any]:
    """From the fit's own posteriors, unless it was given a start. Both sides go on to the end."""
    init = fit.posteriors_ if fit.init is None else fit.init
    families = {**fit.families_, **fit.joint_}
    return {"init": init, "n_components": None, "families": families, "tol": 1e-13, "bootstrap": 0}


def r_options(fit: Mixture) -> dict[str, Any]:
    drivers = {name: registry.families[name].flexmix for name in fit.families_.values()}
    if lacking := [name for name, driver in drivers.items() if driver is None]:
        raise InputError(f"The {lacking[0]} family names no driver: give its Family flexmix=.")
    if fit.joint_:
        raise InputError("flexmix has no driver for a joint block. Name the columns' families.")
    if fit.sampling_weights_:
        raise InputError("flexmix takes only weights that count rows.")
    used = fit.row_weights_ > 0
    init = np.asarray(start(fit)["init"])
    regressed = fit.design_ is not None and fit.n_components_ > 1
    return {
        "init": np.asarray(pd.get_dummies(init) if init.ndim == 1 else init, np.float64)[used],
        "rows": np.flatnonzero(used) + 1,
        "columns": fit.used_columns_ + 1,
        "families": [*fit.families_.values()],
        "drivers": [drivers[name] for name in fit.families_.values()],
        "counts": None if fit.n_used_ == used.sum() else fit.row_weights_[used].astype(np.int64),
        "design": np.asarray(fit.design_)[used] if regressed else None,
    }


def fields(fit: Mixture) -> dict[str, Any]:
    """Other families' estimates are held by the likelihood, as R may define them otherwise."""
    used, estimates, table = fit.row_weights_ > 0, [], fit.estimates_
    for name, family in fit.families_.items():
        if family in ("normal", "poisson", "categorical"):
            own = table.loc[table["variable"] == name, "estimate"].to_numpy()
            own = own.reshape(fit.n_components_, -1)
            if family == "normal":
                values = fit.data_[name][used].astype(np.float64)
                own = (own - [values.mean(), 0]) / [values.std(), values.var()]
            estimates.append(own.T)
    return {
        "posteriors": fit.posteriors_[used],
        "estimates": np.vstack(estimates) if estimates else None,
        **{name: getattr(fit, f"{name}_") for name in ("loglik", "bic", "n_parameters", "weights")},
    }


def with_counts_and_answers(case: Case, generator: np.random.Generator) -> Case:
    """Two more columns, which follow the first."""
    first = case.data.iloc[:, 0]
    high = (first > first.median()).to_numpy()
    table = case.data.assign(
        count=generator.poisson(2 + 4 * high),
        answer=np.array([*"abc"])[generator.binomial(2, 0.3 + 0.4 * high)],
    )
    families = {**dict.fromkeys(case.data, "normal"), "count": "poisson"}
    counts = [1, 2, 3][: 1 + len(table) // 25]
    options = {**case.options, "n_components": counts, "families": families}
    return replace(case, data=table, options=options)


def vary(case: Case, generator: np.random.Generator) -> Case:
    """Those, and sometimes gaps, weights or a covariate."""
    case = with_counts_and_answers(case, generator)
    table, n, first = case.data, len(case.data), case.data.iloc[:, 0]
    if generator.random() < 0.3:
        table = table.mask(generator.random(table.shape) < 0.05)
    extras: list[dict[str, Any]] = [
        {},
        {"sample_weight": generator.integers(1, 4, n)},
        {"covariates": pd.DataFrame({"z": (first > first.median()) + generator.normal(0, 2, n)})},
    ]
    return replace(case, data=table, fit_arguments=extras[generator.integers(3)])
