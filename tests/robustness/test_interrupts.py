"""Ctrl-C stops every kind of long work within about a second."""

import os
import signal
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

import mixreg

SENT_AFTER = 0.5
ALLOWED = 2.5  # About a second, on a machine that may be busy.


def fitting(name, *arguments, **settings):
    return lambda x, y: getattr(mixreg, name)(*arguments, **settings).fit(x, y)


def classifying(name, **settings):
    return lambda x, y: fitting(name, **settings)(x, y).predict(x)


def two_normals(x):
    return mixreg.Mclust(2, "VVV").fit(x)


# The work, and the rows and columns of noise on which it takes long.
LONG_WORK = {
    "GrowthMixture": (fitting("GrowthMixture", 6, n_init=200), 200_000, 6),
    "BayesianMixture": (fitting("BayesianMixture"), 200_000, 10),
    "CLARA": (fitting("CLARA", 30, n_samples=100), 200_000, 10),
    "DBSCAN": (fitting("DBSCAN"), 200_000, 30),
    "DensityMclust": (fitting("DensityMclust"), 200_000, 10),
    "Diana": (fitting("Diana"), 12_000, 10),
    "Genie": (fitting("Genie"), 200_000, 30),
    "HClust": (fitting("HClust", linkage="ward"), 200_000, 30),
    "HDBSCAN": (fitting("HDBSCAN"), 200_000, 30),
    "KMeans": (fitting("KMeans", 100, n_init=200), 200_000, 10),
    "KMeans, one thread": (fitting("KMeans", 100, n_init=2000, n_jobs=1), 3000, 10),
    "KNN": (classifying("KNN"), 200_000, 30),
    "LDA": (classifying("LDA", pca=3), 3500, 3000),
    "LatentClass": (lambda x, y: mixreg.LatentClass(6).fit(x > 0.5), 200_000, 25),
    "LatentProfile": (fitting("LatentProfile", 3, n_init=5), 200_000, 10),
    "LatentTransition": (lambda x, y: mixreg.LatentTransition(3, waves=3).fit(x > 0.5), 50_000, 24),
    "Mahalanobis": (classifying("Mahalanobis"), 6000, 1500),
    "Mclust": (fitting("Mclust", tol=1e-12), 200_000, 10),
    "MclustDA": (fitting("MclustDA"), 200_000, 20),
    "MclustSSC": (lambda x, y: mixreg.MclustSSC().fit(x, np.where(y, y, np.nan)), 200_000, 40),
    "MeanShift": (fitting("MeanShift"), 200_000, 30),
    "Mixture": (fitting("Mixture", 3, n_init=5), 200_000, 10),
    "ModalClust": (fitting("ModalClust"), 200_000, 10),
    "PAM": (fitting("PAM", 50), 8000, 10),
    "QDA": (classifying("QDA"), 6000, 1500),
    "RegressionMixture": (fitting("RegressionMixture", 6, n_init=200), 200_000, 10),
    "SIMCA": (classifying("SIMCA"), 6000, 1500),
    "bootstrap errors": (lambda x, y: two_normals(x).resample(n_replicates=len(x)), 20_000, 8),
    "bootstrap test": (lambda x, y: two_normals(x).bootstrap_test(len(x)), 20_000, 8),
    "branch support": (lambda x, y: mixreg.HClust(variables=True).fit(x).bootstrap(), 2000, 200),
    "compare": (lambda x, y: mixreg.compare(x), 50_000, 10),
    "cross-validation": (lambda x, y: mixreg.cross_validate(mixreg.KNN(), x, y), 200_000, 30),
    "gap statistic": (lambda x, y: mixreg.gap_statistic(mixreg.KMeans(), x), 100_000, 10),
    "stability": (lambda x, y: mixreg.stability(mixreg.HClust().fit(x), x), 4000, 10),
}


def noise(n, d):
    return np.random.default_rng(0).random((n, d)), np.arange(n) % 3


@contextmanager
def interrupted():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(SENT_AFTER, os.kill, (os.getpid(), signal.SIGINT))
    deadline = time.monotonic() + SENT_AFTER + ALLOWED
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    # A thread that was just being started when the interrupt came ends a moment later.
    for thread in threading.enumerate():
        if thread.name.startswith("mixreg") and thread.is_alive():
            thread.join(ALLOWED)
    assert time.monotonic() < deadline


def test_every_method_is_tried():
    methods = mixreg.registry.methods
    assert {each.name for each in methods if methods.provider(each.name) == "mixreg"} <= {
        *LONG_WORK
    }


@pytest.mark.parametrize("name", LONG_WORK)
def test_ctrl_c_stops_long_work(name):
    work, n, d = LONG_WORK[name]
    work(*noise(1200 if name == "HClust" else 120, 6))  # Compiling is not part of it.
    x, y = noise(n, d)
    with interrupted(), pytest.raises(KeyboardInterrupt):  # noqa: PT012
        while True:  # A fast machine may finish once before the interrupt comes.
            work(x, y)


def test_ctrl_c_stops_an_inner_loop_that_crawls():
    table, model = mixreg.datasets.load("wdbc").iloc[:, 2:], mixreg.Mclust(2, "EVE", r_compat=True)
    model.fit(table.iloc[:, :2])
    with interrupted(), pytest.raises(KeyboardInterrupt):
        model.fit(table)


def test_an_interrupted_command_leaves_no_file(cli, tmp_path):
    cli("fit", "kmeans", "iris")
    with interrupted():
        status, printed, _ = cli("fit", "kmeans", "wdbc", "--gap", 10**5, "--out", tmp_path / "out")
    assert (status, printed) == (130, "")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
