"""What every benchmark shares. A suite is a module ``bench_*.py`` whose ``rows()`` yields `Row`."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import psutil

from mixreg_validation.session import RSession

BUDGET_SECONDS = 2.0
MOST_REPEATS = 7


@dataclass(frozen=True)
class Row:
    """One piece of work, timed on both sides in one run."""

    work: str
    peer: str
    peer_seconds: float
    seconds: float
    target: float
    """The least ratio of the peer's time to ours that we aim for."""
    quality: str
    """How the two results compare, as measured."""


class Seconds(float):
    """A time, with the most memory that the work took on top of what was in use."""

    megabytes: float

    def __new__(cls, seconds: float, megabytes: float) -> Self:
        self = super().__new__(cls, seconds)
        self.megabytes = megabytes
        return self


def best_time(work: Callable[[], Any], warm_up: bool = True) -> tuple[float, Any]:
    """The shortest of as many runs as fit the budget, and the result."""
    times: list[float] = []

    def timed() -> Any:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        return result

    megabytes, result = _peak_memory(timed)
    if warm_up:
        times.clear()
    while sum(times) < BUDGET_SECONDS and len(times) < MOST_REPEATS:
        result = timed()
    return Seconds(min(times), megabytes), result


def _peak_memory(work: Callable[[], Any]) -> tuple[float, Any]:
    """The rise in resident memory of this process and its children, sampled while it works."""
    process = psutil.Process()

    def resident() -> int:
        total = 0
        for each in (process, *process.children()):
            with suppress(psutil.Error):
                total += each.memory_info().rss
        return total

    samples, done = [resident()], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            samples.append(resident())

    threading.Thread(target=watch, daemon=True).start()
    try:
        result = work()
    finally:
        done.set()
    return (max(*samples, resident()) - samples[0]) / 1e6, result


def best_time_in_r(r: RSession, code: str, **arguments: Any) -> tuple[float, Any]:
    """`best_time` by R's own clock, so that passing the data is not counted."""
    timed = r.run(
        f"""times <- c()
        before <- sum(gc(reset = TRUE)[, 2])
        while (sum(times) < {BUDGET_SECONDS} && length(times) < {MOST_REPEATS}) {{
            start <- Sys.time()
            result <- local({{ {code} }})
            times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
        }}
        list(seconds = min(times), megabytes = sum(gc()[, 6]) - before, result = result)""",
        **arguments,
    )
    return Seconds(timed["seconds"][0], timed["megabytes"][0]), timed["result"]
