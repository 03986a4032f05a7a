"""One way to ask things of any estimator, whether it is ours or a plain scikit-learn one."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from mixreg.abilities import describe
from mixreg.arrays import Floats, Ints
from mixreg.base import Estimator, cluster_numbers
from mixreg.compute.rmath import centre_and_scale
from mixreg.data.inputs import as_frame, numeric_values
from mixreg.distances.clusterer import MetricSetting, Source, distances_of
from mixreg.distances.matrices import refuse_distances
from mixreg.errors import InputError
from mixreg.mixture.estimators.people import People


def settings_of(estimator: Any) -> dict[str, Any]:
    """The constructor's arguments."""
    if hasattr(estimator, "get_params"):
        return dict(estimator.get_params(deep=False))
    names = inspect.signature(type(estimator)).parameters
    return {name: getattr(estimator, name) for name in names if hasattr(estimator, name)}


def copy_of(estimator: Any, **changes: Any) -> Any:
    """An unfitted copy, with those of the ``changes`` that it has a setting for."""
    settings = settings_of(estimator)
    return type(estimator)(**{name: changes.get(name, old) for name, old in settings.items()})


def input_tag(estimator: Any, name: str) -> bool:
    """One of scikit-learn's input tags, such as ``string`` or ``allow_nan``."""
    tagged = hasattr(estimator, "__sklearn_tags__")
    return tagged and bool(getattr(estimator.__sklearn_tags__().input_tags, name))


def takes_distances(estimator: Any) -> bool:
    """Whether the estimator's table is a square matrix of dissimilarities."""
    return getattr(estimator, "metric", None) == "precomputed" or input_tag(estimator, "pairwise")


def is_tree(estimator: Any) -> bool:
    """Whether one fit can be cut into any number of clusters."""
    return describe(estimator).several_k == "cut"


def groups_columns(estimator: Any) -> bool:
    """Whether the estimator clusters the variables, in place of the rows."""
    return is_tree(estimator) and settings_of(estimator).get("variables") is True


def own_distances(fit: Any) -> Callable[[Ints], Floats] | None:
    """A tree's dissimilarities among some rows, unless they are the plain Euclidean ones."""
    if "dissimilarities" not in describe(fit).offers:
        return None
    plain = fit.metric_ == "euclidean" and not fit.data_.isna().any(axis=None)
    return None if plain else fit.dissimilarities


def distances_like(estimator: Any, X: Any, metric: MetricSetting) -> Source:
    """The distances in ``X`` by ``metric``: on z-scores if the estimator standardises."""
    settings = settings_of(estimator)
    if takes_distances(estimator) != (metric == "precomputed"):
        raise InputError(
            "metric must be 'precomputed' if the estimator takes distances, and only then."
        )
    return distances_of(X, metric, settings.get("p") or 2, bool(settings.get("standardize")))


def k_parameter(estimator: Any) -> str | None:
    """The setting that holds the number of clusters."""
    names = describe(estimator).k_parameter, "n_clusters"
    return next((name for name in names if name in settings_of(estimator)), None)


def with_k(estimator: Any, k: int | list[int]) -> Any:
    """An unfitted copy that looks for ``k`` clusters."""
    if (name := k_parameter(estimator)) is None:
        raise InputError(f"{type(estimator).__name__} has no setting for the number of clusters.")
    return copy_of(estimator, **{name: k})


def as_chosen(fit: Any) -> Any:
    """An unfitted copy that keeps the number of clusters and the model that a search chose."""
    method, chosen = describe(fit), {}
    if method.covariance_models:
        chosen["models"] = fit.model_name_
    if (name := k_parameter(fit)) and f"{name}_" in vars(fit):
        chosen[name] = vars(fit)[f"{name}_"]
    return copy_of(fit, **chosen)


def fitted_table(fit: Any, X: Any) -> pd.DataFrame:
    """``X``, or else the table that the fit remembers."""
    if X is None and not hasattr(fit, "data_"):
        raise InputError(f"Fit the {type(fit).__name__} first, and give its table as X.")
    if X is None and takes_distances(fit):
        raise InputError("A fit does not keep its matrix of distances. Give it as X.")
    return as_frame(fit.data_ if X is None else X)


def clusters_of(fit: Any, data: pd.DataFrame) -> pd.Series:
    """The cluster of each row of the table that was fitted: from 1, 0 for noise, or missing."""
    if groups_columns(fit):
        raise InputError("These clusters are groups of columns, and only rows can be assessed.")
    if isinstance(fit, Estimator) and isinstance(vars(fit).get("clusters_"), pd.Series):
        return on_rows(vars(fit)["clusters_"], data.index)  # type: ignore[no-any-return]
    if not hasattr(fit, "labels_") and not hasattr(fit, "predict"):
        raise InputError(
            f"{type(fit).__name__} has no labels_ or predict. Is it a fitted clusterer?"
        )
    labels = np.asarray(fit.labels_ if hasattr(fit, "labels_") else fit.predict(data))
    if labels.shape != (len(data),):
        raise InputError(f"The fit has {len(labels)} rows, and the table has {len(data)}.")
    if labels.dtype.kind not in "iuf":
        labels = pd.factorize(labels, sort=True)[0]
    return cluster_numbers(np.maximum(labels.astype(np.int64), -1), data.index)


def on_rows(results: Any, index: pd.Index) -> Any:
    """A fit's results on every row of the table, with gaps for any row that it left out."""
    return results.set_axis(index) if len(results) == len(index) else results.reindex(index)


def numbers_of(clusters: pd.Series) -> Ints:
    """Cluster numbers as an array, with 0 for noise and for rows that were left out."""
    values: Any = clusters.array
    return np.asarray(np.append(np.asarray(values.categories, np.int64), 0)[values.codes])


def fitted_numbers(estimator: Any, data: Any, **arguments: Any) -> Ints:
    """Fit ``estimator``, and return `numbers_of` its clusters."""
    estimator.fit(data, **arguments)
    return numbers_of(clusters_of(estimator, as_frame(data)))


class Partitioner:
    """A function from k to the cluster numbers of ``data``, which does shared work once.

    A tree is built once and then cut, and an estimator's own ``labeller`` is used if it has one.
    """

    def __init__(self, estimator: Any, data: Any) -> None:
        self._estimator, self._data = estimator, data
        self.tree = self._labels_for = None
        if is_tree(estimator):
            self.tree = copy_of(estimator, **{k_parameter(estimator) or "": 2}).fit(data)
        elif "labeller" in vars(type(estimator)):  # A subclass may fit in another way.
            self._labels_for = estimator.labeller(data)

    def __call__(self, k: int) -> Ints:
        if k == 1:
            return np.ones(len(self._data), np.int64)
        if self.tree is not None:
            return numbers_of(self.tree.cut(k=k))
        if self._labels_for is not None:
            return np.asarray(self._labels_for(k) + 1)
        return fitted_numbers(with_k(self._estimator, k), self._data)


def standardized(values: Floats) -> Floats:
    """Z-scores, with zeros for a constant column."""
    centre, scale = centre_and_scale(values)
    return (values - centre) / np.where(scale > 0, scale, 1)


def model_values(estimator: Any, X: Any) -> Floats:
    """The numbers of ``X`` in the units in which ``estimator`` clusters them."""
    values = numeric_values(refuse_distances(as_frame(X)))
    return standardized(values) if settings_of(estimator).get("standardize") else values


def people_of(fit: Any) -> People | None:
    """The rows that share a cluster and count once, if the fit has such."""
    return fit.people() if "people" in describe(fit).offers else None
