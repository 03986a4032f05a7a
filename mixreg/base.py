"""What every estimator shares: reading its data, cluster numbers, the summary and plots."""

from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from functools import lru_cache, wraps
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg.arrays import Bools, Floats, Ints
from mixreg.class_names import drawn_with, name_classes, named_summary, named_table, names_of
from mixreg.compute.rmath import centre_and_scale
from mixreg.data.inputs import (
    LARGEST_VALUE,
    as_frame,
    has_column_names,
    is_float_array,
    numeric_values,
    sample_weights,
    values_and_ranges,
)
from mixreg.data.missing_codes import codes_in, codes_in_frame, refuse_codes
from mixreg.data.units import dominant_column
from mixreg.descriptions.schema import Schema
from mixreg.distances.matrices import refuse_distances
from mixreg.errors import InputError
from mixreg.references import Reference, resolve
from mixreg.settings import choice
from mixreg.summary import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from mixreg.r_objects import RObject

    # scikit-learn ships no types, and an untyped base class would hide misspelt attributes.
    class BaseEstimator:
        def get_params(self, deep: bool = True) -> dict[str, Any]: ...
        def set_params(self, **params: Any) -> Self: ...
        def __sklearn_tags__(self) -> Any: ...
        def _repr_mimebundle_(self, **options: Any) -> dict[str, str]: ...

    class ClusterMixin:
        def fit_predict(self, X: Any, y: Any = None, **arguments: Any) -> Ints: ...

    class ClassifierMixin:
        def score(self, X: Any, y: Any, sample_weight: Any = None) -> float: ...
else:
    from sklearn.base import BaseEstimator, ClassifierMixin, ClusterMixin

__all__ = ["ClassifierMixin", "Clusterer", "Estimator", "cluster_numbers"]

ALL_CONSTANT = "Every column has one value in all rows, so the rows do not differ."
STANDARDISED = "The columns were standardised to z-scores."


def constant_note(names: Iterable[object]) -> str:
    """What a summary says of the columns that were left out."""
    return f"Left out for having one value in every row: {', '.join(map(str, names))}."


def _unless_saved(summary: Callable[[Any], Summary]) -> Callable[[Any], Summary]:
    """Summaries may need the training rows, so a model without them gives the one it saved."""

    @wraps(summary)
    def saved_or_new(fit: Any) -> Summary:
        saved: Summary | None = fit.saved_summary
        has_rows = isinstance(vars(fit).get("data_"), pd.DataFrame)
        result = deepcopy(saved) if saved is not None and not has_rows else summary(fit)
        # Each subclass adds to the summary, so only the last can open it, and name its classes.
        if type(fit).summary is not saved_or_new:
            return result
        in_raw_units = has_rows and fit.scale_ is None
        if in_raw_units and fit.distance_based and (column := dominant_column(fit.data_)):
            result.headline = f"{column.caution()} {result.headline}".strip()
        return named_summary(result, names_of(fit))

    return saved_or_new


class Estimator(BaseEstimator):
    """A scikit-learn estimator with a summary and plots.

    Attributes
    ----------
    data_ : DataFrame
        The columns that were used, in their original units, on the input's index.
    constant_columns_ : list of str
        The names of the columns that were left out for having one value.
    center_, scale_ : ndarray of shape (n_columns,) or None
        What ``standardize=True`` subtracts and divides by.
    """

    schema: ClassVar[Schema] = Schema(
        parameters="n_features_in_ feature_names_in_ used_columns_ saved_summary",
        results="constant_columns_ center_ scale_",
        rows="data_ sample_weight_",
    )
    plots: ClassVar[Mapping[str, Reference]] = {}
    """Each kind of plot, the default first, as a function ``draw(fit, figure, **options)``."""
    row_attributes: ClassVar[tuple[str, ...] | None] = None
    """For a class with no `schema` of its own, whose attributes are all stored: those that hold
    rows. If this is None, `save` guesses them from their sizes."""
    state_version: ClassVar[int] = 1
    """Raise it when the `schema` changes, and write `upgraded_state`."""

    saved_summary: Summary | None = None
    """In a model that was loaded without its rows, the summary as it was when saved."""
    data_: pd.DataFrame
    constant_columns_: list[str]
    center_: Floats | None
    scale_: Floats | None
    n_features_in_: int

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "summary" in vars(cls):
            cls.summary = _unless_saved(cls.summary)  # type: ignore[method-assign, assignment]

    @property
    def distance_based(self) -> bool:
        """Whether a column in large units outweighs the others. The commands then standardise."""
        return False

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to the rows of ``X``."""
        raise NotImplementedError

    def save(self, path: str | PathLike[str], *, rows: bool = False) -> None:
        """Write a file for `mixreg.load`. Only ``rows=True`` adds the rows and their names.

        A method that cannot predict without the rows keeps their values, and says so.
        """
        from mixreg.storage.model_file import save

        save(self, path, rows=rows)

    @classmethod
    def upgraded_state(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Today's attributes, from those of a file with an earlier `state_version`."""
        return state

    def training_weights(self) -> Floats | None:
        """The weight of each row of `data_`, if the fit had weights."""
        return vars(self).get("sample_weight_")

    def training_categories(self) -> list[Any]:
        """The columns of `data_` that the fit takes for categories, even if they hold numbers."""
        return [*self.data_.columns] if self.__sklearn_tags__().input_tags.categorical else []

    def _group_sizes(self) -> Ints | Floats:
        """The number of rows behind each group's parameters. `save` looks for groups of one."""
        return np.empty(0)

    def to_r(self, r_class: str | None = None) -> "RObject":
        """The fit as the object that R's own function returns. Its ``save`` writes an .rds file.

        ``r_class`` chooses among several, such as "hclust" and "agnes".
        """
        from mixreg.r_bridge import to_r

        return to_r(self, r_class)

    def summary(self) -> Summary:
        """The result as facts and tables. Subclasses add to this one."""
        check_is_fitted(self)
        summary = Summary(type(self).__name__)
        summary.facts["Rows"], summary.facts["Columns"] = self.data_.shape
        if self.constant_columns_:
            summary.notes.append(constant_note(self.constant_columns_))
        if self.scale_ is not None:
            summary.notes.append(STANDARDISED)
        return summary

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, a fitted estimator shows its summary."""
        if not hasattr(self, "n_features_in_"):
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self), "text/html": self.summary()._repr_html_()}

    def row_results(self) -> pd.DataFrame:
        """What the fit says about each row of the input, in order."""
        check_is_fitted(self)
        return pd.DataFrame(index=self.data_.index)

    def plot_kinds(self) -> list[str]:
        """The plots that suit this fit, the default first."""
        return list(self.plots)

    def plot(
        self,
        kind: str | None = None,
        *,
        ax: "Axes | None" = None,
        figure: "Figure | None" = None,
        **options: Any,
    ) -> Any:
        """Draw one of `plot_kinds` on ``ax``, ``figure`` or a new figure, and return that."""
        from mixreg.plots.style import drawn

        check_is_fitted(self)
        kind = choice("kind", self.plot_kinds()[0] if kind is None else kind, self.plots)
        draw = resolve(type(self).plots[kind])
        with drawn_with(names_of(self)):
            return drawn(lambda figure: draw(self, figure, **options), figure, ax)

    def read_training(
        self,
        X: Any,
        *,
        standardize: bool = False,
        allow_gaps: bool = False,
        keep_constant: bool = False,
        min_rows: int = 2,
        sample_weight: Any = None,
    ) -> Floats:
        """For ``fit``: check a numeric table, remember its columns, and return its n x d values.

        ``sample_weight`` is checked and kept as `sample_weight_`. Only rows that have some weight
        decide which columns vary, and z-scores follow the weights.
        """
        frame = refuse_distances(as_frame(X))
        values, ranges = values_and_ranges(X if is_float_array(X) else frame, allow_gaps)
        if len(values) < min_rows:
            raise InputError(
                f"{type(self).__name__} needs at least {min_rows} rows, "
                f"and the table has {len(values)} (n_samples = {len(values)})."
            )
        if not self._takes_codes():
            refuse_codes(codes_in(values, ranges, frame.columns))
        weights = None if sample_weight is None else sample_weights(sample_weight, len(values))
        if weights is not None and not weights.all():
            ranges = values_and_ranges(values[weights > 0], allow_gaps)[1]
        varies = _varying(ranges, frame.columns)
        used = np.arange(len(varies)) if keep_constant and not standardize else varies.nonzero()[0]
        if not len(used):
            raise InputError(ALL_CONSTANT)
        self.remember_columns(X, frame, used)
        self.sample_weight_ = weights
        if len(used) < len(varies):
            values = values.take(used, axis=1)
        if standardize:
            self.center_, self.scale_ = centre_and_scale(values, weights)
        return self.to_model_units(values)

    def read_new(self, X: Any, *, allow_gaps: bool = False) -> Floats:
        """For ``predict``: the values of new rows, prepared as the training rows were."""
        check_is_fitted(self)
        is_ready = is_float_array(X) and X.shape[1] == self.n_features_in_ == len(
            self.used_columns_
        )
        values, ranges = values_and_ranges(X if is_ready else self.match_columns(X), allow_gaps)
        if not self._takes_codes() and codes_in(values, ranges, self.data_.columns):
            # A few new rows show little of a column's range, so the training rows join them.
            has_rows = isinstance(self.data_, pd.DataFrame)
            known = numeric_values(self.data_, allow_gaps=True) if has_rows else values[:0]
            both = values_and_ranges(np.concatenate([known, values]), allow_gaps=True)
            refuse_codes(codes_in(*both, self.data_.columns))
        return self.to_model_units(values)

    def _takes_codes(self) -> bool:
        """R takes -999 for a number."""
        return bool(vars(self).get("r_compat"))

    def _refuse_codes(self, frame: pd.DataFrame) -> None:
        """For a ``fit`` that reads its table without `read_training`."""
        if not self._takes_codes():
            refuse_codes(codes_in_frame(frame))

    def remember_columns(self, X: Any, frame: pd.DataFrame, used: Ints) -> None:
        """Record the table ``frame = as_frame(X)``, and the positions of the columns in use."""
        self.n_features_in_ = frame.shape[1]
        vars(self).pop("feature_names_in_", None)
        vars(self).pop("saved_summary", None)
        vars(self).pop("class_names_", None)
        if has_column_names(X):
            self.feature_names_in_ = np.array(frame.columns, dtype=object)
        self.used_columns_ = used
        unused: Any = frame.columns.delete(used.tolist()) if len(used) < frame.shape[1] else []
        self.constant_columns_ = [str(name) for name in unused]
        if self.constant_columns_:
            self.data_ = frame.iloc[:, used]
        else:  # The caller may yet change a frame of its own.
            self.data_ = frame if isinstance(X, np.ndarray) else frame.copy(deep=False)
        self.center_ = self.scale_ = None

    def match_columns(self, X: Any) -> pd.DataFrame:
        """The columns in use, found by name if both tables have names, or else by position."""
        check_is_fitted(self)
        frame = as_frame(X)
        if has_column_names(X) and hasattr(self, "feature_names_in_"):
            if frame.columns.equals(self.data_.columns):
                return frame
            names = list(self.feature_names_in_[self.used_columns_])
            if missing := [name for name in names if name not in frame.columns]:
                raise InputError(
                    f"The table lacks {', '.join(map(repr, missing))}, which the fit used. "
                    f"Its columns are {', '.join(map(repr, frame.columns))}."
                )
            return frame[names]
        if frame.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Give the columns that were fitted."
            )
        uses_all = len(self.used_columns_) == frame.shape[1]
        return frame if uses_all else frame.iloc[:, self.used_columns_]

    def _keep_columns(self, kept: Ints) -> None:
        """After `read_training`: go on with these of the columns in use."""
        self.used_columns_, self.data_ = self.used_columns_[kept], self.data_.iloc[:, kept]
        if self.center_ is not None and self.scale_ is not None:
            self.center_, self.scale_ = self.center_[kept], self.scale_[kept]

    def to_model_units(self, values: Floats) -> Floats:
        """Apply the fit's standardisation, if any."""
        if self.center_ is None or self.scale_ is None:
            return values
        return (values - self.center_) / self.scale_

    def to_data_units(self, values: Floats) -> Floats:
        """Undo `to_model_units`."""
        if self.center_ is None or self.scale_ is None:
            return values
        return values * self.scale_ + self.center_


class Clusterer(ClusterMixin, Estimator):
    """An estimator that puts each row in a cluster.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        The cluster of each row, from 0, with -1 for noise, as scikit-learn needs.
    clusters_ : categorical Series
        The same, counted from 1, with 0 for noise, as R does.
    class_names_ : dict or None
        After `name_classes`, the name of each cluster by its number.
    """

    schema = Schema("class_names_", results="labels_ clusters_", rows="uncertainty_")
    labels_: Ints
    clusters_: pd.Series
    class_names_: dict[int, str] | None = None

    @property
    def distance_based(self) -> bool:
        return True

    def name_classes(self, names: Any) -> Self:
        """Name the classes by a list, or some by ``{number: name}``: see `mixreg.name_classes`."""
        return name_classes(self, names)

    def with_names(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table of results, such as ``estimates_``, with the classes' names for their numbers."""
        return named_table(table, names_of(self))

    def set_labels(
        self,
        labels: Ints,
        n_clusters: int | None = None,
        index: pd.Index | None = None,
        empty: Bools | None = None,
    ) -> None:
        """For ``fit``: set `labels_` and `clusters_`, on the index of `data_` by default.

        Rows that are ``empty`` of data get the label -1, and a gap for their cluster.
        """
        self.labels_ = labels if empty is None else np.where(empty, -1, labels)
        self.clusters_ = cluster_numbers(
            labels, self.data_.index if index is None else index, n_clusters, empty
        )

    def _group_sizes(self) -> Ints | Floats:
        weights = vars(self).get("sample_weight_")
        counted = weights > 0 if isinstance(weights, np.ndarray) else slice(None)
        return np.bincount(np.asarray(self.labels_, np.int64)[counted] + 1)[1:]

    def row_results(self) -> pd.DataFrame:
        check_is_fitted(self)
        results = self.clusters_.to_frame()
        if hasattr(self, "uncertainty_"):
            results["uncertainty"] = np.asarray(self.uncertainty_)
        return results

    def summary(self) -> Summary:
        summary = super().summary()
        sizes = self.clusters_.value_counts(sort=False).rename("rows")
        summary.tables["Clusters"] = sizes.to_frame()
        if n_empty := int(self.clusters_.isna().sum()):
            summary.notes.append(f"Rows with no data are in no cluster: {n_empty:,}.")
        return summary


def cluster_numbers(
    labels: Ints, index: pd.Index, n_clusters: int | None = None, empty: Bools | None = None
) -> pd.Series:
    """Labels from 0 (noise -1) as the categorical Series that people see: from 1 (noise 0)."""
    first = 0 if (labels if empty is None else labels[~empty]).min(initial=0) < 0 else 1
    codes = labels + (1 - first) if empty is None else np.where(empty, -1, labels + (1 - first))
    last = int(labels.max()) + 1 if n_clusters is None else n_clusters
    numbers = pd.Categorical.from_codes(codes, dtype=_counting(first, last))
    return pd.Series(numbers, index=index, name="cluster", copy=False)


@lru_cache(maxsize=64)
def _counting(first: int, last: int) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(pd.RangeIndex(first, last + 1))


def _varying(ranges: Floats, names: pd.Index) -> Bools:
    """Which columns have more than one value."""
    extents = ranges[1] - ranges[0]
    if (tiny := (extents > 0) & (extents < 1 / LARGEST_VALUE)).any():
        raise InputError(
            f"Column {names[int(tiny.argmax())]!r} varies by less than "
            f"{1 / LARGEST_VALUE:g}, too little to square. Rescale it, or take logarithms."
        )
    return np.asarray(extents > 0)
