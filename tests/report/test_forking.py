import os
import signal
import sys
import time

import pytest

from mixreg.report.forking import shared_with_a_fork

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def test_the_fork_does_the_last_tasks(tmp_path):
    def task(number):
        (tmp_path / str(number)).touch()
        return [number, os.getpid()]

    with shared_with_a_fork(task, 3) as done:
        while not (tmp_path / "1").exists():
            time.sleep(0.01)
        first, last = done(0), done(2)
    assert first == [0, os.getpid()]
    assert last[0] == 2
    with pytest.raises(ProcessLookupError):
        os.kill(last[1], 0)


@pytest.mark.parametrize("fault", [lambda: time.sleep(3600), lambda: 1 / 0, lambda: os._exit(1)])
def test_a_fork_that_hangs_or_dies_costs_nothing(fault):
    parent = os.getpid()
    with shared_with_a_fork(lambda n: n * n if os.getpid() == parent else fault(), 4) as done:
        assert [done(number) for number in range(4)] == [0, 1, 4, 9]


def test_the_page_is_the_same_with_and_without_a_fork(cli, tmp_path):
    pages = []
    for n_jobs in (1, 2):
        out = tmp_path / str(n_jobs)
        assert cli("fit", "kmeans", "faithful", "-k", 2, "--n-jobs", n_jobs, "--out", out)[0] == 0
        page = (out / "report.html").read_text("utf-8")
        pages.append(page[page.index("<svg") : page.rindex("</svg>")])
    assert pages[0] == pages[1]


def test_a_launcher_that_ignores_children_gets_its_files(cli, tmp_path):
    usual = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert cli("fit", "kmeans", "faithful", "-k", 2, "--out", tmp_path)[0] == 0
    finally:
        signal.signal(signal.SIGCHLD, usual)
    assert "<svg" in (tmp_path / "report.html").read_text("utf-8")
