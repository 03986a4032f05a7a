"""The tables on which `GrowthMixture` is compared with nlme, and its side of the comparison."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mixreg import Case, InputError, datasets
from mixreg_growth.estimator import GrowthMixture


def cases() -> list[Case]:
    """Each kind of random effect, on a long table with dropouts; then a wide one."""
    chicks = datasets.load("ChickWeight")
    roles = {"outcome": "weight", "id": "Chick", "time": "Time"}
    wide = chicks.pivot(index="Chick", columns="Time", values="weight").add_prefix("day_")
    return [
        Case("chicks", chicks, {}, roles),
        Case("chicks, quadratic", chicks, {"degree": 2}, roles),
        Case("chicks, intercepts", chicks, {"degree": 3, "random": "intercept"}, roles),
        Case("chicks, wide", wide.iloc[:, :5], {"random": None, "residual_by_wave": True}),
    ]


def r_options(fit: GrowthMixture) -> dict[str, Any]:
    if fit.n_components_ > 1 or fit._family() != "normal":
        raise InputError("nlme fits one class of normal trajectories. Set n_classes=1.")
    if not np.isin(fit.row_weights_, (0, 1)).all():
        raise InputError("nlme takes no weights for people.")
    visits, curves = fit._panel().visits()[np.flatnonzero(fit.row_weights_)], fit._curves()
    return {
        "people": visits.people,
        "times": curves.time(visits.times),
        "values": visits.values,
        "grid": curves.time(fit.times_),
        "n_random": curves.n_random,
    }


def fields(fit: GrowthMixture) -> dict[str, Any]:
    means = fit.trajectories()["mean"].to_numpy()
    return {"loglik": fit.loglik_, "n_parameters": fit.n_parameters_, "means": means}


def vary(case: Case, generator: np.random.Generator) -> Case:
    """A panel with people's own times and gaps. Its variances are well above zero, which nlme
    cannot reach."""
    n, waves = max(60, min(200, len(case.data))), int(generator.integers(4, 8))
    times = np.arange(waves) + generator.uniform(-0.4, 0.4, (n, waves))
    own = generator.normal([10, 1], [3, 1], (n, 2))
    values = generator.normal(own[:, :1] + own[:, 1:] * times)
    table = pd.DataFrame(
        {"id": np.repeat(range(n), waves), "t": times.ravel(), "y": values.ravel()}
    )
    random = (None, "intercept", "slope")[generator.integers(3)]
    return replace(
        case,
        data=table[generator.random(len(table)) > 0.15],
        options={**case.options, "degree": int(generator.integers(1, 4)), "random": random},
        fit_arguments={"outcome": "y", "id": "id", "time": "t"},
    )
