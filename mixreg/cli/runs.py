"""The last step of ``fit`` and ``compare``: print the result, and write its files."""

import argparse
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from mixreg.cli.data import Prepared
from mixreg.cli.results import (
    CLUSTERS,
    COMPARISON,
    FIGURES,
    MODEL,
    RECORD,
    REPORT,
    TABLES,
    json_ready,
    write_files,
)
from mixreg.errors import InputError
from mixreg.files import Writer
from mixreg.notices import notice
from mixreg.report.outcome import Outcome
from mixreg.report.rows import row_columns, write_csv, write_parts, write_table

_OURS = re.compile(rf"{TABLES}/[a-z0-9-]+\.csv|{FIGURES}/[a-z0-9-]+\.svg")


@dataclass
class Run:
    """What a command worked out."""

    data: Prepared
    outcome: Outcome
    settings: dict[str, Any]
    """As they were asked for, before any search among them."""
    model: Any = None
    """The fit, as a `ZScored` if the command and not the estimator standardised the columns."""
    files: dict[str, Writer] = field(default_factory=dict)
    """Any that only this command writes."""


def add_saving_option(parser: argparse.ArgumentParser) -> None:
    """--save-rows."""
    text = f"keep the rows and their names in {MODEL}"
    parser.add_argument("--save-rows", action="store_true", help=text)


def deliver(run: Run, words: Sequence[str], options: argparse.Namespace) -> None:
    """Print the outcome, and write the files under --out. ``words`` begin with the command."""
    run.outcome.summary.notes[:0] = run.data.notes
    run.outcome.settings = {"data": run.data.name, **run.outcome.settings}
    # Files first, so that a reader such as `head` cannot cost them.
    try:
        if options.out is not None:
            _write(run, words, options)
    except InputError:
        _show(run, options.json)
        raise
    _show(run, options.json)


def write_clusters(run: Run, path: Path) -> None:
    """Write clusters.csv."""
    data, rows = run.data, run.outcome.rows
    if run.outcome.of_columns:
        write_csv(path, dict(rows.reset_index(names="column").items()))
    else:
        write_parts(path, [row_columns(data.names, data.rows, data.labels, rows)])


def _show(run: Run, as_json: bool) -> None:
    summary = run.outcome.summary
    if as_json:
        values = {**run.outcome.values, "not_used": run.data.unused, "notes": summary.notes}
        values["tables"] = {
            name: table.to_dict("split")
            for name, table in (summary.tables | summary.appendix).items()
        }
        print(json.dumps(json_ready(values), allow_nan=False))
        for note in summary.notes:
            notice(note)
    else:
        print(summary)


def _write(run: Run, words: Sequence[str], options: argparse.Namespace) -> None:
    # A run without --out needs neither of these, nor matplotlib.
    from mixreg.cli.records import record_of
    from mixreg.report.figures import figures_of
    from mixreg.report.page import write_page

    summary, figures = run.outcome.summary, figures_of(run.outcome)
    facts = pd.DataFrame({"value": pd.Series(summary.facts, dtype=object)}).rename_axis("fact")
    exports: dict[str, Writer] = {}
    for title, table in {"Fit": facts, **summary.tables, **summary.appendix}.items():
        exports[_free_name(f"{TABLES}/{{}}.csv", title, exports)] = partial(
            write_table, table=table
        )
    for figure in figures:
        name = _free_name(f"{FIGURES}/{{}}.svg", figure.plot.title, exports)
        exports[name] = partial(Path.write_bytes, data=figure.svg.encode())
    record = record_of(run, words, options) | {"files": list(exports)}
    text = json.dumps(record, indent=2, allow_nan=False) + "\n"
    writers: dict[str, Writer] = {
        CLUSTERS: partial(write_clusters, run),
        REPORT: partial(write_page, outcome=run.outcome, figures=figures),
        **exports,
        **run.files,
        MODEL: partial(_save_model, run, options.save_rows),
        RECORD: lambda path: path.write_text(text),
    }
    for name in _files_of_last_run(options.out.expanduser()):
        writers.setdefault(name, lambda path: None)
    write_files(options, writers)


def _free_name(pattern: str, title: str, taken: dict[str, Writer]) -> str:
    """A file's name from a title, without its remarks in brackets or its classes' names."""
    words = re.findall("[a-z0-9]+", re.sub(r"“.*”|\(.*\)", "", title).lower())
    stem = "-".join(words)[:60] or "untitled"
    names = (pattern.format(f"{stem}-{n}" if n > 1 else stem) for n in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def _files_of_last_run(out: Path) -> Iterator[str]:
    """A file is ours to remove only if the run that is replaced wrote it."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        record = json.loads((out / RECORD).read_bytes())
        if record["command"][0] == "compare":
            yield COMPARISON
        yield from filter(_OURS.fullmatch, record["files"])


def _save_model(run: Run, rows: bool, path: Path) -> None:
    from mixreg.storage.archive import ModelFileError
    from mixreg.storage.model_file import write_model

    try:
        if run.model is not None:
            write_model(run.model, path, rows=rows, table=run.data.X, reading=run.data.reading)
    except ModelFileError as error:
        path.unlink(missing_ok=True)
        notice(f"{MODEL} is not written. {error}")
