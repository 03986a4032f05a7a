"""Saving and loading against their budget; ``mixreg predict`` and a plugin's linkage."""

import importlib
import pickle
import sys
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import mixture

import mixreg
from benchmarks.harness import (
    MIXREG,
    Row,
    best_process_time,
    best_time,
    best_time_in_r,
    wanted,
    within,
)
from benchmarks.samples import agreement, ellipsoids
from benchmarks.tables import write_csv
from mixreg_validation.session import RSession

FLEXIBLE = Path(__file__).parents[1] / "examples/plugins/flexible/src"
PEER_SCRIPT = """
import pickle, sys, pandas as pd
model = pickle.load(open(sys.argv[1], "rb"))
shares = model.predict_proba(pd.read_csv(sys.argv[2]))
table = pd.DataFrame(shares).add_prefix("probability_")
table.assign(cluster=shares.argmax(1) + 1, uncertainty=1 - shares.max(1)).to_csv(sys.argv[3])
"""
BUDGET_SECONDS = 0.2
MODELS = {
    "k-means": (mixreg.KMeans(4, n_init=1), (1_000, 1_000_000)),
    "Mclust": (mixreg.Mclust(4, "VVV"), (1_000, 100_000)),
    "Mixture": (mixreg.Mixture(4, families="normal"), (1_000, 100_000)),
    "a tree": (mixreg.HClust(4), (1_000, 8_000)),
    "LDA": (mixreg.LDA(), (1_000, 500_000)),
    "KNN": (mixreg.KNN(), (500_000,)),
}


def rows() -> Iterator[Row]:
    if wanted("a plugin's linkage, 1,000 rows"):
        yield flexible_linkage(1_000)
    with tempfile.TemporaryDirectory() as folder:
        for family, (estimator, sizes) in MODELS.items():
            for n in sizes:
                if any(wanted(f"{verb} {family} of {n:,} rows") for verb in ("save", "load")):
                    fit = estimator.fit(groups(n), ellipsoids(n, 6, 4)[1])
                    path = Path(folder, "model.mixreg")
                    yield from saving_and_loading(path, f"{family} of {n:,} rows", fit)
        for n in (1_000, 500_000):
            if wanted(work := f"`mixreg predict`, mixture, {n:,} rows"):
                yield predicting(work, Path(folder), n)


def groups(n: int) -> pd.DataFrame:
    return pd.DataFrame(ellipsoids(n, 6, 4)[0].round(4)).add_prefix("x")


def flexible_linkage(n: int) -> Row:
    """A plugin's plain Python function. SciPy and fastcluster lack this linkage."""
    table = groups(n)
    sys.path.append(str(FLEXIBLE))
    with mixreg.registry.registered(importlib.import_module("mixreg_flexible.plugin")):
        seconds, fit = best_time(lambda: mixreg.HClust(linkage="flexible").fit(table))
    with RSession(["cluster"]) as r:
        code = 'sort(agnes(x, method = "flexible", par.method = 0.625)$height)'
        peer_seconds, heights = best_time_in_r(r, code, x=table)
    quality = f"heights differ by {np.abs(fit.height_ / heights - 1).max():.0e}"
    return Row(f"a plugin's linkage, {n:,} rows", "R's agnes", peer_seconds, seconds, 10, quality)


def saving_and_loading(path: Path, what: str, fit: Any) -> Iterator[Row]:
    with redirect_stderr(StringIO()):  # KNN says that its file holds the rows.
        saving, _ = best_time(lambda: fit.save(path))
    yield within(f"save {what}", BUDGET_SECONDS, saving, f"{path.stat().st_size:,} bytes")
    loading, loaded = best_time(lambda: mixreg.load(path))
    same = f"the same summary: {str(loaded.summary()) == str(fit.summary())}"
    yield within(f"load {what}", BUDGET_SECONDS, loading, same)


def predicting(work: str, folder: Path, n: int) -> Row:
    """Whole processes, from a CSV file to a CSV file of clusters and probabilities."""
    write_csv(table := groups(n), folder / "data.csv")
    fit = mixreg.Mclust(4, "VVV").fit(table[:1000])
    fit.save(folder / "model.mixreg")
    peer = mixture.GaussianMixture(4, random_state=0).fit(table[:1000])
    peer.weights_, peer.means_ = fit.weights_, fit.means_
    peer.precisions_cholesky_ = np.linalg.cholesky(np.linalg.inv(fit.covariances_))
    (folder / "model.pickle").write_bytes(pickle.dumps(peer))
    ours = [*MIXREG, "predict", "model.mixreg", "data.csv", "--out", "ours.csv", "--overwrite"]
    theirs = [sys.executable, "-c", PEER_SCRIPT, "model.pickle", "data.csv", "theirs.csv"]
    seconds, peer_seconds = (best_process_time(words, folder)[0] for words in (ours, theirs))
    found = [pd.read_csv(folder / name)["cluster"] for name in ("ours.csv", "theirs.csv")]
    return Row(work, "pandas and scikit-learn", peer_seconds, seconds, None, agreement(*found))
