"""``mixreg fit`` on a CSV file, beside the quickest script for the job, as whole processes."""

import json
import sys
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import MIXREG, Row, best_process_time, wanted, within
from benchmarks.samples import answers, ellipsoids
from mixreg_validation.session import RSession

IMPORTS = "import numba, pandas, sklearn.base"
IN_PYTHON = """import numpy as np, pandas as pd
x = pd.read_csv("data.csv", engine="pyarrow")
{}
print(*np.unique(found[found >= 0], return_counts=True)[1])"""
IN_R = """x <- read.csv("data.csv", colClasses = "numeric"); y <- x$group; x$group <- NULL
set.seed(1); suppressMessages(invisible(capture.output({{ {} }})))
cat(if (is.null(y)) table(found) else sum(found != y))"""


class Job(NamedTuple):
    """A command, its tables' sizes, and scripts that leave each row's cluster in ``found``.

    With --labels, ``found`` is each row's class when it is held out.
    """

    words: str
    sizes: list[tuple[int, int]]
    r: str | None = None
    python: str | None = None


JOBS = [
    Job("mclust", [(200, 4), (2_000, 5)], "library(mclust); found <- Mclust(x)$classification"),
    Job(
        "densitymclust",
        [(20_000, 1)],
        "library(mclust); found <- densityMclust(x, plot = FALSE)$classification",
    ),
    Job(
        "kmeans -k 3",
        [(200, 4), (1_000_000, 8)],
        "found <- kmeans(x, 3, nstart = 10)$cluster",
        "from sklearn.cluster import KMeans\nfound = KMeans(3, n_init=10).fit_predict(x)",
    ),
    Job(
        "hclust -k 3 --linkage ward",
        [(200, 4), (20_000, 8)],
        'found <- cutree(hclust(dist(x), "ward.D2"), 3)',
        "import fastcluster, scipy.cluster.hierarchy as trees\n"
        'found = trees.fcluster(fastcluster.linkage_vector(x, "ward"), 3, "maxclust")',
    ),
    Job("pam -k 3", [(200, 4), (5_000, 8)], "found <- cluster::pam(x, 3)$clustering"),
    Job("diana -k 3", [(1_500, 8)], "found <- cutree(as.hclust(cluster::diana(x)), 3)"),
    Job(
        "dbscan --eps 0.5 --min-samples 20",
        [(50_000, 3)],
        python="from sklearn.cluster import DBSCAN\n"
        "found = DBSCAN(0.5, min_samples=20, n_jobs=-1).fit_predict(x)",
    ),
    Job(
        "hdbscan --min-cluster-size 500 --min-samples 10",
        [(50_000, 3)],
        python="from sklearn.cluster import HDBSCAN\n"
        "found = HDBSCAN(500, 10, copy=False).fit_predict(x)",
    ),
    Job(
        "latentprofile -k 3",
        [(200, 4), (100_000, 8)],
        'library(mclust); found <- Mclust(x, 3, "EEI")$classification',
    ),
    Job(
        "mixture -k 3 --families normal",
        [(200, 4), (100_000, 8)],
        'library(mclust); found <- Mclust(x, 3, "VVI")$classification',
    ),
    Job(
        "latentclass -k 3 --n-init 10",
        [(200, 8), (10_000, 20)],
        'library(poLCA); items <- sprintf("cbind(%s) ~ 1", toString(names(x)))\n'
        "found <- poLCA(as.formula(items), x, 3, nrep = 10)$predclass",
        "from stepmix.stepmix import StepMix\n"
        'found = StepMix(3, measurement="binary", n_init=10, progress_bar=0)'
        ".fit(x - 1).predict(x - 1)",
    ),
    Job(
        "lda --labels group", [(200, 4), (300_000, 10)], "found <- MASS::lda(x, y, CV = TRUE)$class"
    ),
    Job("knn --labels group", [(20_000, 10)], "found <- class::knn.cv(x, y)"),
    Job(
        "mclustda --labels group",
        [(1_000, 4)],
        "library(mclust); found <- cvMclustDA(MclustDA(x, y))$classification",
    ),
]
SMALL = 1_000
"""Up to this many rows R is the quicker peer, as it starts sooner; beyond, a Python script is."""


def rows() -> Iterator[Row]:
    imports, _ = best_process_time([sys.executable, "-c", IMPORTS])
    with tempfile.TemporaryDirectory() as folder:
        for job in JOBS:
            for n, d in job.sizes:
                if wanted(work := f"`mixreg fit {job.words}`, {n:,} x {d}"):
                    write_table(job, n, d, Path(folder, "data.csv"))
                    yield from compared(work, job, n, folder, 2 * imports)


def write_table(job: Job, n: int, d: int, path: Path) -> None:
    values, groups = ellipsoids(n, d, 3)
    table = pd.DataFrame(values.round(4)).add_prefix("x")
    if job.words.startswith("latentclass"):
        table = answers(n, d, 3) + 1
    if "--labels" in job.words:
        table["group"] = groups
    pyarrow.csv.write_csv(pa.Table.from_pandas(table), path)


def compared(work: str, job: Job, n: int, folder: str, budget: float) -> Iterator[Row]:
    """On a small file, a command has a budget of twice the time to import its libraries."""
    if job.r and (n <= SMALL or not job.python):
        peer, script = (
            "an R script",
            [rscript("poLCA" if "poLCA" in job.r else "mclust"), "-e", IN_R.format(job.r)],
        )
    else:
        peer, script = "a Python script", [sys.executable, "-c", IN_PYTHON.format(job.python)]
    method, *options = job.words.split()
    command = [*MIXREG, "fit", method, "data.csv", *options, "--json"]
    seconds, printed = best_process_time(command, folder)
    peer_seconds, theirs = best_process_time(script, folder)
    quality = f"{outcome(json.loads(printed))}; peer {sorted(map(int, theirs.split()))}"
    yield Row(work, peer, peer_seconds, seconds, None, quality)
    if n <= SMALL:
        yield within(work, budget, seconds, "twice the import of Numba, pandas and scikit-learn")


@cache
def rscript(package: str) -> Path:
    """That of an R which has the package."""
    with RSession([package]) as r:
        return Path(r.run('R.home("bin")')[0], "Rscript")


def outcome(result: dict[str, Any]) -> str:
    if "n_errors" in result:
        return f"errors [{result['n_errors']}]"
    return f"sizes {sorted(result['sizes'])}" if result["sizes"] else f"G {result['n_components']}"
