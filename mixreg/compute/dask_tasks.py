"""Independent tasks, on this process's threads or on a cluster that joblib is set to use."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import joblib

from mixreg.compute.parallel import map_threads
from mixreg.compute.progress import progress_bar

Item = TypeVar("Item")
Result = TypeVar("Result")


def on_cluster() -> bool:
    """Whether the caller is inside ``joblib.parallel_config(backend="dask")``."""
    backend = joblib.parallel.get_active_backend()[0]
    return type(backend).__name__ == "DaskDistributedBackend" and not _in_worker()


def map_tasks(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    n_jobs: int | None,
    progress: str | None = None,
    *,
    here: bool = False,
    keep: Callable[[Result], Any] = lambda result: result,
) -> list[Any]:
    """`map_threads` for a function that changes nothing, and so may run in another process.

    ``keep`` gets each result in this process as soon as it is ready, perhaps on several threads
    at once. The list holds what it returns. ``here`` keeps the tasks in this process.
    """
    if here or len(items) < 2 or not on_cluster():
        return map_threads(lambda item: keep(function(item)), items, n_jobs, progress)
    kept: list[Any] = []
    with progress_bar(progress, len(items)) as report:
        spread = joblib.Parallel(n_jobs=-1, return_as="generator")
        # joblib hashes the function, and hangs if it cannot. A partial can always be hashed.
        for result in spread(map(joblib.delayed(partial(function)), items)):
            kept.append(keep(result))
            report(len(kept))
    return kept


def _in_worker() -> bool:
    """A task's own subtasks stay with it, or every worker could end up waiting for another."""
    return bool(joblib.parallel.get_active_backend()[0].nesting_level)
