"""Where a command's results go: --out and --json."""

import argparse
import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from mixreg.errors import InputError
from mixreg.files import written_whole
from mixreg.notices import notice

Writer = Callable[[Path], object]
CLUSTERS, REPORT, MODEL, RECORD = "clusters.csv", "report.html", "model.mixreg", "run.json"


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


def write_files(options: argparse.Namespace, writers: Mapping[str, Writer]) -> None:
    """Draft every file, and only then give them their names."""
    try:
        options.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write to {options.out}: {error.strerror or error}.") from error
    with ExitStack() as drafts:
        for name, write in writers.items():
            write(drafts.enter_context(written_whole(options.out / name)))
        check_destination(options, writers)  # Another run may have finished meanwhile.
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
