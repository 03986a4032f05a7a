"""Where a command's results go: --out and --json."""

import argparse
import math
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from mixreg.errors import InputError
from mixreg.files import Writer, write_together
from mixreg.notices import notice

CLUSTERS, REPORT, MODEL, RECORD = "clusters.csv", "report.html", "model.mixreg", "run.json"
COMPARISON = "comparison.csv"
TABLES, FIGURES = "tables", "figures"


def add_result_options(parser: argparse.ArgumentParser, files: Iterable[str]) -> None:
    """--out, --overwrite and --json."""
    add = parser.add_argument_group("results").add_argument
    written = ", ".join([*files, f"{TABLES}/*.csv", f"{FIGURES}/*.svg"])
    add("--out", type=Path, metavar="DIR", help=f"write {written} into this folder")
    add("--overwrite", action="store_true", help="replace results that are in the folder")
    add("--json", action="store_true", help="print the result as one JSON object")


def check_destination(options: argparse.Namespace, files: Iterable[str]) -> None:
    """Refuse an --out that would cost a file. Call it before the work, too, to fail early."""
    if options.out is None:
        return
    out = options.out.expanduser()
    files = list(files)
    for folder in {out / name for name in (TABLES, FIGURES) if REPORT in files} | {out}:
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"--out needs a folder, and {nearest} is a file.")
    for path in filter(Path.exists, (out / name for name in files)):
        if any(os.path.samestat(path.stat(), each) for each in _inputs(options)):
            raise InputError(f"{path} is the input, and would be replaced. Choose another --out.")
        if not options.overwrite:
            raise InputError(f"{path} exists. Choose another --out, or add --overwrite.")


def _inputs(options: argparse.Namespace) -> Iterator[os.stat_result]:
    """Every file that an option names."""
    for name, value in vars(options).items():
        if name != "out" and isinstance(value, str | Path):
            with suppress(OSError, ValueError, RuntimeError):
                yield (
                    os.fstat(sys.stdin.fileno())
                    if value == "-"
                    else Path(value).expanduser().stat()
                )


def write_files(options: argparse.Namespace, writers: Mapping[str, Writer]) -> None:
    """Write all the files into --out, or none. One whose writer writes nothing is removed."""
    out = options.out.expanduser()
    paths = {out / name: write for name, write in writers.items()}
    new = {path.parent for path in paths if not path.parent.exists()} - {out}
    try:
        for folder in (out, *new):
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"Cannot write to {folder}: {error.strerror or error}.") from error
        # Another run may have finished meanwhile.
        write_together(paths, lambda: check_destination(options, writers))
    finally:
        for folder in new:
            with suppress(OSError):
                folder.rmdir()  # Only if a failure has left it empty.
    written = (out / Path(name).parts[0] for name in writers if (out / name).exists())
    notice(f"wrote {', '.join(map(str, dict.fromkeys(written)))}")


def json_ready(value: Any) -> Any:
    """JSON has no NaN, infinity or NumPy types."""
    if isinstance(value, Mapping):
        return {str(key): json_ready(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(each) for each in value]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
