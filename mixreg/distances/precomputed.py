"""Distances that the user brings, square or condensed."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd

from mixreg import InputError
from mixreg.arrays import Floats, Ints
from mixreg.data.inputs import as_frame, has_column_names, numeric_values
from mixreg.distances.condensed import describe_pair, first_unusable, pairs_before, row_offsets
from mixreg.distances.matrices import fault_of, refuse_distances, slack

_BAND = 256


@dataclass(frozen=True)
class GivenDistances:
    """A condensed vector, or a square matrix whose upper triangle is read."""

    values: Floats
    names: pd.Index
    is_symmetric: bool = False
    terms: int = 1

    def fill(self, first: int, last: int, out: Floats) -> None:
        start = pairs_before(first, len(self.names))
        if self.values.ndim == 1:
            out[:] = self.values[start : start + len(out)]
        else:
            np.concatenate([self.values[i, i + 1 :] for i in range(first, last)], out=out)
        self._check(out, range(start, start + len(out)))

    def take(self, rows: Ints) -> "GivenDistances":
        among = self.from_rows(rows, rows)
        return GivenDistances(among, self.names[rows], is_symmetric=True)

    def from_rows(self, rows: Ints, columns: Ints | None = None) -> Floats:
        """The distances from some of the objects to all, or to ``columns``: a line for each."""
        n = len(self.names)
        columns = np.arange(n) if columns is None else columns
        out, offsets = np.zeros((len(rows), len(columns))), row_offsets(n)
        for line, row in zip(out, rows, strict=True):
            others = columns != row
            i, j = np.minimum(row, columns[others]), np.maximum(row, columns[others])
            found = self.values[offsets[i] + j] if self.values.ndim == 1 else self.values[i, j]
            self._check(found, offsets[i] + j)
            line[others] = found
        return out

    def least_from(self, rows: Ints) -> Floats:
        """Each object's distance to the nearest of ``rows``."""
        return np.asarray(self.from_rows(rows).min(axis=0))

    def _check(self, found: Floats, places: Ints | range) -> None:
        """``places`` are those of the distances in condensed order."""
        if first_unusable(found) is None:
            return
        found[(found < 0) & (found >= -self._slack)] = 0  # Rounding took these below 0.
        if (place := first_unusable(found)) is not None:
            raise InputError(
                f"The distance between {describe_pair(self.names, places[place])} is "
                f"{found[place]}. Distances must be finite and not negative: correct it."
            )

    @cached_property
    def _slack(self) -> float:
        return slack(np.fmax.reduce(self.values, axis=None))


def given_distances(X: Any) -> GivenDistances:
    """Check the shape and symmetry of ``X``. Its values are checked as they are used."""
    if np.ndim(X) == 1:
        return _read_condensed(X)
    frame = as_frame(X)
    n, columns = frame.shape
    if n != columns or n < 2:
        raise InputError(
            'metric="precomputed" needs a square matrix of distances between at least 2 objects, '
            f"or a condensed vector. This table has {n} rows and {columns} columns."
        )
    names = frame.index
    if isinstance(names, pd.RangeIndex) and has_column_names(X):
        names = frame.columns
    elif not names.equals(frame.columns) and set(names) == set(frame.columns):
        frame = frame[names]
    square = _square_values(frame)
    if _is_symmetric(square) and not square.diagonal().any():
        row_major = square if square.flags.c_contiguous else square.T
        return GivenDistances(row_major, names, is_symmetric=True)
    if fault := fault_of(square, names):
        raise InputError(f"This is not a matrix of distances: {fault}")
    return GivenDistances(_filled_half(square), names)


def table_of_observations(X: Any) -> pd.DataFrame:
    """``X`` as a frame, unless it holds distances."""
    if isinstance(X, np.ndarray) and X.ndim == 1:
        raise InputError(
            "The data are a 1D array. If they are condensed distances, set "
            'metric="precomputed". Reshape your data to one column if they are one variable.'
        )
    return refuse_distances(as_frame(X))


def _square_values(frame: pd.DataFrame) -> Floats:
    """Floats are not copied, whatever their layout."""
    if (frame.dtypes == np.float64).all():
        return frame.to_numpy()
    return numeric_values(frame, allow_gaps=True)


def _is_symmetric(square: Floats) -> bool:
    tiles = [slice(start, start + _BAND) for start in range(0, len(square), _BAND)]
    pairs = combinations_with_replacement(tiles, 2)
    return all(np.array_equal(square[i, j], square[j, i].T) for i, j in pairs)


def _read_condensed(X: Any) -> GivenDistances:
    try:
        values = np.asarray(X, dtype=np.float64)
    except ValueError as error:
        raise InputError(f"Distances must be numbers: {error}.") from None
    n = (1 + math.isqrt(1 + 8 * len(values))) // 2
    if n < 2 or n * (n - 1) // 2 != len(values):
        raise InputError(
            f"A condensed vector has n(n − 1)/2 distances for n objects, and {len(values)} "
            "is no such number. Give every pair once, or the square matrix."
        )
    return GivenDistances(values, pd.RangeIndex(n))


def _filled_half(square: Floats) -> Floats:
    """A view whose upper triangle is the lower one, which R reads, unless that is blank."""
    return square if np.isnan(square[1:, 0]).all() else square.T
