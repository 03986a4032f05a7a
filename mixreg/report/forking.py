"""A second core for matplotlib, which holds the GIL: a fork draws the plots from the last back.

A fork can hang on a lock that another thread held, so nothing ever waits for it. Whatever it has
not delivered when it is wanted is drawn here.
"""

import json
import os
import signal
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

Task = Callable[[int], Any]


def can_fork() -> bool:
    """Elsewhere a fork is unsafe or unknown. If SIGCHLD is ignored, its number could be reused."""
    return sys.platform == "linux" and signal.getsignal(signal.SIGCHLD) == signal.SIG_DFL


@contextmanager
def shared_with_a_fork(task: Task, count: int) -> Iterator[Task]:
    """A quicker ``task`` for the numbers below ``count``, in order. Its results must suit JSON."""
    with tempfile.TemporaryDirectory() as folder:

        def delivered_or_done_here(number: int) -> Any:
            path = Path(folder, str(number))
            return json.loads(path.read_text()) if path.exists() else task(number)

        parent, child = os.getpid(), None
        with suppress(OSError), warnings.catch_warnings(action="ignore"):  # That threads exist.
            child = os.fork()
        if child == 0:
            try:
                for number in reversed(range(1, count)):
                    if os.getppid() != parent:
                        break
                    (draft := Path(folder, "draft")).write_text(json.dumps(task(number)))
                    draft.rename(Path(folder, str(number)))
            finally:
                os._exit(0)
        try:
            yield delivered_or_done_here
        finally:
            if child:
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
