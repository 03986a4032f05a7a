"""Saving, loading and ``mixreg predict`` and a plugin's linkage, beside their fastest peers."""

import importlib
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from sklearn import cluster, mixture

import mixreg
from benchmarks.bench_report import COMMAND
from benchmarks.harness import Row, best_time, best_time_in_r
from mixreg_validation.session import RSession

FLEXIBLE = Path(__file__).parents[1] / "examples/plugins/flexible/src"
PEER_SCRIPT = """
import pickle, sys, pandas as pd
model = pickle.load(open(sys.argv[1], "rb"))
shares = model.predict_proba(pd.read_csv(sys.argv[2]))
table = pd.DataFrame(shares).add_prefix("probability_")
table.assign(cluster=shares.argmax(1) + 1, uncertainty=1 - shares.max(1)).to_csv(sys.argv[3])
"""


def rows() -> Iterator[Row]:
    yield flexible_linkage(1_000)
    with tempfile.TemporaryDirectory() as folder:
        for n in (1_000, 3_000_000):
            yield from saving_and_loading(Path(folder), n)
        for n in (1_000, 500_000):
            yield predicting(Path(folder), n)


def groups(n: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    values = random.normal(size=(n, 6)) + 4 * random.normal(size=(4, 6))[random.integers(4, size=n)]
    return pd.DataFrame(values.round(4)).add_prefix("x")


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


def saving_and_loading(folder: Path, n: int) -> Iterator[Row]:
    """pickle is the fastest peer. It checks nothing, and its files can run code."""
    table, ours, theirs = groups(n), folder / "model.mixreg", folder / "model.pickle"
    fit, peer = mixreg.KMeans(4, n_init=1).fit(table), cluster.KMeans(4).fit(table)
    peer_seconds, _ = best_time(lambda: theirs.write_bytes(pickle.dumps(peer, 5)))
    seconds, _ = best_time(lambda: fit.save(ours))
    sizes = f"{ours.stat().st_size:,} bytes against {theirs.stat().st_size:,}"
    name = "pickle of scikit-learn's KMeans"
    yield Row(f"save k-means of {n:,} rows", name, peer_seconds, seconds, 2, sizes)
    peer_seconds, _ = best_time(lambda: pickle.loads(theirs.read_bytes()))
    seconds, loaded = best_time(lambda: mixreg.load(ours))
    same = f"{np.mean(loaded.labels_ == fit.labels_):.0%} of labels as saved"
    yield Row(f"load k-means of {n:,} rows", name, peer_seconds, seconds, 2, same)


def predicting(folder: Path, n: int) -> Row:
    """Whole processes, from a CSV file to a CSV file of clusters and probabilities."""
    table, data = groups(n), folder / "data.csv"
    pyarrow.csv.write_csv(pa.Table.from_pandas(table), data)
    mixreg.Mclust(4, "VVV").fit(table[:1000]).save(folder / "model.mixreg")
    peer = mixture.GaussianMixture(4, random_state=0).fit(table[:1000])
    (folder / "model.pickle").write_bytes(pickle.dumps(peer))
    ours = [*COMMAND, "predict", "model.mixreg", str(data), "--out", "ours.csv", "--overwrite"]
    theirs = [sys.executable, "-c", PEER_SCRIPT, "model.pickle", str(data), "theirs.csv"]
    peer_seconds, seconds = (
        best_time(lambda w=words: subprocess.run(w, cwd=folder, check=True, capture_output=True))[0]
        for words in (theirs, ours)
    )
    found = [pd.read_csv(folder / name)["cluster"] for name in ("ours.csv", "theirs.csv")]
    quality = f"adjusted Rand index {mixreg.adjusted_rand(*found):.4f}"
    work = f"mixreg predict, mixture, {n:,} rows"
    return Row(work, "pandas and scikit-learn", peer_seconds, seconds, 2, quality)
