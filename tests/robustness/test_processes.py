"""Interrupts, forks, threads, caps on memory, and caches that are shared or cannot be written."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

import mixreg
import mixreg_kmeans
from mixreg.parallel import thread_count

KMEANS = """
import mixreg
print(round(mixreg.KMeans(3).fit(mixreg.datasets.load("iris").iloc[:, :4]).inertia_, 4))
"""
IRIS_OPTIMUM = "78.8514\n"


def start(code, **environment):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        [sys.executable, "-P", "-c", code], env=os.environ | environment, **pipes
    )


def noise(n, d):
    return np.random.default_rng(0).random((n, d))


LONG_FITS = {
    "Mclust": lambda n: mixreg.Mclust(tol=1e-12).fit(noise(n, 10)),
    "Mclust, inner loop": lambda n: mixreg.Mclust(2, "EVE", r_compat=True).fit(
        mixreg.datasets.load("wdbc").iloc[:, 2 : 4 if n < 9999 else None]
    ),
    "KMeans": lambda n: mixreg.KMeans(100, n_init=1 + n // 1000).fit(noise(n, 10)),
    "KMeans, one thread": lambda n: mixreg.KMeans(100, n_init=1 + n // 100, n_jobs=1).fit(
        noise(min(n, 3000), 10)
    ),
    "HClust": lambda n: mixreg.HClust(linkage="ward").fit(noise(n, 30)),
    "LatentClass": lambda n: mixreg.LatentClass(6, n_init=1 + n // 100).fit(noise(n, 25) > 0.5),
}


@pytest.mark.parametrize("name", LONG_FITS)
def test_ctrl_c_stops_a_long_fit(name):
    LONG_FITS[name](150 if name == "Mclust" else 1200)  # Compiling is not part of it.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(1.5, os.kill, (os.getpid(), signal.SIGINT))
    began = time.monotonic()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            LONG_FITS[name](200_000)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    # A thread that was just being started when the interrupt came ends a moment later.
    while time.monotonic() - began < 10 and any(
        each.name.startswith("mixreg") for each in threading.enumerate()
    ):
        time.sleep(0.01)
    assert time.monotonic() - began < 1.5 + 2.5  # About a second, on a machine that may be busy.


def test_two_processes_can_compile_into_one_cache(tmp_path):
    racers = [start(KMEANS, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)]
    outputs = [racer.communicate() for racer in racers]
    assert [printed for printed, _ in outputs] == [IRIS_OPTIMUM] * 2
    assert all("compiling" in notices for _, notices in outputs)
    assert start(KMEANS, NUMBA_CACHE_DIR=str(tmp_path)).communicate() == (IRIS_OPTIMUM, "")


def test_it_works_where_nothing_can_be_written(tmp_path):
    """Files stand where the folders would have to be made, which stops root too."""
    for package in (mixreg, mixreg_kmeans):
        source, skip = Path(package.__file__).parent, shutil.ignore_patterns("__pycache__")
        (shutil.copytree(source, tmp_path / source.name, ignore=skip) / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(home))
    code = f"{KMEANS}\nassert mixreg.__file__.startswith({str(tmp_path)!r})"
    process = start(code, PYTHONPATH=str(tmp_path), NUMBA_CACHE_DIR="", **places)
    assert process.communicate()[0] == IRIS_OPTIMUM
    assert process.returncode == 0
    assert not list(tmp_path.rglob("*.nbi"))


def test_a_forked_pool_works_after_a_fit():
    code = """
import multiprocessing, mixreg
iris = mixreg.datasets.load("iris").iloc[:, :4]
def bic(_):
    return round(mixreg.Mclust().fit(iris).bic_, 4)
bic(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map_async(bic, range(3)).get(120))
"""
    assert start(code).communicate()[0] == f"{[-561.7285] * 3}\n"


@pytest.mark.parametrize("name", ["Mclust", "KMeans", "HClust"])
def test_threads_can_fit_at_once(name):
    tables = [noise(1500, 3), noise(1400, 4)] * 2

    def labels(table):
        return getattr(mixreg, name)(3).fit(table).labels_.tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(labels, tables)) == list(map(labels, tables))


def test_a_parallel_grid_search_shares_the_cores(three_groups):
    scoring = {"density": lambda fit, X: fit.score(X), "threads": lambda *_: thread_count(None)}
    grid = {"n_components": [1, 2, 3]}
    search = GridSearchCV(
        mixreg.Mclust(models="EII"), grid, scoring=scoring, refit="density", n_jobs=2
    )
    search.fit(three_groups[0])
    assert search.best_params_ == {"n_components": 3}
    assert search.cv_results_["mean_test_threads"].max() <= max(1, thread_count(None) // 2)


def test_work_past_a_memory_cap_is_refused_before_it_is_tried():
    code = """
import resource, psutil, numpy as np, mixreg
rng = np.random.default_rng(0)
long, wide = rng.random((40_000, 3)), rng.random((1500, 1400))
fits = [(mixreg.HClust(), long), (mixreg.Diana(), long), (mixreg.Mclust(), wide)]
cap = psutil.Process().memory_info().vms + 2 * 10**9
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for estimator, table in fits:
    try:
        estimator.fit(table)
    except mixreg.InputError as error:
        print(error)
"""
    printed, notices = start(code).communicate()
    assert printed.count("GB of memory") == 3, notices
