"""The data on which the twins are checked, and our side of each comparison."""

from typing import Any

import numpy as np
import pandas as pd

from mixreg import Case, datasets

_LABELS = {
    "iris": "Species",
    "wine": "Class",
    "thyroid": "Diagnosis",
    "banknote": "Status",
    "diabetes": "class",
    "wdbc": "Diagnosis",
    "mayonnaise": "oil.type",
}


def _case(name: str, **options: Any) -> Case:
    table = datasets.load(name)
    data = table.select_dtypes("number").drop(columns="ID", errors="ignore")
    title = ", ".join([name, *(f"{key}={value}" for key, value in options.items())])
    return Case(title, data, options, {"y": table[_LABELS[name]].astype(str)})


def _changed(case: Case, name: str, data: pd.DataFrame) -> Case:
    y = case.fit_arguments["y"][data.index]
    return Case(f"{case.name}, {name}", data, case.options, {"y": y})


def _mirrored() -> Case:
    """Two classes that mirror each other, with rows on the mirror, where they tie."""
    half = pd.DataFrame({"a": [0.0, 0, 0, 0, 1, 2, 3, 2], "b": [1.0, 2, 4, 7, 3, 5, 1, 2]})
    data = pd.concat([half, half * [-1, 1]], ignore_index=True)
    return Case("tied posteriors", data, {}, {"y": pd.Series(["left"] * 8 + ["right"] * 8)})


def qda_cases() -> list[Case]:
    return [
        *map(_case, ("iris", "wine", "wdbc")),
        _case("thyroid", priors=[0.2, 0.3, 0.5]),
        _case("diabetes", method="mle", priors="equal"),
        _case("mayonnaise", pca=9),
        _mirrored(),
    ]


def lda_cases() -> list[Case]:
    iris = _case("iris")
    return [
        *qda_cases(),
        _case("wine", n_coordinates=1),
        _case("wine", pca=4, standardize=True),
        _case("mayonnaise", pca=30, tol=1e-8),
        _changed(iris, "collinear", iris.data.assign(total=iris.data.sum(axis=1))),
    ]


def mahalanobis_cases() -> list[Case]:
    return [
        *(_case("iris", covariance=kind) for kind in ("own", "pooled", "euclidean")),
        _case("wine", distribution="chi2"),
        _case("thyroid", covariance="pooled"),
        _case("mayonnaise", pca=8),
    ]


def knn_cases() -> list[Case]:
    coarse = _case("iris", n_neighbors=4)
    return [
        *(_case("iris", n_neighbors=k, random_state=k) for k in range(1, 11)),
        *(_case(name, n_neighbors=6) for name in ("banknote", "wdbc", "mayonnaise")),
        _case("wine", n_neighbors=3, standardize=True),
        _changed(coarse, "rounded", (coarse.data / 2).round()),
    ]


def simca_cases() -> list[Case]:
    rules = ("data-driven", "robust", "jackson-mudholkar", "f-test")
    return [
        *(_case("iris", n_components=2, limits=rule) for rule in rules),
        *(_case("mayonnaise", n_components=4, limits=rule) for rule in rules),
        _case("iris", n_components=[1, 1, 2], alpha=[0.01, 0.05, 0.05]),
        _case("wine", n_components=3, scale=True),
        _case("wine", n_components=3, standardize=True),
        _case("banknote", target="genuine"),
    ]


def mclustda_cases() -> list[Case]:
    iris = _case("iris")
    return [
        *map(_case, ("iris", "banknote", "diabetes", "thyroid")),
        *(_case(name, model_type="EDDA") for name in ("iris", "wine", "thyroid")),
        _case("iris", n_components=2, models="EEI", priors=[0.2, 0.3, 0.5]),
        _case("diabetes", conjugate_prior=True),
        _case("diabetes", conjugate_prior=True, model_type="EDDA"),
        _case("mayonnaise", pca=8, model_type="EDDA"),
        _changed(iris, "one column", iris.data[["Petal.Length"]]),
    ]


def mclustssc_cases() -> list[Case]:
    cases = [*map(_case, ("iris", "banknote", "diabetes", "wine")), _case("thyroid", models="VVV")]
    for case in cases:
        y = case.fit_arguments["y"]
        y[1::2] = None
    unseen = _case("iris", n_classes=3)
    unseen.fit_arguments["y"][(np.arange(150) < 50) | (np.arange(150) % 2 == 1)] = None
    return [*cases, unseen]


def _numbers(fit: Any, classes: Any) -> Any:
    return pd.Index(fit.classes_).get_indexer(classes) + 1


def _posterior_fields(fit: Any) -> dict[str, Any]:
    rows = fit.training_table()
    return {"posteriors": fit.predict_proba(rows), "classes": _numbers(fit, fit.predict(rows))}


def _discriminant_fields(fit: Any) -> dict[str, Any]:
    held_out = fit.leave_one_out()
    return {
        **_posterior_fields(fit),
        "priors": fit.priors_,
        "held_out_posteriors": None if held_out is None else held_out.iloc[:, 1:],
    }


def lda_fields(fit: Any) -> dict[str, Any]:
    coordinates = np.abs(fit.transform(fit.training_table()))  # Signs are arbitrary.
    own = {"singular_values": fit.singular_values_, "coordinates": coordinates}
    return _discriminant_fields(fit) | own


def qda_fields(fit: Any) -> dict[str, Any]:
    return _discriminant_fields(fit) | {"log_determinants": fit.log_determinants_}


def mahalanobis_fields(fit: Any) -> dict[str, Any]:
    rows = fit.training_table()
    p_values = None if fit.covariance_ == "euclidean" else fit.p_values(rows)
    return {"distances": fit.class_distances(rows), "p_values": p_values}


def knn_fields(fit: Any) -> dict[str, Any]:
    tables = {"": fit.predictions(fit.training_table()), "held_out_": fit.row_results()}
    fields = {}
    for prefix, table in tables.items():
        fields[f"{prefix}classes"] = _numbers(fit, table["predicted"])
        fields[f"{prefix}shares"] = table.iloc[:, 1:].max(axis=1)
    return fields


def simca_fields(fit: Any) -> dict[str, Any]:
    rows = fit.training_table()
    return {"t2": fit.t2(rows), "q": fit.q(rows), "accepted": fit.class_distances(rows) <= 1}


def _mixture_fields(fit: Any, *names: str) -> dict[str, Any]:
    attributes = (*names, "loglik", "n_parameters", "bic")
    return _posterior_fields(fit) | {name: getattr(fit, f"{name}_") for name in attributes}


def mclustda_fields(fit: Any) -> dict[str, Any]:
    """An EEV or VEV subclass of fewer rows than variables has axes that rounding decides."""
    fields = _mixture_fields(fit, "model_names", "n_components")
    classes = fit.component_classes_
    few = np.round(fit.weights_ * fit.class_sizes_[classes]) < len(fit.variables_)
    if (few & np.isin(fit.model_names_, ["EEV", "VEV"])[classes]).any():
        unsteady = ("loglik", "bic", "posteriors", "classes")
        fields |= {name: np.ma.array(fields[name], mask=True) for name in unsteady}
    return fields


def mclustssc_fields(fit: Any) -> dict[str, Any]:
    return _mixture_fields(fit, "model_name", "bic_table")
