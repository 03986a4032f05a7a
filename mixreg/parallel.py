"""Python threads over kernels that release the GIL.

Unlike Numba's own threading layers, these survive ``fork`` and concurrent callers. Split work
into fixed pieces and combine them in order, and results do not depend on the number of threads.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from mixreg.errors import InputError
from mixreg.progress import progress_bar

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()
_blas_lock = threading.Lock()
_blas_limits: list[Any] = []


def thread_count(n_jobs: int | None) -> int:
    """The threads to use: ``None`` and -1 mean every core that this process may use."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    if hasattr(_worker, "cancelled"):
        return 1  # Already on one of our threads: the cores are taken.
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    return max(1, _cores() + 1 + (n_jobs or -1))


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
            return _map_on_pool(function, items, n_threads, report)
        results = []
        for item in items:
            stop_if_cancelled()
            try:
                results.append(function(item))
            except SystemError as error:
                # This is how Ctrl-C comes out of a kernel that is returning an array.
                raise _interrupt_behind(error) or error from None
            report(len(results))
        return results


def stop_if_cancelled() -> None:
    """Call between steps of a long task, so that Ctrl-C or another task's error ends it soon."""
    if hasattr(_worker, "cancelled") and _worker.cancelled.is_set():
        raise CancelledError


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


def _interrupt_behind(error: BaseException | None) -> KeyboardInterrupt | None:
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__
    return error


def _map_on_pool(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    n_threads: int,
    report: Callable[[int], None],
) -> list[Result]:
    cancelled = threading.Event()
    pool = ThreadPoolExecutor(n_threads, "mixreg", setattr, (_worker, "cancelled", cancelled))
    try:
        futures = [pool.submit(function, item) for item in items]
        pending = set(futures)
        while pending:
            finished, pending = wait(pending, timeout=0.1, return_when=FIRST_EXCEPTION)
            for future in finished:
                future.result()
            report(len(items) - len(pending))
        return [future.result() for future in futures]
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


@cache
def _cores() -> int:
    # joblib tells each worker process its share of the cores through this variable.
    share = os.environ.get("OMP_NUM_THREADS", "")
    cores = int(joblib.cpu_count())
    return min(cores, int(share)) if share.isdigit() and int(share) > 0 else cores
