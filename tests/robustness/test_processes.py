"""Forks, threads, and caches that are shared or cannot be written."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from sklearn.model_selection import GridSearchCV

import mixreg
import mixreg_kmeans
from mixreg.compute.parallel import thread_count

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
        shutil.copytree(source, tmp_path / source.name, ignore=skip)
    for module in list(tmp_path.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    (home := tmp_path / "home").touch()
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(home))
    code = f"{KMEANS}\nassert mixreg.__file__.startswith({str(tmp_path)!r})"
    process = start(code, PYTHONPATH=str(tmp_path), NUMBA_CACHE_DIR="", **places)
    assert process.communicate()[0] == IRIS_OPTIMUM
    assert process.returncode == 0
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_forked_pool_works_after_a_fit(trial):
    table = trial.table(1200)
    expected = trial.result(table)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert all(map(expected.equals, pool.map_async(trial.result, [table] * 2).get(120)))


def test_threads_can_fit_at_once(trial):
    tables = [trial.table(1200), trial.table(1100)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(trial.result, tables * 2))
    for found, alone in zip(together, list(map(trial.result, tables)) * 2, strict=True):
        assert found.equals(alone)


def test_a_parallel_grid_search_shares_the_cores(three_groups):
    scoring = {"density": lambda fit, X: fit.score(X), "threads": lambda *_: thread_count(None)}
    grid = {"n_components": [1, 2, 3]}
    search = GridSearchCV(
        mixreg.Mclust(models="EII"), grid, scoring=scoring, refit="density", n_jobs=2
    )
    search.fit(three_groups[0])
    assert search.best_params_ == {"n_components": 3}
    assert search.cv_results_["mean_test_threads"].max() <= max(1, thread_count(None) // 2)
