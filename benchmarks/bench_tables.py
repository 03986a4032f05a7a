"""`read_table` beside both of pandas' quick parsers."""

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
    "150 x 9": partial(measurements, 150, 8),
    "1,000,000 x 9": partial(measurements, 10**6, 8),
    "1,000,000 x 9, decimal commas": partial(measurements, 10**6, 8),
    "1,000,000 x 9, 5% gaps": partial(measurements, 10**6, 8, gaps=0.05),
    "200,000 x 40 ratings": lambda: pd.DataFrame(ratings(200_000, 40, 4), dtype=int).add_prefix(
        "q"
    ),
    "200 x 5,001": partial(measurements, 200, 5000),
}


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for name, table in TABLES.items():
            if wanted(work := f"read_table, {name}"):
                write_csv(table(), path := Path(folder, "table.csv"))
                yield from reading(work, path)


def reading(work: str, path: Path) -> Iterator[Row]:
    """pandas is told the marks, which `read_table` finds. Arrow parses for us too."""
    marks = {"sep": ";", "decimal": ","} if "commas" in work else {}
    if marks:
        path.write_bytes(path.read_bytes().translate(bytes.maketrans(b",.", b";,")))
    for peer, engine, target in (("pandas", "c", 2), ("pandas with pyarrow", "pyarrow", None)):
        yield from beside(
            work,
            partial(mixreg.read_table, path),
            {peer: in_python(partial(pd.read_csv, path, engine=engine, **marks))},
            lambda ours, theirs: "the same table" if ours.equals(theirs) else "the tables differ",
            target,
        )
