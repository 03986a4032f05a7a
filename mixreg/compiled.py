"""The one decorator for Numba kernels: cached on disk, free of the GIL, exact in arithmetic."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event

from mixreg.notices import notice

Function = TypeVar("Function", bound=Callable[..., Any])

_LANES_DIGEST = hashlib.sha256(files("mixreg").joinpath("lanes.py").read_bytes()).hexdigest()


def kernel(signature: Any = None, **options: Any) -> Callable[[Function], Function]:
    """Compile a function on its first call, or at once for a given ``signature``.

    A cached kernel keeps its old copy of a callee that is edited in another file, so keep
    kernels that call each other in one file. `mixreg.lanes` is safe to call from anywhere.
    """

    def decorate(function: Function) -> Function:
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        compiled.announces_compiling = True
        # With no writable folder or no source file, each process compiles for itself.
        with suppress(RuntimeError):
            compiled._cache = _KernelCache(function)
        if signature is not None:
            compiled.compile(signature)
            compiled.disable_compile()
        return cast(Function, compiled)

    return decorate


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's cache, which also notices a change to `mixreg.lanes`."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return (*super()._index_key(signature, codegen), _LANES_DIGEST)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once in a process."""

    _said = threading.Lock()

    def on_start(self, compilation: Any) -> None:
        ours = hasattr(compilation.data["dispatcher"], "announces_compiling")
        if ours and self._said.acquire(blocking=False):
            notice("compiling for this machine; this takes some seconds, on first use only")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
