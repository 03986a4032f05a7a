"""Short stand-ins for tables and results, and what differs between two sets of them."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mixreg.storage.state import schema_of

TOLERANCE = 1e-8
"""The relative difference that another processor's rounding may make."""


def digest(table: pd.DataFrame | pd.Series) -> str:
    """A SHA-256 of the column names and of every cell, in order."""
    found = hashlib.sha256()
    for name, column in pd.DataFrame(table).items():
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub":
            cells = column.to_numpy("<f8") + 0.0  # Neither 1 against 1.0 nor the sign of 0 counts.
            cells[np.isnan(cells)] = np.nan
        else:
            codes, values = pd.factorize(column)
            found.update(repr([str(value) for value in values.tolist()]).encode())
            cells = codes.astype("<i8")
        found.update(repr(str(name)).encode())
        found.update(cells.data)
    return found.hexdigest()


def fingerprint(values: Any) -> Any:
    """A digest of exact values. For floats, sums that rounding moves little and an edit a lot."""
    # Asking a Series for NumPy's attributes makes it search its rows' names for them.
    array = np.asarray(values.array if isinstance(values, pd.Series) else values).ravel()
    if array.dtype.kind != "f":
        return digest(pd.Series(array))
    finite = np.isfinite(array)
    array = np.where(finite, array, 0.0)
    weights = 1 + np.arange(len(array)) % 1009 / 1009
    sums = [float((np.maximum(part, 0) * weights).sum()) for part in (array, -array)]
    size = sum(sums)
    return {"finite": int(finite.sum()), "size": size, "signed": sums[0] + size}


def of_results(fit: Any) -> dict[str, Any]:
    """The fingerprint of each documented result that is an array or a table of numbers."""
    results = {name: getattr(fit, name, None) for name in sorted(schema_of(fit).results)}
    return {
        name.removesuffix("_"): fingerprint(value)
        for name, value in results.items()
        if isinstance(value, np.ndarray | pd.DataFrame) and np.asarray(value).dtype.kind in "fiu"
    }


def differences(old: Any, new: Any, place: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Each place where ``new`` lacks or changes something in ``old``, with the two values."""
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key, value in old.items():
            yield from differences(value, new.get(key), f"{place}.{key}" if place else key)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        if any(any(differences(*pair)) for pair in zip(old, new, strict=True)):
            yield place, old, new
    elif isinstance(old, float) and isinstance(new, float):
        if not math.isclose(old, new, rel_tol=TOLERANCE):
            yield place, old, new
    elif old != new:
        yield place, old, new
