"""Any table or matrix of distances, as the methods of a comparison get it and as points."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype
from scipy.spatial.distance import pdist, squareform

from mixreg.arrays import Floats, Ints
from mixreg.assessment.clouds import are_shares
from mixreg.assessment.estimators import standardized
from mixreg.base import ALL_CONSTANT, STANDARDISED, constant_note
from mixreg.data.inputs import as_frame, describe_row, numeric_values
from mixreg.data.missing_codes import codes_in_frame, refuse_codes
from mixreg.distances.clusterer import PRECOMPUTED, distances_of, metric_of
from mixreg.distances.condensed import square
from mixreg.distances.matrices import principal_coordinates, refuse_distances
from mixreg.distances.precomputed import given_distances
from mixreg.errors import InputError
from mixreg.words import counted, listed

_MOST_COORDINATES = 20
_TEXT = ("categorical", "string")


@dataclass(frozen=True)
class Space:
    """The rows that are compared."""

    data: pd.DataFrame
    """What the methods are fitted to: numbers, perhaps with gaps, or a square of distances."""
    of_distances: bool
    values: Floats
    """The rows as complete points, among which valleys and tight groups are sought."""
    of_shares: bool
    notes: list[str]

    def part(self, rows: Any) -> pd.DataFrame:
        """`data` for some of the rows."""
        cells = self.data.to_numpy()
        return pd.DataFrame(cells[np.ix_(rows, rows)] if self.of_distances else cells[rows])

    def distances(self, rows: Ints) -> Floats:
        """The square of distances among some rows."""
        if self.of_distances:
            return self.part(rows).to_numpy()
        return np.asarray(squareform(pdist(self.values[rows])))


def table_and_metric(X: Any, metric: Any) -> tuple[pd.DataFrame, Any, list[str], bool]:
    """The checked table, its metric, a note if that was chosen, and whether units matter to it."""
    if str(metric).casefold() == PRECOMPUTED:
        given = given_distances(X)
        cells = given.values if given.is_symmetric else square(given, None)
        return pd.DataFrame(cells, given.names, given.names, copy=False), PRECOMPUTED, [], False
    frame, notes = refuse_distances(as_frame(X)), []
    refuse_codes(codes_in_frame(frame))
    text = [name for name, column in frame.items() if infer_dtype(column) in _TEXT]
    if metric is None and text:
        notes.append(
            f"Rows are compared by Gower's dissimilarity, for the text in: {listed(text)}."
        )
    if metric is None:
        metric = "gower" if text else "euclidean"
    chosen = metric_of(metric)
    return frame, metric if callable(metric) else chosen.name, notes, chosen.ignores_constants


def space_of(frame: pd.DataFrame, rows: Ints, metric: Any, standardize: bool) -> Space:
    """The `Space` of some ``rows`` of a table, or of a square of distances."""
    if metric == "euclidean":
        return _of_numbers(frame, rows, standardize)

    if metric == PRECOMPUTED:
        source = distances_of(frame.iloc[rows, rows], metric, standardize=standardize)
    else:
        source = distances_of(frame, metric, standardize=standardize).take(rows)
    distances = square(source, None)
    if not distances.any():
        raise InputError("Every distance is 0, so there is nothing to cluster.")
    # Where columns keep their meaning, the steps of their scales can be told from valleys.
    if metric != PRECOMPUTED and metric_of(metric).mixed:
        values, standardize = _of_numbers(frame.apply(_as_numbers), rows, True).values, False
    elif metric != PRECOMPUTED and metric_of(metric).ignores_constants:
        values = _of_numbers(frame, rows, standardize).values
    else:
        values = principal_coordinates(distances, _MOST_COORDINATES)[0]
        values = values[:, values.std(axis=0) > 1e-6 * values[:, 0].std()]
    notes = [STANDARDISED] if standardize else []
    return Space(pd.DataFrame(distances, copy=False), True, values, False, notes)


def _of_numbers(frame: pd.DataFrame, rows: Ints, standardize: bool) -> Space:
    values, notes = numeric_values(frame, allow_gaps=True), []
    varies = np.fmax.reduce(values[rows]) > np.fmin.reduce(values[rows])
    if not varies.any():
        raise InputError(ALL_CONSTANT)
    of_shares = are_shares(values)
    if not varies.all():
        notes.append(constant_note(frame.columns[~varies]))
        values = np.ascontiguousarray(values[:, varies])
    if standardize:
        values = standardized(values)
        notes.append(STANDARDISED)
    values = points = values[rows]
    if (gaps := np.isnan(values)).any():
        from sklearn.impute import KNNImputer

        if gaps.all(axis=1).any():
            row = describe_row(frame.index, rows[gaps.all(axis=1).argmax()])
            raise InputError(f"The columns that vary have no value in {row}. Leave it out.")
        # One donor keeps the spread, where means would draw a false cluster.
        points = KNNImputer(n_neighbors=1).fit_transform(values)
        notes.append(
            f"The methods take the gaps in {counted(gaps.any(axis=1).sum(), 'row')} as they are. "
            "To judge the clusters, each gap was filled from the nearest row."
        )
    return Space(pd.DataFrame(values, copy=False), False, points, of_shares, notes)


def _as_numbers(column: pd.Series) -> pd.Series:
    """Categories with no order are ranked by frequency, so that alone they have one peak."""
    if is_numeric_dtype(column.infer_objects()):
        return column.astype("Float64")
    categories = pd.Categorical(column)
    if not categories.ordered:
        ranked = categories.value_counts().sort_values(kind="stable").index.tolist()
        categories = categories.reorder_categories(ranked)
    return pd.Series(categories.codes, column.index).where(column.notna())


def unrounded(values: Floats, random: np.random.Generator) -> Floats:
    """Columns of few values are spread over their steps, whose gaps are not valleys."""
    spread = values.copy()
    for column in spread.T:
        if 1 < len(distinct := np.unique(column)) < len(column) / 2:
            before = column.std()
            column += np.diff(distinct).min() * random.uniform(-0.5, 0.5, len(column))
            column *= before / column.std()
    return spread


def leading_axes(rows: Floats, most: int) -> Floats:
    """Centred rows, on their first principal axes if they have more columns than ``most``."""
    centred = rows - rows.mean(axis=0)
    if rows.shape[1] <= most:
        return np.asarray(centred)
    return np.asarray(centred @ np.linalg.svd(centred, full_matrices=False).Vh[:most].T)
