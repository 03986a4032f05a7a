"""A progress bar that appears only when someone is watching and the work turns out to be long."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

PATIENCE_SECONDS = 1.0


@contextmanager
def progress_bar(label: str | None, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the number of steps done. No label, no bar."""
    if label is None or not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield lambda done: None
        return
    from tqdm import tqdm  # Plain text, which a notebook shows without widgets.

    layout = "{l_bar}{bar}| {remaining} left"
    with tqdm(
        desc=label, total=total, delay=PATIENCE_SECONDS, leave=False, bar_format=layout
    ) as bar:
        yield lambda done: bar.update(done - bar.n)
