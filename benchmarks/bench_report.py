"""``mixreg fit --out``, beside a script that writes the same files, as whole processes."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.harness import MIXREG, Row, best_process_time, wanted
from benchmarks.samples import agreement
from benchmarks.tables import measurements, write_csv

SCRIPT = Path(__file__).with_name("report_by_hand.py")
SECONDS_ALLOWED = {10**6: 10}


def rows() -> Iterator[Row]:
    for n in (150, 10**6):
        if wanted(work := f"`mixreg fit kmeans --out`, {n:,} x 9"):
            with tempfile.TemporaryDirectory() as folder:
                yield from reporting(work, n, Path(folder))


def reporting(work: str, n: int, folder: Path) -> Iterator[Row]:
    write_csv(measurements(n, 8), folder / "data.csv")
    ours = [*MIXREG, "fit", "kmeans", "data.csv", "-k", 4, "--out", "ours", "--overwrite"]
    seconds, _ = best_process_time(ours, folder)
    peer_seconds, _ = best_process_time([sys.executable, SCRIPT, "data.csv", "theirs"], folder)
    found = [pd.read_csv(folder / side / "clusters.csv")["cluster"] for side in ("ours", "theirs")]
    yield Row(work, "pandas, scikit-learn, matplotlib", peer_seconds, seconds, 2, agreement(*found))
    if n in SECONDS_ALLOWED:
        size = f"report.html is {(folder / 'ours/report.html').stat().st_size / 1e6:.1f} MB"
        yield Row(work, "the time allowed", SECONDS_ALLOWED[n], seconds, 1, size)
