"""Python threads over kernels that release the GIL.

Unlike Numba's own threading layers, these survive ``fork`` and concurrent callers. Split work
into fixed pieces and combine them in order, and results do not depend on the number of threads.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache, wraps
from typing import Any, TypeVar, cast

import joblib
from threadpoolctl import ThreadpoolController

from mixreg.compute.progress import progress_bar
from mixreg.errors import InputError
from mixreg.settings import is_whole

Item = TypeVar("Item")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

_LONG_FACTORISATION = 3e8  # n d min(n, d): some tenths of a second.

_worker = threading.local()
_blas_lock = threading.Lock()
_blas_limits: list[Any] = []


def thread_count(n_jobs: int | None) -> int:
    """The threads to use: ``None`` and -1 mean every core that this process may use."""
    if n_jobs is not None and (not is_whole(n_jobs) or n_jobs == 0):
        raise InputError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    if hasattr(_worker, "cancelled"):
        return 1  # Already on one of our threads: the cores are taken.
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    return max(1, _cores() + 1 + int(n_jobs or -1))


def map_threads(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    n_jobs: int | None,
    progress: str | None = None,
) -> list[Result]:
    """``[function(item) for item in items]``, started in that order, with a bar if it is slow."""
    n_threads = min(thread_count(n_jobs), len(items))
    with progress_bar(progress, len(items)) as report:
        if n_threads > 1:
            return _map_together(function, items, n_threads, report)
        results = []
        for item in items:
            stop_if_cancelled()
            results.append(function(item))
            report(len(results))
        return results


def stop_if_cancelled() -> None:
    """Call between steps of a long task, so that Ctrl-C or another task's error ends it soon."""
    if hasattr(_worker, "cancelled") and _worker.cancelled.is_set():
        raise CancelledError


def awaited(outcome: Future[Result]) -> Result:
    """Its result, unless Ctrl-C or another task's error comes first."""
    while not wait([outcome], timeout=0.1).done:
        stop_if_cancelled()
    return outcome.result()


def interruptible(function: Function) -> Function:
    """Let Ctrl-C through while ``function`` factorises its first argument, a matrix.

    LAPACK cannot be stopped, so a long call runs on a thread that is left to finish by itself.
    """

    @wraps(function)
    def call(matrix: Any, *arguments: Any, **keywords: Any) -> Any:
        if matrix.size * min(matrix.shape[-2:]) < _LONG_FACTORISATION:
            return function(matrix, *arguments, **keywords)
        outcome: Future[Any] = Future()

        def work() -> None:
            try:
                with one_blas_thread():  # Python's exit would hang on BLAS's own busy threads.
                    result = function(matrix, *arguments, **keywords)
                outcome.set_result(result)
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=copy_context().run, args=[work], daemon=True).start()
        return awaited(outcome)

    return cast(Function, call)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. On small matrices its other threads only spin, on our cores.

    The limit is the whole process's, so it lasts until the last overlapping caller leaves.
    """
    with _blas_lock:
        _blas_limits.append(_blas_limits[0] if _blas_limits else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            limit = _blas_limits.pop()
            if not _blas_limits:
                limit.restore_original_limits()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def _map_together(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    n_threads: int,
    report: Callable[[int], None],
) -> list[Result]:
    """The caller works too, and each thread takes the next item when it is free.

    An executor's futures and wake-ups would cost as much as a small table's tasks.
    """
    results: dict[int, Result] = {}
    errors: list[BaseException] = []
    places, cancelled, reporting = iter(range(len(items))), threading.Event(), threading.Lock()

    def work() -> None:
        _worker.cancelled = cancelled
        try:
            for place in places:
                stop_if_cancelled()
                results[place] = function(items[place])
                with reporting:
                    report(len(results))
        except BaseException as error:
            errors.append(error)
            cancelled.set()
        finally:
            del _worker.cancelled

    others = [threading.Thread(target=work, name="mixreg") for _ in range(n_threads - 1)]
    try:
        for thread in others:
            thread.start()
        work()
        for thread in others:
            thread.join()
    finally:
        cancelled.set()
        for thread in filter(threading.Thread.is_alive, others):
            thread.join()
    if errors:
        raise next((each for each in errors if isinstance(each, KeyboardInterrupt)), errors[0])
    return [results[place] for place in range(len(items))]


@cache
def _cores() -> int:
    # joblib tells each worker process its share of the cores through this variable.
    share = os.environ.get("OMP_NUM_THREADS", "")
    cores = int(joblib.cpu_count())
    return min(cores, int(share)) if share.isdigit() and int(share) > 0 else cores
