"""The last step of a command: print the result, and write its files."""

import argparse
import json
import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from mixreg.cli.data import Prepared
from mixreg.errors import InputError
from mixreg.files import written_whole
from mixreg.notices import notice
from mixreg.references import resolve
from mixreg.report.outcome import Outcome
from mixreg.report.rows import write_csv, write_rows

Writer = Callable[[Path], object]


def add_result_options(parser: argparse.ArgumentParser, files: Iterable[str]) -> None:
    """--out, --overwrite and --json."""
    add = parser.add_argument_group("results").add_argument
    add("--out", type=Path, metavar="DIR", help=f"write {', '.join(files)} into this folder")
    add("--overwrite", action="store_true", help="replace results that are in the folder")
    add("--json", action="store_true", help="print the result as one JSON object")


def check_destination(options: argparse.Namespace, files: Iterable[str]) -> None:
    """Refuse an --out that would cost a file. Call it before the work, too, to fail early."""
    if options.out is None:
        return
    nearest = next(path for path in (options.out, *options.out.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"--out needs a folder, and {nearest} is a file.")
    for path in (options.out / name for name in files):
        if path.exists() and Path(options.data).exists() and path.samefile(options.data):
            raise InputError(f"{path} is the input, and would be replaced. Choose another --out.")
        if path.exists() and not options.overwrite:
            raise InputError(f"{path} exists. Choose another --out, or add --overwrite.")


def deliver(
    outcome: Outcome,
    data: Prepared,
    options: argparse.Namespace,
    more_files: Mapping[str, Writer] | None = None,
) -> None:
    """Print the outcome, and write clusters.csv, report.html and ``more_files`` under --out."""
    outcome.summary.notes[:0] = data.notes
    outcome.settings = {"data": data.name, **outcome.settings}
    writers: dict[str, Writer] = {
        "clusters.csv": lambda path: write_clusters(path, outcome, data),
        "report.html": lambda path: resolve("mixreg.report.page:write_page")(path, outcome),
        **(more_files or {}),
    }
    # Files first, so that a reader such as `head` cannot cost them.
    try:
        if options.out is not None:
            write_files(options, writers)
    except InputError:
        _show(outcome, data, options)
        raise
    _show(outcome, data, options)


def write_clusters(path: Path, outcome: Outcome, data: Prepared) -> None:
    """Write clusters.csv."""
    if outcome.of_columns:
        write_csv(path, dict(outcome.rows.reset_index(names="column").items()))
    else:
        write_rows(path, data.names, data.rows, data.labels, outcome.rows)


def _show(outcome: Outcome, data: Prepared, options: argparse.Namespace) -> None:
    if options.json:
        values = {**outcome.values, "not_used": data.unused, "notes": outcome.summary.notes}
        print(json.dumps(json_ready(values), allow_nan=False))
        for note in outcome.summary.notes:
            notice(note)
    else:
        print(outcome.summary)


def write_files(options: argparse.Namespace, writers: Mapping[str, Writer]) -> None:
    """Draft every file, and only then give them their names."""
    try:
        options.out.mkdir(parents=True, exist_ok=True)
        with ExitStack() as drafts:
            for name, write in writers.items():
                write(drafts.enter_context(written_whole(options.out / name)))
            check_destination(options, writers)  # Another run may have finished meanwhile.
    except OSError as error:
        raise InputError(f"Cannot write to {options.out}: {error.strerror or error}.") from error
    notice(f"wrote {', '.join(str(options.out / name) for name in writers)}")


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
