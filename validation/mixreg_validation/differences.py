"""How far one result is from another, entry by entry, and up to the numbering of clusters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from scipy.optimize import linear_sum_assignment

from mixreg import Field
from mixreg.arrays import Bools, Floats


@dataclass(frozen=True)
class Differences:
    """How far each entry of a field is from R's."""

    sizes: Floats
    exempt: Bools
    remark: str = ""

    @property
    def largest(self) -> float:
        return float(self.sizes[~self.exempt].max(initial=0.0))


def differences(field: Field, ours: Any, theirs: Any, excused: Any = False) -> Differences:
    """abs(ours − R's) / max(floor, abs(R's)) for each entry: infinite if that has no meaning.

    Masked entries are exempt, and so are those in the mask ``excused``.
    """
    if ours is None and theirs is None:
        return Differences(np.zeros(0), np.zeros(0, bool))
    shapes = [None if side is None else np.asarray(side).squeeze().shape for side in (ours, theirs)]
    if shapes[0] != shapes[1]:
        here, there = ("nothing" if shape is None else f"shape {shape}" for shape in shapes)
        remark = f"{here} here, {there} in R"
        return Differences(np.full(1, np.inf), np.full(1, np.all(excused)), remark)
    exempt = np.ma.getmaskarray(ours if np.ma.isMaskedArray(ours) else np.asarray(ours)).ravel()
    ours, theirs, exempt = np.asarray(ours).ravel(), np.ravel(theirs), exempt | excused
    gaps, r_gaps = pd.isna(ours), pd.isna(theirs)
    sizes = np.where(gaps == r_gaps, 0.0, np.inf)
    unequal = ~gaps & ~r_gaps
    unequal[unequal] = ours[unequal] != theirs[unequal]
    sizes[unequal] = np.inf
    if unequal.any() and "string" not in (infer_dtype(ours), infer_dtype(theirs)):
        mine, r = (np.where(gaps | r_gaps, 0, side).astype(np.float64) for side in (ours, theirs))
        finite = np.isfinite(r)
        floor = field.floor or min(1.0, np.abs(r[finite]).max(initial=0.0)) or 1.0
        unequal &= finite
        sizes[unequal] = np.abs(mine[unequal] - r[unequal]) / np.maximum(floor, np.abs(r[unequal]))
    counted = np.where(exempt, 0.0, sizes)
    if not (counted > field.tolerance).any():
        return Differences(sizes, exempt)
    worst = counted.argmax()
    place = f"entry {worst + 1}: " if len(sizes) > 1 else ""
    return Differences(sizes, exempt, f"{place}{ours[worst]} here, {theirs[worst]} in R")


def renumbered(
    fields: Sequence[Field], ours: Mapping[str, Any], theirs: Mapping[str, Any]
) -> Mapping[str, Any]:
    """R's values with its clusters in our order, which the first field with ``relabel`` gives."""
    key = next((field.name for field in fields if field.relabel), "")
    if ours.get(key) is None or theirs.get(key) is None:
        return theirs
    (names, mine), (r_names, r) = _memberships(ours[key]), _memberships(theirs[key])
    if mine.shape != r.shape:  # Then no numbering makes them equal.
        return theirs
    order = linear_sum_assignment(mine.T @ r, maximize=True)[1]
    our_name = dict(zip(r_names[order], names, strict=True))

    def moved(field: Field) -> Any:
        if (value := theirs.get(field.name)) is None:
            return None
        if field.relabel and np.ndim(value) == 1:
            return np.array([our_name.get(label, label) for label in value], dtype=object)
        axis = field.cluster_axis
        if axis == "auto":
            axis = next((i for i, size in enumerate(np.shape(value)) if size == len(order)), None)
        fits = axis is not None and np.shape(value)[axis:][:1] == (len(order),)
        return np.take(value, order, axis) if fits else value

    return {**theirs, **{field.name: moved(field) for field in fields}}


def _memberships(partition: Any) -> tuple[Any, Floats]:
    """The clusters' names, and a table of rows by clusters. Gaps and negative labels have none."""
    values = np.asarray(partition)
    if values.ndim == 2:
        return np.arange(values.shape[1]), np.nan_to_num(values)
    codes, names = pd.factorize(values.ravel(), sort=True)
    kept = np.flatnonzero([isinstance(name, str) or name >= 0 for name in names])
    return names[kept], (codes[:, None] == kept).astype(np.float64)
