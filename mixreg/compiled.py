"""The one decorator for Numba kernels: cached on disk, free of the GIL, exact in arithmetic."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, dispatcher, event, registry
from numba.core.runtime import rtsys
from numba.extending import intrinsic

from mixreg.notices import notice

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(signature: Any = None, **options: Any) -> Callable[[Function], Function]:
    """Compile a function on its first call, or at once for a given ``signature``.

    A kernel may call `mixreg.lanes`, and kernels that its module imports by name
    (``from module import name``): it is compiled again when their files change.
    """

    def decorate(function: Function) -> Function:
        function = _named_apart(function) if "<" in function.__qualname__ else function
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        compiled.__class__ = _Kernel
        # With no writable folder or no source file, each process compiles for itself.
        with suppress(RuntimeError):
            compiled._cache = _KernelCache(function)
        if signature is not None:
            compiled.compile(signature)
            compiled.disable_compile()
        return cast(Function, compiled)

    return decorate


def _named_apart(function: Function) -> Function:
    """A copy of a closure or lambda, under a name of its own.

    Numba tells machine code of one name apart by a counter that restarts in every process, so two
    such kernels from the cache could share a symbol, and one would run in place of the other.
    """
    code, cells = function.__code__, [cell.cell_contents for cell in function.__closure__ or ()]
    plain = [getattr(each, "__qualname__", each) for each in cells]
    plain = [each for each in (*plain, *code.co_consts) if isinstance(each, int | float | str)]
    digest = hashlib.sha256(repr((code.co_firstlineno, code.co_code, plain)).encode()).hexdigest()
    copy = FunctionType(
        code, function.__globals__, None, function.__defaults__, function.__closure__
    )
    copy.__qualname__ = f"{function.__qualname__}_{digest[:12]}"
    return cast(Function, copy)


def pointer_type(signature: Any) -> Any:
    """The type of a `Pointer`, for the signature of a kernel that takes one."""
    return numba.types.ExternalFunctionPointer(signature, int)


class Pointer:
    """A kernel, as an argument for another kernel.

    Passing the kernel itself works too, but costs 0.1 ms a call. Through a pointer, the kernel
    cannot raise: it must report trouble in its result.
    """

    def __init__(self, compiled: Any, signature: Any) -> None:
        self._kernel, self._numba_type_ = compiled, pointer_type(signature)
        result = compiled.get_compile_result(signature)
        self._address = result.library.get_pointer_to_function(
            result.fndesc.llvm_cfunc_wrapper_name
        )

    def __call__(self, *arguments: Any) -> Any:
        return self._kernel(*arguments)

    def __int__(self) -> int:
        return int(self._address)


@intrinsic  # type: ignore[untyped-decorator]
def pointer_at(context: Any, address: Any, like: Any) -> Any:
    """In a kernel: the pointer whose `int` is ``address``, with the signature of ``like``."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], values[1].type)

    return numba.core.typing.signature(like, address, like), emit


class _Kernel(registry.CPUDispatcher):  # type: ignore[misc]
    """Ctrl-C comes out of a kernel that is returning an array as the cause of a SystemError."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        try:
            return super().__call__(*arguments, **keywords)
        except SystemError as error:
            cause: BaseException | None = error
            while cause is not None and not isinstance(cause, KeyboardInterrupt):
                cause = cause.__cause__
            raise cause or error from None


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's cache watches a kernel's own file only. This one watches its callees' too."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports all that compiling needs, which takes a seventh of a second."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        sources = {str(Path(__file__).with_name("lanes.py"))}
        _add_sources(self._py_func, sources)
        return (*super()._index_key(signature, codegen), *sorted(map(_digest, sources)))


def _add_sources(function: Any, sources: set[str]) -> None:
    source = function.__code__.co_filename
    if source not in sources and Path(source).is_file():
        sources.add(source)
        for value in list(function.__globals__.values()):
            if isinstance(value, dispatcher.Dispatcher):
                _add_sources(value.py_func, sources)


@cache
def _digest(source: str) -> str:
    return hashlib.sha256(Path(source).read_bytes()).hexdigest()


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once in a process."""

    _said = threading.Lock()

    def on_start(self, compilation: Any) -> None:
        ours = isinstance(compilation.data["dispatcher"], _Kernel)
        if ours and self._said.acquire(blocking=False):
            notice("compiling for this machine; this takes some seconds, on first use only")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
