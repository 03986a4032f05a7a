"""Which settings of a classifier R can follow, how the defaults depart from R, and random ones."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mixreg import Case, InputError
from mixreg_classify.discriminant import Discriminant
from mixreg_classify.per_class import class_position
from mixreg_gmm.covariance.models import R_MODELS
from mixreg_gmm.r.settings import some_models
from mixreg_gmm.state import TAU

_WORDS = ("method", "covariance", "distribution", "limits")


def r_options(fit: Any) -> dict[str, Any]:
    """Classes go by their numbers in our order, which does not depend on R's locale."""
    settings = fit.get_params()
    if settings.get("stepwise"):
        raise InputError("R's classifiers have no stepwise selection. Name the columns instead.")
    if fit.data_.isna().any(axis=None):
        raise InputError("R's classifiers take no gaps. Leave those rows out (--drop-incomplete).")
    if np.size(settings.get("n_classes")) > 1:
        raise InputError("R's MclustSSC takes one number of classes.")
    respelt = {name: settings[name].lower() for name in _WORDS if name in settings}
    if settings.get("priors") is not None:
        respelt["priors"] = fit.priors_
    if settings.get("target") is not None:
        respelt["target"] = class_position("target", fit.target, fit.classes_) + 1
    if settings.get("models") is not None:
        asked = {str(name).upper() for name in np.ravel(fit.models)}
        if not asked <= R_MODELS.keys():
            raise InputError("R's mclust has no such covariance model.")
        respelt["models"] = [name for name in R_MODELS if name in asked]
    if "model_type" in settings:
        respelt["model_type"] = "EDDA" if fit.model_type.upper() == "EDDA" else "MclustDA"
    if isinstance(fit, Discriminant):
        respelt["closed_form"] = fit.leave_one_out() is not None
    numbers = np.where(fit.class_codes_ < 0, np.nan, fit.class_codes_ + 1)
    return respelt | {"y": numbers, "columns": fit.used_columns_ + 1}


def _order(fit: Any) -> dict[str, Any]:
    reason = "the classes are sorted, where R keeps the order of a factor's levels"
    return {} if np.array_equal(fit.classes_, fit.levels_) else {reason: None}


def differences(fit: Any) -> dict[str, Any]:
    """For the discriminants: what the summary says that R would do."""
    notes = [note.rstrip(".") for note in fit.summary().notes if "R would" in note]
    return _order(fit) | {n: ("outcome",) if "refuse" in n else ("classes",) for n in notes}


def knn_differences(fit: Any) -> dict[str, Any]:
    def tied(table: pd.DataFrame) -> Any:
        shares = table.iloc[:, 1:].to_numpy()
        return (shares == shares.max(axis=1, keepdims=True)).sum(axis=1) > 1

    rows = {
        "classes": tied(fit.predictions(fit.training_table())),
        "held_out_classes": tied(fit.row_results()),
    }
    reason = "a tied vote goes to the class with the nearest voter, where R draws at random"
    return {} if fit.r_compat else {reason: rows, **_order(fit)}


def simca_differences(fit: Any) -> dict[str, tuple[str, ...] | None]:
    reasons = {
        "the limits are set on held-out rows, not on the training rows": (
            fit.calibration_ != "training"
        ),
        "cross-validation chooses the number of components": (
            fit.n_components is None and not fit.r_compat
        ),
    }
    return _order(fit) | {
        n: ("accepted",) if "limits" in n else None for n, holds in reasons.items() if holds
    }


def mixture_differences(fit: Any) -> dict[str, tuple[str, ...] | None]:
    cells = {"the default's corrections reach other cells": ("bic_table",)}
    listed = {} if fit.r_compat else {**cells, **dict.fromkeys(fit.differences_), **_order(fit)}
    if getattr(fit, "n_unlabelled_", 0) and _least_labelled_scatter(fit) < TAU:
        listed["R's absolute test of singularity can fail on the labelled rows alone"] = None
    return listed


def _least_labelled_scatter(fit: Any) -> float:
    """The smallest eigenvalue of any class's scatter, among classes with more rows than columns."""
    variables = fit.variables_of(fit.training_table())
    classes = [variables[fit.class_codes_ == code] for code in range(len(fit.classes_))]
    centred = [rows - rows.mean(axis=0) for rows in classes if len(rows) > rows.shape[1]]
    return float(min((np.linalg.eigvalsh(rows.T @ rows)[0] for rows in centred), default=np.inf))


def _reduced(case: Case, generator: np.random.Generator, **options: Any) -> Case:
    """The case with ``options``; sometimes on z-scores, or on principal components."""
    d = case.data.shape[1]
    pca = int(generator.integers(1, d)) if d > 1 and generator.random() < 0.15 else None
    reduction = {"standardize": generator.random() < 0.2, "pca": pca}
    return replace(case, options={**case.options, **reduction, **options})


def _priors(case: Case, generator: np.random.Generator) -> Any:
    uneven = generator.dirichlet(np.full(case.fit_arguments["y"].nunique(), 5.0)).tolist()
    return [None, None, "equal", uneven][generator.integers(4)]


def vary_qda(case: Case, generator: np.random.Generator) -> Case:
    method = str(generator.choice(["moment", "mle"]))
    return _reduced(case, generator, priors=_priors(case, generator), method=method)


def vary_lda(case: Case, generator: np.random.Generator) -> Case:
    case = vary_qda(case, generator)
    count = 1 if generator.random() < 0.15 else None
    return replace(case, options={**case.options, "n_coordinates": count})


def vary_mahalanobis(case: Case, generator: np.random.Generator) -> Case:
    covariance = str(generator.choice(["own", "pooled", "euclidean"]))
    distribution = str(generator.choice(["F", "chi2"]))
    return _reduced(case, generator, covariance=covariance, distribution=distribution)


def vary_knn(case: Case, generator: np.random.Generator) -> Case:
    return _reduced(case, generator, n_neighbors=int(generator.integers(1, 9)))


def vary_simca(case: Case, generator: np.random.Generator) -> Case:
    """Two more columns leave every class some residuals."""
    table = case.data
    extra = generator.normal(table.mean(axis=None), table.std().min(), (2, len(table)))
    options = {
        "n_components": int(generator.integers(1, min(3, table.shape[1]) + 1)),
        "limits": str(generator.choice(["data-driven", "robust", "jackson-mudholkar", "f-test"])),
        "alpha": float(generator.choice([0.01, 0.05])),
        "scale": generator.random() < 0.3,
    }
    return replace(case, data=table.assign(e1=extra[0], e2=extra[1]), options=options)


def vary_mclustda(case: Case, generator: np.random.Generator) -> Case:
    options = {
        **case.options,
        "n_components": [1, 2],
        "models": some_models(case, generator),
        "priors": _priors(case, generator),
    }
    if generator.random() < 0.4:
        options |= {"model_type": "EDDA", "n_components": None}
    return replace(case, options=options)


def vary_mclustssc(case: Case, generator: np.random.Generator) -> Case:
    """Up to half of the labels are withheld."""
    y = case.fit_arguments["y"]
    spare = y.groupby(y).cumcount() > case.data.shape[1] + 1
    labels = {"y": y.mask(spare & (generator.random(len(y)) < 0.5))}
    return replace(case, options={"models": some_models(case, generator)}, fit_arguments=labels)
