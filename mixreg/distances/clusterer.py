"""What a clusterer needs in order to take any metric, or the user's own distances."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numba.extending import is_jitted
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from mixreg import InputError, Metric, Schema, registry
from mixreg.arrays import Floats
from mixreg.base import Clusterer
from mixreg.data.inputs import describe_row, numeric_values
from mixreg.distances.condensed import square
from mixreg.distances.precomputed import GivenDistances, given_distances, table_of_observations
from mixreg.distances.table import TableDistances
from mixreg.references import resolve

PRECOMPUTED = "precomputed"
MetricSetting: TypeAlias = str | Callable[[Floats, Floats], float]
Source: TypeAlias = TableDistances | GivenDistances


def metric_of(setting: MetricSetting) -> Metric:
    """The description of a metric's name, or of a function of two rows."""
    if callable(setting):
        name = f"{getattr(setting, '__name__', type(setting).__name__)}()"
        return Metric(
            name, setting, description=f"the function {name}", compiled=is_jitted(setting)
        )
    try:
        return registry.metrics[setting]
    except InputError as error:
        raise InputError(f"{str(error).rstrip('.')}, {PRECOMPUTED}.") from None


class DistanceClusterer(Clusterer):
    """A clusterer that sees only the distances between the rows, or between the columns.

    A subclass has the setting ``metric``. It may also have ``p``, ``standardize``, ``variables``,
    ``r_compat`` and ``n_jobs``, which mean what they do in `HClust`.

    Attributes
    ----------
    metric_ : str
        The metric's own name, or "precomputed".
    of_variables_ : bool
        Whether the objects are the columns.
    """

    schema = Schema(parameters="of_variables_ metric_ _settings")

    metric: MetricSetting
    standardize: bool = False
    variables: bool = False
    n_jobs: int | None = None

    @property
    def distance_based(self) -> bool:
        # Other metrics, such as Canberra's, have their own scaling, or need the data's zero.
        on_rows = not self.variables and str(self.metric) in registry.metrics
        return on_rows and metric_of(self.metric).ignores_constants

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        name = str(self.metric).casefold()
        tags.input_tags.pairwise = name == PRECOMPUTED
        tags.input_tags.allow_nan = True
        tags.input_tags.string = name in registry.metrics and registry.metrics[name].mixed
        return tags

    def read_distances(self, X: Any) -> Source:
        """For ``fit``: check ``X``, and return the source of its distances. None is computed yet.

        ``square`` and ``condensed``, in `mixreg.distances.condensed`, store them.
        """
        self.of_variables_ = bool(self.variables)
        if str(self.metric).casefold() == PRECOMPUTED:
            if self.standardize or self.variables:
                raise InputError("standardize and variables need a table, not given distances.")
            given = given_distances(X)
            self.remember_objects(given.names)
            return given
        metric = metric_of(self.metric)
        self.metric_, self._settings = metric.name, self.get_params()
        table = self._read_table(X, metric)
        source = self.training_distances(table)
        if len(source.names) < 2:
            objects = "columns" if self.variables else "rows"
            raise InputError(f"{type(self).__name__} needs at least 2 {objects}.")
        if metric.ignores_constants:
            _refuse_underflow(
                table, self._settings.get("p", 2) if metric.name == "minkowski" else 2
            )
        return source

    def remember_objects(self, names: pd.Index) -> None:
        """Record objects that are known by their distances alone."""
        self.metric_ = PRECOMPUTED
        self.remember_columns(None, pd.DataFrame(index=names), np.arange(0))
        self.n_features_in_ = len(names)

    def training_distances(
        self, table: pd.DataFrame | None = None, learned: Any = None
    ) -> TableDistances:
        """The source of the distances within `model_table`, which the caller may have at hand.

        Other rows in the same units may take its place, with what the metric ``learned`` from it.
        """
        metric = self.chosen_metric()
        table = self.model_table() if table is None else table
        if metric.amounts:
            _refuse_negative(table, self.scale_ is not None)
        if self.of_variables_:
            table = table.T
        elif self._settings.get("r_compat") and self.scale_ is not None and self.constant_columns_:
            # R's scale turns a constant column into gaps, for which dist then scales up.
            table = table.assign(**dict.fromkeys(self.constant_columns_, np.nan))
        if learned is None and metric.learn is not None:
            learned = resolve(metric.learn)(table)
        settings = self._settings | {"learned": learned}
        values = table if metric.prepare is None else resolve(metric.prepare)(table, settings)
        rows = np.require(np.asarray(values), np.float64, ["C", "W"])
        if not metric.compiled:  # A Python function may write to its arguments.
            rows = rows.view()
            rows.flags.writeable = False
        return TableDistances(rows, table.index, metric)

    def dissimilarities(self, rows: ArrayLike | None = None) -> Floats:
        """The distances between objects, computed again.

        Parameters
        ----------
        rows : array-like of int, optional
            The positions of the objects; all by default.

        Returns
        -------
        ndarray of shape (n_rows, n_rows)
        """
        check_is_fitted(self)
        if self.metric_ == PRECOMPUTED:
            raise InputError("A fit does not keep precomputed distances. Use your own matrix.")
        source = self.training_distances()
        return square(source if rows is None else source.take(np.asarray(rows)), self.n_jobs)

    def model_table(self) -> pd.DataFrame:
        """The columns in use as the metric saw them: standardised if that was asked for."""
        if self.chosen_metric().mixed:
            return self.data_
        values = self.to_model_units(numeric_values(self.data_, allow_gaps=True))
        return pd.DataFrame(values, self.data_.index, self.data_.columns, copy=False)

    def chosen_metric(self) -> Metric:
        """The description of `metric_`."""
        setting = self._settings["metric"]
        return metric_of(setting if callable(setting) else self.metric_)

    def metric_phrase(self) -> str:
        """The metric as a sentence names it."""
        if self.metric_ == PRECOMPUTED:
            return "precomputed distances"
        phrase = self.chosen_metric().description or f"{self.metric_} distance"
        is_power = self.metric_ == "minkowski"
        return f"{phrase} (p = {self._settings.get('p', 2):g})" if is_power else phrase

    def metric_notes(self) -> list[str]:
        """What a summary should say of how the metric read the table."""
        notes, objects = [], "variables" if self.of_variables_ else "rows"
        if self.metric_ == "gower" and len(flags := self.data_.select_dtypes("bool").columns):
            notes.append(
                "Two rows that are both False do not count as alike in: "
                f"{', '.join(map(str, flags))}. Make such a column categorical if they should."
            )
        if n_gaps := int(self.data_.isna().any(axis=1).sum()):
            notes.append(
                f"Rows with gaps: {n_gaps:,}. "
                f"Each distance uses the values that both {objects} have."
            )
        return notes

    def _read_table(self, X: Any, metric: Metric) -> pd.DataFrame:
        frame = table_of_observations(X)
        if metric.mixed:
            if self.variables:
                raise InputError(f"The {metric.name} metric compares rows, not variables.")
            self._refuse_codes(frame)
            self.remember_columns(X, frame, np.arange(frame.shape[1]))
            return self.data_
        # R counts a constant column, and so must we wherever that changes a distance.
        has_gaps = np.isnan(numeric_values(frame, allow_gaps=True)).any()
        idle = metric.ignores_constants and not self.variables and not has_gaps
        values = self.read_training(
            X, standardize=self.standardize, allow_gaps=True, keep_constant=not idle
        )
        return pd.DataFrame(values, self.data_.index, self.data_.columns, copy=False)


class Distance(DistanceClusterer):
    """Reads a table for `distances_of`, and clusters nothing."""

    def __init__(self, metric: MetricSetting, p: float, standardize: bool) -> None:
        self.metric, self.p, self.standardize = metric, p, standardize

    def _takes_codes(self) -> bool:
        return True  # Whoever clustered these rows has settled that.


def distances_of(
    X: Any, metric: MetricSetting, p: float = 2.0, standardize: bool = False
) -> Source:
    """The source of the distances between the rows of ``X``, read as a tree reads them."""
    return Distance(metric, p, standardize).read_distances(X)


def _refuse_negative(table: pd.DataFrame, standardized: bool) -> None:
    if standardized:
        raise InputError("This metric compares amounts, which z-scores are not. Unset standardize.")
    if (negative := table.to_numpy() < 0).any():
        i, j = np.argwhere(negative)[0]
        raise InputError(
            f"Column {table.columns[j]!r} holds {table.to_numpy()[i, j]:g} in "
            f"{describe_row(table.index, i)}. This metric compares amounts, such as counts: "
            "correct the cell, or choose another metric."
        )


def _refuse_underflow(table: pd.DataFrame, power: float) -> None:
    """Powers of tiny differences round to 0, so the order of the rows would decide."""
    values, least = table.to_numpy(), 10 ** (-290 / power)
    if (np.abs(values[0] - values[-1]) >= least).any():
        return
    if 0 < (spread := np.fmax.reduce(np.fmax.reduce(values) - np.fmin.reduce(values))) < least:
        raise InputError(
            f"The values differ by at most {spread:.3g}, which is too little to raise to the "
            f"power {power:g}. Multiply the columns by a large number."
        )
