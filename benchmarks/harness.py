"""What every benchmark shares. A suite is a module ``bench_*.py`` whose ``rows()`` yields `Row`."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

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


def best_time(work: Callable[[], Any], warm_up: bool = True) -> tuple[float, Any]:
    """The shortest of as many runs as fit the budget, and the result."""
    if warm_up:
        work()
    times: list[float] = []
    while sum(times) < BUDGET_SECONDS and len(times) < MOST_REPEATS:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def best_time_in_r(r: RSession, code: str, **arguments: Any) -> tuple[float, Any]:
    """`best_time` by R's own clock, so that passing the data is not counted."""
    timed = r.run(
        f"""times <- c()
        while (sum(times) < {BUDGET_SECONDS} && length(times) < {MOST_REPEATS}) {{
            start <- Sys.time()
            result <- local({{ {code} }})
            times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
        }}
        list(seconds = min(times), result = result)""",
        **arguments,
    )
    return float(timed["seconds"][0]), timed["result"]
