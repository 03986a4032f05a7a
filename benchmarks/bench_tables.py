"""`read_table` beside pandas."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import mixreg
from benchmarks.harness import Row, beside, in_python, wanted
from benchmarks.samples import ratings
from benchmarks.tables import measurements, write_csv

TABLES = {
    "1,000,000 x 9": partial(measurements, 10**6, 8),
    "1,000,000 x 9, decimal commas": partial(measurements, 10**6, 8),
    "1,000,000 x 9, 5% gaps": partial(measurements, 10**6, 8, gaps=0.05),
    "1,000,000 x 20 ratings": lambda: pd.DataFrame(ratings(10**6, 20, 4), dtype=int).add_prefix(
        "q"
    ),
}


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for name, table in TABLES.items():
            if wanted(work := f"read_table, {name}"):
                write_csv(table(), path := Path(folder, "table.csv"))
                yield from reading(work, path)


def reading(work: str, path: Path) -> Iterator[Row]:
    """pandas is told the marks, which `read_table` finds."""
    marks = {"sep": ";", "decimal": ","} if "commas" in work else {}
    if marks:
        path.write_bytes(path.read_bytes().translate(bytes.maketrans(b",.", b";,")))
    # The budget is three times pandas' time.
    yield from beside(
        work,
        partial(mixreg.read_table, path),
        {"pandas": in_python(partial(pd.read_csv, path, **marks))},
        lambda ours, theirs: "the same table" if ours.equals(theirs) else "the tables differ",
        0.33,
    )
