"""Keeps matrix products on one thread.

Ours are tall and thin. BLAS's threads gain little on them, wait on each other for long when the
cores are busy, and make the last bits depend on the number of cores.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A ``with`` block, or a decorator."""
    with _controller().limit(limits=1, user_api="blas"):
        yield


@cache
def _controller() -> Any:
    return ThreadpoolController()
