"""The tables on which `RegressionMixture` is compared with flexmix, and its side of that."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mixreg import Case, InputError, datasets
from mixreg.arrays import Floats, Ints
from mixreg.mixture.responses import RESPONSES
from mixreg_regression import flexmix
from mixreg_regression.estimator import RegressionMixture
from mixreg_regression.rows import Observations

_AT_THE_MAXIMUM = 4
"""A default fit that took no more steps than this began where it ended."""


def cases() -> list[Case]:
    """Each family and driver from a poor start, so that the whole path is compared."""
    npreg, trial, patent = map(datasets.load, ("NPreg", "betablocker", "patent"))
    known, rows = npreg["class"].cat.codes.to_numpy(), np.arange(200)
    curves = {"formula": "yn ~ x + I(x^2)", "init": known}
    counts = {"formula": "yp ~ x", "family": "poisson", "init": known}
    deaths = {"formula": "cbind(Deaths, Total - Deaths) ~ Treatment", "family": "binomial"}
    rates = {"formula": "Deaths ~ Treatment + offset(log(Total))", "family": "poisson"}
    thirds, centres = {"init": np.arange(44) % 22 % 3}, {"id": "Center"}
    firms = {"formula": "Patents ~ lgRD", "family": "poisson", "n_components": 3}
    small = np.eye(3)[np.where(rows < 8, 2, known)]
    zeros = npreg.assign(yp=npreg["yp"] * (rows % 3 > 0))
    return [
        Case("NPreg", npreg, curves),
        Case("NPreg, people", npreg, curves, {"id": "id2"}),
        Case("NPreg, weights", npreg, curves, {"sample_weight": 1 + rows % 3}),
        Case("NPreg, a shared term", npreg, curves | {"shared": "x"}),
        Case("NPreg, one variance", npreg, curves | {"shared": "variance"}),
        Case("NPreg, a class dropped", npreg, curves | {"init": small}),
        Case("NPreg, Poisson", npreg, counts),
        Case("NPreg, zeros", zeros, counts | {"zero_class": True}),
        Case("betablocker", trial, deaths | thirds, centres),
        Case("betablocker, shared", trial, deaths | thirds | {"shared": "Treatment"}, centres),
        Case("betablocker, offset", trial, rates | {"n_components": 2}),
        Case("patent on RDS", patent, firms, {"covariates": "RDS"}),
        Case("CO2data, a search", datasets.load("CO2data"), {"formula": "CO2 ~ GNP"}),
    ]


def start(fit: RegressionMixture) -> dict[str, Any]:
    """From the fit's own posteriors, unless it was given a start."""
    init = fit._on_rows(fit.posteriors_) if fit.init is None else fit.init
    return {"init": init, "n_components": None, "bootstrap": 0}


def r_options(fit: RegressionMixture) -> dict[str, Any]:
    rows, places, matrix = _fitted(fit)
    common, p = fit.shared_[: len(fit.terms_)], len(fit.terms_)
    zero_class = bool(fit.zero_class) and fit.n_components_ > 1
    if fit.family_ == "negative-binomial" or fit.sampling_weights_ or common.all():
        raise InputError(
            "flexmix has no negative binomial, no sampling weights, and no model in which every "
            "term is shared."
        )
    if zero_class and (common.any() or fit.terms_[0] != "Intercept" or p == 1):
        raise InputError("flexmix's class of zeros needs an intercept and a term, and none shared.")
    init, used = np.asarray(start(fit)["init"]), fit.row_weights_ > 0
    init = pd.factorize(init, sort=True)[0] + 1 if init.ndim == 1 else init.astype(np.float64)
    if fit.people_ is not None:
        init = init[np.unique(fit.people_, return_index=True)[1]]
    person = np.repeat(np.arange(len(rows)), rows.sizes)
    regressed = fit.design_ is not None and fit.n_components_ > 1
    return {
        **dict.fromkeys(["formula", "id", "covariates", "sample_weight"]),
        "init": init[used][person],
        "x": matrix[places],
        "y": np.column_stack([rows.y, rows.trials - rows.y]),
        "offset": rows.offset if rows.offset.any() else None,
        "person": person,
        "family": fit.family_.replace("normal", "gaussian"),
        "common": common,
        "one_variance": bool(fit.shared_[p:].any()),
        "zero_class": zero_class,
        "counts": None if (rows.weights == 1).all() else rows.weights[person].astype(np.int64),
        "design": _whitened(np.asarray(fit.design_)[used])[person] if regressed else None,
        "spread": _spread(fit, rows),
        "tol": fit.tol or flexmix.TOLERANCE,
        "max_iter": fit.max_iter or flexmix.MAX_ITER,
    }


def fields(fit: RegressionMixture) -> dict[str, Any]:
    rows, places, matrix = _fitted(fit)
    normal = fit.family_ == "normal"
    return {
        "posteriors": fit._on_rows(fit.posteriors_)[places],
        "predictors": matrix[places] @ fit.coef_.dropna().to_numpy().T / _spread(fit, rows),
        "sigma": np.sqrt(np.asarray(fit.dispersion_)) if normal else None,
        **{name: getattr(fit, f"{name}_") for name in ("loglik", "bic", "n_parameters", "n_iter")},
    }


def differences(fit: RegressionMixture) -> dict[str, Any]:
    if fit.r_compat:
        return {}
    path = ["posteriors", "predictors", "n_iter"]
    if fit.n_iter_ > _AT_THE_MAXIMUM or fit.family_ == "normal":
        path += ["loglik", "bic", "sigma"]
    reason = "flexmix stops early" + (
        ", and enlarges the variances" if fit.family_ == "normal" else ""
    )
    found: dict[str, Any] = {reason: path}
    if fit.people_ is not None:
        found["flexmix's BIC counts rows, not people"] = ["bic"]
    if fit.n_components_ > 1 and (fit.n_iter_ > _AT_THE_MAXIMUM or fit.weights_.min() < 0.1):
        found["flexmix drops a class that falls below 5%"] = None
    return found


def vary(case: Case, generator: np.random.Generator) -> Case:
    """A response from two regressions on the first two columns, and any of the model's options."""
    table = pd.concat([case.data.iloc[:, :2]] * 4, ignore_index=True)
    n, family = len(table), str(generator.choice(["normal", "poisson", "binomial"]))
    second = (np.arange(n) // 2) % 2 == 1
    z = np.nan_to_num(((table - table.mean()) / table.std()).to_numpy())
    eta = np.where(second, 2.0, 0.0) + 0.3 * z.sum(axis=1) * np.where(second, -1, 1)
    y = RESPONSES[family].draw(eta, np.full(n, 0.3), np.full(n, 20), generator)
    formula = f"{'cbind(y, 20 - y)' if family == 'binomial' else 'y'} ~ {' + '.join(table)}"
    init = np.eye(2)[second.astype(int)] * 0.6 + 0.2
    options = {**case.options, "formula": formula, "family": family, "init": init}
    options["shared"] = [None, None, "x1", "variance" if family == "normal" else None][
        generator.integers(4)
    ]
    extras: list[dict[str, Any]] = [
        {},
        {"id": np.arange(n) // 2},
        {"sample_weight": generator.integers(1, 4, n)},
        {"covariates": pd.DataFrame({"w": second + generator.normal(0, 2, n)})},
    ]
    arguments = extras[generator.integers(len(extras))]
    return replace(case, data=table.assign(y=y), options=options, fit_arguments=arguments)


def _fitted(fit: RegressionMixture) -> tuple[Observations, Ints, Floats]:
    """The units that were fitted, the places of their rows in the table, and its rows x terms."""
    table, used = fit._table(), np.flatnonzero(fit.row_weights_)
    values = fit._values(table, strict=False)
    every, places = fit._coded(table, fit.people_, False, values)
    return every.take(used, fit.row_weights_[used]), places[every.rows_of(used)], values[0]


def _spread(fit: RegressionMixture, rows: Observations) -> float:
    return float(rows.y.std()) if fit.family_ == "normal" else 1.0


def _whitened(design: Floats) -> Floats:
    """nnet's optimiser needs it to converge."""
    return np.asarray(np.linalg.qr(design)[0] * np.sqrt(len(design)))
