"""Reading and the report, beside pandas."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import mixreg
from benchmarks.harness import Row, best_time

COMMAND = [sys.executable, "-c", "from mixreg.cli.main import main; raise SystemExit(main())"]


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield from a_million_rows(Path(folder))


def command_time(*words: object) -> float:
    """A whole command, start-up included. Its kernels must have been compiled."""
    line = [*COMMAND, *map(str, words)]
    return best_time(lambda: subprocess.run(line, check=True, capture_output=True), False)[0]


def a_million_rows(folder: Path) -> Iterator[Row]:
    random, path, n = np.random.default_rng(0), folder / "large.csv", 10**6
    values = random.normal(size=(n, 8)) + 3 * random.normal(size=(4, 8))[random.integers(4, size=n)]
    table = pd.DataFrame(values.round(5)).add_prefix("x").assign(name=[f"p{i}" for i in range(n)])
    pyarrow.csv.write_csv(pa.Table.from_pandas(table), path)

    seconds, ours = best_time(lambda: mixreg.read_table(path), False)
    peer_seconds, theirs = best_time(lambda: pd.read_csv(path), False)
    quality = f"the same table: {ours.equals(theirs)}"
    yield Row("read_table, 1,000,000 x 9", "pandas read_csv", peer_seconds, seconds, 1, quality)

    mixreg.KMeans(4).fit(values[:100_000])
    seconds = command_time("fit", "kmeans", path, "-k", 4, "--out", folder, "--overwrite")
    size = f"report.html is {(folder / 'report.html').stat().st_size / 1e6:.1f} MB"
    yield Row("`mixreg fit kmeans --out`, 1,000,000 x 9", "the time allowed", 10, seconds, 1, size)
