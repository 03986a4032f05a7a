"""Compiles a plugin's plain function, so that one cached kernel can call it through a pointer.

These are Numba's own function values, not `mixreg.compiled.Pointer`: an error that a plugin's
function raises must stop the fit, and through a `Pointer` it would give a wrong tree.
"""

import inspect
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba import NumbaError, float64, int64, void

from mixreg import Linkage, PluginError, lanes
from mixreg.arrays import Floats
from mixreg.compiled import kernel

ROW, TABLE, STRIPS = float64[::1], float64[:, ::1], float64[:, :, ::1]
INDICES, INDEX_TABLE = int64[::1], int64[:, ::1]
UPDATES = numba.types.FunctionType(int64(ROW, ROW, *[float64] * 3, ROW, int64, float64))
DISTANCE = numba.types.FunctionType(float64(ROW, ROW))
SWEEP = numba.types.FunctionType(void(ROW, STRIPS, int64, int64, ROW))


@cache
def pointer(function: Callable[..., Any], kind: Any, owner: str) -> Any:
    """``function``, compiled as a `DISTANCE` or `SWEEP` of ``owner``."""
    plain = getattr(function, "py_func", function)
    with _blamed_on(owner, kind.nargs):
        return (kernel if _can_be_cached(plain) else _uncached)(kind.signature)(plain)


def row_update(linkage: Linkage) -> Any:
    """`_update_row` with the linkage's formula inside its loop, where it can be vectorised."""
    return _row_update(getattr(linkage.update, "py_func", linkage.update), linkage.name)


@cache
def _row_update(plain: Any, name: str) -> Any:
    with _blamed_on(f"linkage {name!r}", 6):
        copy = FunctionType(_update_row.__code__, globals() | {"_update": _uncached()(plain)})
        copy.__qualname__ += f".{plain.__module__}.{plain.__name__}"
        return (kernel if _can_be_cached(plain) else _uncached)(UPDATES.signature)(copy)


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


def _uncached(*signature: Any) -> Any:
    return numba.njit(*signature, nogil=True, error_model="numpy")


@contextmanager
def _blamed_on(owner: str, n_arguments: int) -> Iterator[None]:
    try:
        yield
    except (NumbaError, TypeError) as error:
        raise PluginError(
            f"The {owner} cannot be compiled. It must be a plain function of "
            f"{n_arguments} arguments that uses only arithmetic, loops, math and NumPy. {error}"
        ) from error


def _can_be_cached(function: Callable[..., Any]) -> bool:
    """Whether the next process can import the function, and will share its outer values."""
    outer = inspect.getclosurevars(function)
    return (
        function.__name__ != "<lambda>"
        and Path(function.__code__.co_filename).is_file()
        and getattr(sys.modules.get(function.__module__), "__dict__", None) is function.__globals__
        and not outer.nonlocals
        and all(
            callable(value) or (inspect.ismodule(value) and value in (math, np, lanes))
            for value in outer.globals.values()
        )
    )


@cache
def driver(function: Callable[..., Any], *arguments: Any) -> Any:
    """A kernel that takes pointers. It needs a signature to be cached, and compiles when asked."""
    return kernel(arguments)(function)
