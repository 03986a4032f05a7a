"""A linkage's formula, compiled into a loop that updates one row of the matrix."""

import math
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

from numba import float64, int64, types

from mixreg import Linkage
from mixreg.arrays import Floats
from mixreg.distances.compiling import ROW, blamed_on, compiled, uncached

UPDATES = types.FunctionType(int64(ROW, ROW, float64, float64, float64, ROW, int64, float64))


def row_update(linkage: Linkage) -> Any:
    """`_update_row` with the linkage's formula inside its loop, where it can be vectorised."""
    return _row_update(getattr(linkage.update, "py_func", linkage.update), linkage.name)


@cache
def _row_update(plain: Any, name: str) -> Any:
    with blamed_on(f"linkage {name!r}", 6):
        copy = FunctionType(_update_row.__code__, globals() | {"_update": uncached()(plain)})
        copy.__qualname__ += f".{plain.__module__}.{plain.__name__}"
        return compiled(copy, UPDATES.signature, plain)


_update: Callable[..., float]


def _update_row(
    to_i: Floats,
    to_j: Floats,
    d_ij: float,
    n_i: float,
    n_j: float,
    sizes: Floats,
    count: int,
    limit: float,
) -> int:
    """Write the distances from the union of i and j over ``to_i[:count]``.

    Return how many clusters were within ``limit`` of i or j, or −1 if a result is not finite.
    """
    n_rivals = n_faults = 0
    for k in range(count):
        n_rivals += min(to_i[k], to_j[k]) <= limit
        to_i[k] = _update(to_i[k], to_j[k], d_ij, n_i, n_j, sizes[k])  # noqa: F821
        n_faults += not abs(to_i[k]) < math.inf
    return -1 if n_faults else n_rivals
