import io
import threading
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from mixreg.compute import progress
from mixreg.compute.parallel import (
    interruptible,
    map_threads,
    one_blas_thread,
    stop_if_cancelled,
    thread_count,
)


def test_results_keep_their_order_and_nested_calls_take_no_more_threads():
    assert map_threads(lambda i: (i, thread_count(4)), range(9), 3) == [(i, 1) for i in range(9)]


def test_an_error_stops_the_other_tasks():
    def task(number):
        while number:
            stop_if_cancelled()
            time.sleep(0.001)
        raise KeyError("first")

    with pytest.raises(KeyError, match="first"):
        map_threads(task, range(5), 2)


def test_a_long_factorisation_is_left_behind_when_the_work_is_cancelled():
    began, release, large = threading.Event(), threading.Event(), np.empty((1000, 1000))

    def task(number):
        if number:
            began.wait()
            raise KeyError("second")
        interruptible(lambda matrix: (began.set(), release.wait()))(large)

    with pytest.raises(KeyError, match="second"):
        map_threads(task, range(2), 2)
    release.set()
    assert interruptible(np.shape)(large) == (1000, 1000)
    with pytest.raises(ValueError, match="reshape"):
        interruptible(np.reshape)(large, 3)


def test_overlapping_blas_limits_restore_the_original():
    def threads():
        return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]

    before, first, second = threads(), one_blas_thread(), one_blas_thread()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert set(threads()) == {1}
    second.__exit__(None, None, None)
    assert threads() == before


@pytest.mark.parametrize("terminal", [True, False])
def test_the_bar_shows_on_a_terminal_only(terminal, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", 0)
    map_threads(abs, range(3), 1, "Fitting mixtures")
    assert ("Fitting mixtures" in stream.getvalue()) == terminal
