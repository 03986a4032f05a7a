"""Which settings of a mixture R can follow, how the default departs from R, and random settings."""

from dataclasses import replace
from typing import Any

import numpy as np

from mixreg import Case, InputError
from mixreg_gmm.covariance.models import R_MODELS
from mixreg_gmm.estimator import Mclust
from mixreg_gmm.starts.noise import starting_rows

SOUND_WITH_EQUAL_PROPORTIONS = ["EII", "VII", "EEI", "VEI", "EVI", "EEE", "EEV", "VEV", "VVV"]
"""R's VVI, VEE, EVE, VVE and EVV are wrong with equal proportions, and may never finish."""
_FROM_PARAMETERS = ("weights", "means", "covariances", "density", "levels", "cdf", "quantiles")
"""The fields, of this twin and of the density's, that follow the returned parameters."""


def r_options(fit: Mclust) -> dict[str, Any]:
    models = list(fit.bic_table_.columns)
    sound = {"E", "V", *SOUND_WITH_EQUAL_PROPORTIONS} - ({"VEI"} if fit.prior else set())
    lacking = {
        "no such covariance model": fit.models is not None and not R_MODELS.keys() >= {*models},
        "one start, from SVD or VARS": (fit.n_init or 1) > 1
        or str(fit.init).upper() not in ("SVD", "VARS"),
        "no choice by ICL": fit.criterion.upper() != "BIC",
        "no weights": fit.sample_weight_ is not None,
        "no noise component for a table with gaps": fit.noise_weight_ is not None
        and fit.n_incomplete_,
        f"sound results with equal proportions only for the models {','.join(sorted(sound))}": (
            fit.equal_proportions and not sound >= {*models}
        ),
    }
    if found := [words for words, applies in lacking.items() if applies]:
        raise InputError(f"R's Mclust has {', and '.join(found)}.")
    respelt: dict[str, Any] = {"models": None if fit.models is None else models}
    if fit.noise_weight_ is not None:
        values = fit.training_values()
        respelt["noise"] = starting_rows(fit.noise, values, fit.data_.index, slice(None))
    return respelt


def differences(fit: Mclust) -> dict[str, Any]:
    table = fit.bic_table_
    few = [fit.smallest_start_groups_.get(g, np.inf) <= fit.data_.shape[1] for g in table.index]
    cells = np.outer(few, table.columns == "EVV") & table.isna().to_numpy()
    listed: dict[str, Any] = {words: _scope(words, fit) for words in fit.differences_}
    if any(g == 1 for g, _ in fit.failures_) and fit.noise_weight_ is None:
        listed["one Gaussian with a singular covariance is refused, where in R it can win"] = None
    if fit.r_compat:
        reason = "R's EVV can go on from a singular start, which mixreg refuses"
        return {reason: {"bic_table": cells}, **listed}
    if not R_MODELS.keys() >= {*fit.bic_table_.columns}:
        listed["the search includes plugins' models"] = None
    others = "the default's corrections to VVE, to stopping and to singular fits reach other cells"
    return {others: ("bic_table",), **listed}


def analysis_differences(fit: Mclust) -> dict[str, Any]:
    # A resample holds 1 − 1/e of the rows, and a shared covariance needs d + G distinct ones.
    n, d = fit.data_.drop_duplicates().shape
    reason = "the bootstrap is refused if nearly every resample is singular, where R draws on"
    return {reason: ("bootstrap",)} if (1 - 1 / np.e) * n < d + fit.n_components_ else {}


def _scope(words: str, fit: Mclust) -> tuple[str, ...] | None:
    """The fields that a correction can change. Running VVE on only raises VVE's own cells."""
    if words.startswith("VVE is") and fit.model_name_ != "VVE":
        return ("bic_table",)
    return _FROM_PARAMETERS if "step ahead" in words else None


def some_models(case: Case, generator: np.random.Generator) -> list[str] | None:
    """Mostly three of the 14 models, which keeps R quick; otherwise all that suit the table."""
    spreads = case.data.std()
    # R's EVE and VVE take minutes on columns in very different units.
    slow = ("EVE", "VVE") if spreads.max() > 10 * spreads.min() else ()
    if len(spreads) == 1 or (generator.random() < 0.15 and not slow):
        return None
    several = [name for name in R_MODELS if len(name) == 3 and name not in slow]
    return [several[place] for place in sorted(generator.choice(len(several), 3, replace=False))]


def vary_search(case: Case, generator: np.random.Generator) -> Case:
    """Up to five components of all models, or of three; sometimes on z-scores, or with gaps."""
    table = case.data
    options = {
        **case.options,
        "n_components": list(range(1, generator.integers(3, 7))),
        "models": some_models(case, generator),
        "init": str(generator.choice(["SVD", "SVD", "VARS"])),
        "standardize": generator.random() < 0.2,
    }
    if table.shape[1] > 1 and generator.random() < 0.1:
        table = table.mask(generator.random(table.shape) < 0.02)
    return replace(case, data=table, options=options)


def vary_options(case: Case, generator: np.random.Generator) -> Case:
    """A prior, a noise component or equal proportions."""
    table = case.data
    extras: list[dict[str, Any]] = [
        {"prior": True},
        {"noise": np.arange(len(table)) % 8 == 0},
        {"equal_proportions": True},
    ]
    options = {**case.options, "n_components": [1, 2, 3], **extras[generator.integers(3)]}
    if table.shape[1] > 1:
        options["models"] = generator.choice(SOUND_WITH_EQUAL_PROPORTIONS, 3, False).tolist()
    return replace(case, options=options)


def vary_analyses(case: Case, generator: np.random.Generator) -> Case:
    """Three components with a shared covariance, which few rows can fit."""
    extra = generator.normal(case.data.mean(axis=None), case.data.std().max(), len(case.data))
    model = str(generator.choice(["EII", "EEI", "EEE"]))
    options = {**case.options, "n_components": 3, "models": model, "r_compat": True}
    return replace(case, data=case.data.assign(extra=extra), options=options)
