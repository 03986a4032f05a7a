"""The one decorator for Numba kernels: cached on disk, free of the GIL, exact in arithmetic.

No other module uses Numba's private names. tests/core/test_compiled.py tries each use.
"""

import hashlib
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, cgutils, event, registry
from numba.core.runtime import rtsys
from numba.core.typing import templates
from numba.extending import intrinsic

from mixreg.errors import MixregError
from mixreg.notices import notice

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(
    signature: Any = None, *, allocates: bool = True, **options: Any
) -> Callable[[Function], Function]:
    """Compile a function on its first call, or at once for a given ``signature``.

    It is compiled again when its file changes, or that of a kernel that it calls, or a constant
    that any of them reads. With ``allocates=False`` it makes no array, and counts no references.
    """
    if numba.config.DISABLE_JIT:
        raise MixregError(
            "NUMBA_DISABLE_JIT is set, and mixreg's kernels exist only as compiled code. "
            "Unset it, or set it to 0."
        )
    if not allocates:
        options["_nrt"] = False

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

    return templates.signature(like, address, like), emit


def declare(function: Any, result_type: Callable[[Any], Any]) -> None:
    """Let kernels call ``function``. ``result_type(types of the arguments)`` is None to refuse."""

    class Template(templates.AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, kinds: Any, keywords: Any) -> Any:
            result = result_type(kinds)
            return None if result is None else templates.signature(result, *kinds)

    templates.infer_global(function, numba.types.Function(Template))


def item_address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """In an intrinsic: the address of ``values[0][*values[1:]]``. Indices left out are 0."""
    array = context.make_array(kinds[0])(context, builder, values[0])
    index = [
        context.cast(builder, value, kind, numba.intp)
        for kind, value in zip(kinds[1:], values[1:], strict=True)
    ]
    index += [context.get_constant(numba.intp, 0)] * (kinds[0].ndim - len(index))
    return cgutils.get_item_pointer(context, builder, kinds[0], array, index)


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


class _Probing:
    """Numba tries a folder with `tempfile`, which on Windows retries a forbidden one for hours."""

    def ensure_cache_path(self: Any) -> None:
        probe = Path(self.get_cache_path(), f"{uuid.uuid4().hex[:16]}.tmp")
        probe.parent.mkdir(parents=True, exist_ok=True)
        probe.touch()
        probe.unlink()


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's cache watches a kernel's own file only, and trusts what it finds on disk."""

    class _impl_class(caching.CompileResultCacheImpl):  # type: ignore[misc]
        _locator_classes = tuple(
            type(each.__name__, (_Probing, each), {})
            for each in caching.CompileResultCacheImpl._locator_classes
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # Numba's own imports all that compiling needs: 0.15 s.
        key = self._index_key(signature, context.codegen())
        with suppress(Exception):  # A damaged pickle can raise anything.
            # The index is written first, so after a failed write it points to older code.
            stored_key, code = self._cache_file.load(key)
            if stored_key == key:
                return self._impl.rebuild(context, code)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if self._impl.check_cachable(result):
            key = self._index_key(signature, result.codegen)
            entry = key, self._impl.reduce(result)
            with suppress(OSError):
                self._impl.locator.ensure_cache_path()
                try:
                    self._cache_file.save(key, entry)
                except Exception:
                    self.flush()  # The index may be damaged.
                    self._cache_file.save(key, entry)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        inputs = [_digest(Path(__file__).with_name("lanes.py")), *_inputs(self._py_func, set())]
        digest = hashlib.sha256(repr(inputs).encode()).hexdigest()
        return (*super()._index_key(signature, codegen), digest)


def _inputs(value: Any, seen: set[Any]) -> Iterator[object]:
    """What compiling ``value`` builds in: the files of functions, and the values of constants."""
    value = getattr(value, "__wrapped__", value)
    if isinstance(value, FunctionType) and value not in seen:
        seen.add(value)
        yield _digest(Path(value.__code__.co_filename))
        names = list(_names(value.__code__))
        read = [value.__globals__.get(name) for name in names]
        read += [cell.cell_contents for cell in value.__closure__ or ()]
        modules = [each for each in read if isinstance(each, ModuleType) and each is not np]
        read += [vars(module).get(name) for module in modules for name in names]
        yield from _inputs((*read, value.__defaults__), seen)
    elif isinstance(value, tuple):
        for each in value:
            yield from _inputs(each, seen)
    elif isinstance(value, np.ndarray | np.generic):
        yield value.dtype, value.tolist()
    elif isinstance(value, int | float | complex | str | numba.types.Type):
        yield value
    elif isinstance(value, type):
        yield getattr(value, "_fields", value.__name__)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


@cache
def _digest(source: Path) -> str:
    return hashlib.sha256(source.read_bytes()).hexdigest() if source.is_file() else ""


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
