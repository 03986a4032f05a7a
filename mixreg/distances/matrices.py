"""Tells a square table of distances from other tables, whatever rounding did to it."""

import numpy as np
import pandas as pd

from mixreg.arrays import Floats
from mixreg.data.inputs import describe_row
from mixreg.errors import InputError

_ROUNDING = 1e-5  # A long sum in float32 is off by up to about a tenth of this.
_BAND = 256


def slack(largest: float) -> float:
    """The most that rounding can explain. Distances such as 1 − r are rounded at the size of 1."""
    return min(_ROUNDING * max(largest, 1.0), abs(largest) / 100)


def fault_of(square: Floats, names: pd.Index) -> str:
    """Why a square table is no distance matrix, if it is none. Either half may be blank."""
    most = slack(np.fmax.reduce(square, axis=None))
    if len(wrong := np.flatnonzero(np.abs(square.diagonal()) > most)):
        return (
            f"{describe_row(names, wrong[0])} has {square[wrong[0], wrong[0]]:g} on the diagonal, "
            "not 0. Convert similarities to distances first, for example as 1 − r."
        )
    for start in range(0, len(square), _BAND):
        band = slice(start, start + _BAND)
        unequal = np.abs(square[band, start:] - square[start:, band].T) > most
        if unequal.any():
            i, j = np.argwhere(unequal)[0] + start
            return (
                f"from {describe_row(names, i)} to {describe_row(names, j)} it has "
                f"{square[i, j]:g}, but back again {square[j, i]:g}. Make the two halves agree, "
                "or leave one blank."
            )
    return ""


def is_distance_matrix(frame: pd.DataFrame) -> bool:
    """Whether a table is square and symmetric, with 0 on its diagonal and nothing negative."""
    if not len(frame) == frame.shape[1] > 2 or any(t.kind not in "iuf" for t in frame.dtypes):
        return False
    if set(frame.index) == set(frame.columns) and not frame.index.equals(frame.columns):
        frame = frame[frame.index]
    square = frame.to_numpy(np.float64, na_value=np.nan)
    least, largest = np.fmin.reduce(square, axis=None), np.fmax.reduce(square, axis=None)
    return bool(largest > 0 and least >= -slack(largest) and not fault_of(square, frame.index))


def refuse_distances(frame: pd.DataFrame) -> pd.DataFrame:
    """Return ``frame``. Distances between rows of distances are a slip that looks like a result."""
    if is_distance_matrix(frame):
        raise InputError(
            "The table is a matrix of distances: square, symmetric, and 0 on the diagonal. "
            'Trees, PAM and silhouettes take it with metric="precomputed" (--metric precomputed). '
            "Other methods need the measurements themselves."
        )
    return frame


def principal_coordinates(square: Floats, n_axes: int | None = None) -> tuple[Floats, Floats]:
    """Classical scaling (Gower 1966): points on the axes of the centred −D²/2, and its eigenvalues.

    The largest comes first. Negative ones measure how far the distances are from Euclidean.
    With ``n_axes``, only so many are sought, roughly and in far less time.
    """
    products = -(square**2) / 2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    if n_axes is None or n_axes >= len(square):
        values, vectors = np.linalg.eigh(products)
    else:
        from sklearn.utils.extmath import randomized_range_finder

        basis = randomized_range_finder(products, size=n_axes, n_iter=7, random_state=0)
        values, vectors = np.linalg.eigh(basis.T @ products @ basis)
        vectors = basis @ vectors
    return (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1], values[::-1]
