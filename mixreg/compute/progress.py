"""A progress bar that appears only when someone is watching and the work turns out to be long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

PATIENCE_SECONDS = 1.0


@contextmanager
def progress_bar(label: str | None, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the number of steps done. No label, no bar."""
    watched = label is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    show_from = time.monotonic() + PATIENCE_SECONDS
    bar = None

    def report(done: int) -> None:
        nonlocal bar
        if bar is None and watched and time.monotonic() >= show_from:
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            bar.add_task(label or "", total=total)
            cleanup.enter_context(bar)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as cleanup:
        yield report
