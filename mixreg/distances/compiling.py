"""Compiles a plugin's plain function, so that one cached kernel can call it through a pointer.

These are Numba's own function values, not `compiled.Pointer`: an error that a plugin's
function raises must stop the fit, and through a `Pointer` it would give a wrong tree.
"""

import inspect
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba import NumbaError, float64, int64, void

from mixreg import PluginError
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel

ROW, TABLE, STRIPS = float64[::1], float64[:, ::1], float64[:, :, ::1]
INDICES, INDEX_TABLE = int64[::1], int64[:, ::1]
DISTANCE = numba.types.FunctionType(float64(ROW, ROW))
SWEEP = numba.types.FunctionType(void(ROW, STRIPS, int64, int64, ROW))


@cache
def pointer(function: Callable[..., Any], kind: Any, owner: str) -> Any:
    """``function``, compiled as a `DISTANCE` or `SWEEP` of ``owner``."""
    plain = getattr(function, "py_func", function)
    with blamed_on(owner, kind.nargs):
        return compiled(plain, kind.signature, plain)


def compiled(function: Callable[..., Any], signature: Any, like: Callable[..., Any]) -> Any:
    """``function`` as a kernel, cached on disk if the plugin's function ``like`` can be."""
    return (kernel if _can_be_cached(like) else uncached)(signature)(function)


def uncached(*signature: Any) -> Any:
    """`mixreg.compute.compiled.kernel`, without the cache."""
    return numba.njit(*signature, nogil=True, error_model="numpy")


@contextmanager
def blamed_on(owner: str, n_arguments: int) -> Iterator[None]:
    """Turns a failure to compile into a `PluginError` that names ``owner``."""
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
