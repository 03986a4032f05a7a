"""Distances that the user brings, square or condensed."""

import math
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd

from mixreg import InputError
from mixreg.arrays import Floats
from mixreg.inputs import as_frame, describe_row, has_column_names, numeric_values
from mixreg_hclust.distances import describe_pair, first_unusable, pairs_before, row_offsets
from mixreg_hclust.halves import Half

_ROUNDING = 1e-7
"""The share of the largest distance by which the two halves of a matrix may differ."""
_BAND = 256


@dataclass(frozen=True)
class Given:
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
        if (place := first_unusable(out)) is not None:
            raise InputError(
                f"The distance between {describe_pair(self.names, start + place)} is "
                f"{out[place]}. Distances must be finite and not negative: correct it."
            )

    def in_place(self) -> Half | None:
        """The upper half, unless that would take a copy."""
        if not self.values.flags.c_contiguous:
            return None
        n = len(self.names)
        return Half(
            self.values.ravel(), row_offsets(n) if self.values.ndim == 1 else n * np.arange(n)
        )


def read_distances(X: Any) -> Given:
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
        return Given(square if square.flags.c_contiguous else square.T, names, is_symmetric=True)
    if fault := _fault(square, names):
        raise InputError(f"This is not a matrix of distances: {fault}")
    return Given(_filled_half(square), names)


def table_of_observations(X: Any) -> pd.DataFrame:
    """``X`` as a frame. Distances between rows of distances are a slip that looks like a result."""
    if isinstance(X, np.ndarray) and X.ndim == 1:
        raise InputError(
            "The data are a 1D array. If they are condensed distances, set "
            'metric="precomputed". Reshape your data to one column if they are one variable.'
        )
    frame = as_frame(X)
    if len(frame) == frame.shape[1] > 2 and frame.select_dtypes("number").shape == frame.shape:
        square = _square_values(frame)
        if not _fault(square, frame.index):
            half = _filled_half(square)
            if all((half[i, i + 1 :] >= 0).all() for i in range(len(half))):
                raise InputError(
                    "The table is a matrix of distances: square, symmetric, and 0 on the diagonal. "
                    'Set metric="precomputed" (--metric precomputed) to cluster by these distances.'
                )
    return frame


def _square_values(frame: pd.DataFrame) -> Floats:
    """Floats are not copied, whatever their layout."""
    if (frame.dtypes == np.float64).all():
        return frame.to_numpy()
    return numeric_values(frame, allow_gaps=True)


def _is_symmetric(square: Floats) -> bool:
    tiles = [slice(start, start + _BAND) for start in range(0, len(square), _BAND)]
    pairs = combinations_with_replacement(tiles, 2)
    return all(np.array_equal(square[i, j], square[j, i].T) for i, j in pairs)


def _read_condensed(X: Any) -> Given:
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
    return Given(values, pd.RangeIndex(n))


def _filled_half(square: Floats) -> Floats:
    """A view whose upper triangle is the lower one, which R reads, unless that is blank."""
    return square if np.isnan(square[1:, 0]).all() else square.T


def _fault(square: Floats, names: pd.Index) -> str:
    """Why a square table is no distance matrix, if it is none. Either half may be blank."""
    slack = _ROUNDING * np.fmax.reduce(square, axis=None)
    if len(wrong := np.flatnonzero(np.abs(square.diagonal()) > abs(slack))):
        return (
            f"{describe_row(names, wrong[0])} has {square[wrong[0], wrong[0]]:g} on the diagonal, "
            "not 0. Convert similarities to distances first, for example as 1 − r."
        )
    for start in range(0, len(square), _BAND):
        band = slice(start, start + _BAND)
        unequal = np.abs(square[band, start:] - square[start:, band].T) > abs(slack)
        if unequal.any():
            i, j = np.argwhere(unequal)[0] + start
            return (
                f"from {describe_row(names, i)} to {describe_row(names, j)} it has "
                f"{square[i, j]:g}, but back again {square[j, i]:g}. Make the two halves agree, "
                "or leave one blank."
            )
    return ""
