"""What every benchmark shares. A suite is a module ``bench_*.py`` whose ``rows()`` yields `Row`."""

import ctypes
import gc
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from mixreg_validation.session import RSession

BUDGET_SECONDS = 1.0
MOST_REPEATS = 7
SETTLE_SECONDS = 0.15
"""BLAS's threads spin for a while after the other side's work, and would hold a core."""
MIXREG = [Path(sys.executable).with_name("mixreg")]

Timing = Callable[[], tuple[float, Any]]
"""A call that does some work, and returns its time and result."""

chosen_words: list[str] = []
"""If there are any, only the rows whose names hold one of them are wanted."""


@dataclass(frozen=True)
class Row:
    """One piece of work, timed on both sides in one run."""

    work: str
    peer: str
    peer_seconds: float
    seconds: float
    target: float | None
    """The least ratio of the peer's time to ours that we aim for, if there is one."""
    quality: str
    """How the two results compare, as measured."""


class Seconds(float):
    """A time, with the most memory that the work took on top of what was in use."""

    megabytes: float

    def __new__(cls, seconds: float, megabytes: float) -> Self:
        self = super().__new__(cls, seconds)
        self.megabytes = megabytes
        return self


def wanted(work: str) -> bool:
    """Whether this run includes the row of that name. Ask before timing it."""
    return not chosen_words or any(word.lower() in work.lower() for word in chosen_words)


def beside(
    work: str,
    ours: Callable[[], Any],
    peers: Mapping[str, Timing],
    quality: Callable[[Any, Any], str],
    target: float | None = 2,
) -> Iterator[Row]:
    """If it is wanted, a row for the fastest of ``peers``. ``quality`` gets our result and its."""
    if wanted(work):
        seconds, result = best_time(ours)
        peer, peer_seconds, theirs = fastest(peers)
        yield Row(work, peer, peer_seconds, seconds, target, quality(result, theirs))


def within(work: str, budget: float, seconds: float, quality: str) -> Row:
    """For plumbing, which has a budget in seconds and no peer."""
    return Row(work, "the budget", budget, seconds, 1, quality)


def fastest(peers: Mapping[str, Timing]) -> tuple[str, float, Any]:
    """The name, time and result of the quickest."""
    return min(((name, *timing()) for name, timing in peers.items()), key=lambda each: each[1])


def in_python(work: Callable[[], Any], warm_up: bool = False) -> Timing:
    """A peer for `beside`. One that compiles on first use needs ``warm_up``."""
    return partial(best_time, work, warm_up)


def in_r(r: RSession, code: str, **arguments: Any) -> Timing:
    """A peer for `beside`."""
    return partial(best_time_in_r, r, code, **arguments)


def best_time(
    work: Callable[[], Any], warm_up: bool = True, budget: float = BUDGET_SECONDS
) -> tuple[float, Any]:
    """The shortest of as many runs as fit the budget, and the result."""
    times: list[float] = []

    def timed() -> Any:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        return result

    time.sleep(SETTLE_SECONDS)
    if warm_up:
        work()
    before = _reset_peak()
    result = timed()
    megabytes = _peak_megabytes("self") - before
    while sum(times) < budget and len(times) < MOST_REPEATS:
        result = timed()
    return Seconds(min(times), megabytes), result


def best_process_time(words: Sequence[Any], folder: Any = None) -> tuple[float, str]:
    """`best_time` of a whole process that runs in ``folder``, and what it printed.

    The memory is all of the process's. Its kernels must have been compiled.
    """
    peaks = [0.0]

    def run() -> str:
        with tempfile.TemporaryFile("w+") as printed, tempfile.TemporaryFile("w+") as errors:
            child = subprocess.Popen([*map(str, words)], cwd=folder, stdout=printed, stderr=errors)
            while child.returncode is None:
                peaks.append(_peak_megabytes(child.pid))
                with suppress(subprocess.TimeoutExpired):
                    child.wait(0.005)
            printed.seek(0), errors.seek(0)
            if child.returncode:
                raise RuntimeError(f"{words} failed: {errors.read()}")
            return printed.read()

    seconds, printed = best_time(run, warm_up=False, budget=2 * BUDGET_SECONDS)
    return Seconds(seconds, max(peaks)), printed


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


def _reset_peak() -> float:
    """Hand freed memory back, which the work would otherwise reuse unseen, and measure anew."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux":
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
    return _peak_megabytes("self")


def _peak_megabytes(process: int | str) -> float:
    """Linux's high-water mark of resident memory; NaN elsewhere, or once the process is gone."""
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text()):
            return int(found[1]) * 1024 / 1e6
    return float("nan")
