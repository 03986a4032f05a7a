"""Compiles a plugin's plain function, so that one cached kernel can call it through a pointer."""

import inspect
import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from numba import float64, int64, void
from numba.core.errors import NumbaError

from mixreg import PluginError, lanes
from mixreg.compiled import kernel

ROW, TABLE, STRIPS = float64[::1], float64[:, ::1], float64[:, :, ::1]
INDICES, INDEX_TABLE = int64[::1], int64[:, ::1]
UPDATE = numba.types.FunctionType(float64(*[float64] * 6))
DISTANCE = numba.types.FunctionType(float64(ROW, ROW))
SWEEP = numba.types.FunctionType(void(ROW, STRIPS, int64, int64, ROW))


@cache
def pointer(function: Callable[..., Any], kind: Any, owner: str) -> Any:
    """``function``, compiled as an `UPDATE`, `DISTANCE` or `SWEEP` of ``owner``."""
    plain = getattr(function, "py_func", function)
    try:
        if _can_be_cached(plain):
            return kernel(kind.signature)(plain)
        return numba.njit(kind.signature, nogil=True, error_model="numpy")(plain)
    except (NumbaError, TypeError) as error:
        raise PluginError(
            f"The {owner} cannot be compiled. It must be a plain function of "
            f"{kind.nargs} arguments that uses only arithmetic, loops, math and NumPy. {error}"
        ) from error


def _can_be_cached(function: Callable[..., Any]) -> bool:
    """Compiling freezes the values of outer variables, which the next process may not share."""
    outer = inspect.getclosurevars(function)
    return (
        function.__name__ != "<lambda>"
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
