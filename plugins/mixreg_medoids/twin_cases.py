"""The tables and settings with which PAM and CLARA are compared with R."""

from dataclasses import replace
from typing import Any

import numpy as np

from mixreg import Case, InputError
from mixreg.distances.cases import likert, r_metric, row_cases, vary_metric
from mixreg_medoids.base import Medoids
from mixreg_medoids.estimators import CLARA

_CLARA_METRICS = ("euclidean", "manhattan")


def pam_cases() -> list[Case]:
    return [_with(case, n_clusters=k) for case in row_cases() for k in (1, 3, 7)]


def clara_cases() -> list[Case]:
    """Among them samples of all, most and few of the rows, which R draws in different ways."""
    settings: list[dict[str, Any]] = [
        {"n_clusters": 1},
        {"n_clusters": 4},
        {"n_clusters": 6, "pam_like": True, "r_rng": True, "random_state": 42},
        {"n_clusters": 3, "n_samples": 20, "sample_size": 15},
    ]
    tables = [c for c in row_cases() if c.options.get("metric", "euclidean") in _CLARA_METRICS]
    tables.append(Case("Likert, 5,000 rows", likert(5000)))
    return [_with(case, **options) for case in tables for options in settings]


def clara_options(fit: Medoids) -> dict[str, Any]:
    if fit.metric_ not in _CLARA_METRICS:
        raise InputError(f"R's clara has no {fit.metric_} metric.")
    return r_metric(fit)


def differences(fit: Medoids) -> dict[str, None]:
    reasons = {
        "R's scale turns a constant column into gaps, which stretch every distance": (
            fit.scale_ is not None and fit.constant_columns_
        ),
        "a row that lacks most values is no medoid": vars(fit).get("_n_passed_over"),
        "larger samples follow R's, and rows with gaps go to the nearest medoid": (
            isinstance(fit, CLARA)
        ),
    }
    return {reason: None for reason, on in reasons.items() if on and not vars(fit)["r_compat"]}


def vary_pam(case: Case, generator: np.random.Generator) -> Case:
    case = vary_metric(case, generator)
    return _with(case, n_clusters=int(generator.integers(1, 5)))


def vary_clara(case: Case, generator: np.random.Generator) -> Case:
    return _with(
        case,
        n_clusters=int(generator.integers(1, 5)),
        metric=str(generator.choice(_CLARA_METRICS)),
        pam_like=bool(generator.integers(2)),
        r_rng=bool(generator.integers(2)),
    )


def _with(case: Case, **options: Any) -> Case:
    name = f"{case.name}, k = {options['n_clusters']}"
    return replace(case, name=name, options={**case.options, **options})
