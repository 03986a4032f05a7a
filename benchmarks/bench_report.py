"""``mixreg fit --out`` as a whole process, against the budget for a report."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import MIXREG, Row, best_process_time, wanted, within
from benchmarks.tables import measurements, write_csv

BUDGET_SECONDS = 10
METHODS = ["kmeans -k 4", "mclust -k 4 --models VVV"]


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for n in (150, 10**6):
            write_csv(measurements(n, 8), Path(folder, "data.csv"))
            for words in METHODS:
                if wanted(work := f"`mixreg fit {words} --out`, {n:,} x 9"):
                    method, *options = words.split()
                    command = [*MIXREG, "fit", method, "data.csv", *options]
                    seconds, _ = best_process_time(
                        [*command, "--out", "out", "--overwrite"], folder
                    )
                    size = Path(folder, "out/report.html").stat().st_size / 1e6
                    yield within(work, BUDGET_SECONDS, seconds, f"report.html is {size:.1f} MB")
