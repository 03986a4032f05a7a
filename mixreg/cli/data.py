"""The first step of a command: read DATA, and choose its columns and rows."""

import argparse
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mixreg import datasets
from mixreg.arrays import Ints
from mixreg.base import Estimator
from mixreg.cli.options import parse_value
from mixreg.data.inputs import describe_row
from mixreg.data.missing_codes import keep_missing_codes
from mixreg.data.row_names import is_unnamed
from mixreg.errors import InputError, MixregError
from mixreg.notices import notice
from mixreg.tables import Format, Source, read_source
from mixreg.tables.columns import EXCLUDED, as_categories, choose_columns, find_columns
from mixreg.tables.source import Precedent


@dataclass
class Prepared:
    """A table that is ready for an estimator. All parts but ``names`` hold the rows in use."""

    name: str
    X: pd.DataFrame
    labels: pd.Series | None
    arguments: dict[str, Any]
    """The columns for further keywords of ``fit``."""
    table: pd.DataFrame
    """Every column, on the index of ``X``."""
    names: pd.DataFrame
    """The columns that name the rows, for every row of the file."""
    rows: Ints
    """The positions in the file of the rows in use."""
    unused: dict[str, str]
    notes: list[str]
    reading: dict[str, Any]
    """How the file was read, for other files of the same kind."""

    def without(self, positions: Ints) -> "Prepared":
        """The same, with some rows no longer in use."""
        kept = np.delete(np.arange(len(self.X)), positions)
        index = self.X.index
        if is_unnamed(index):
            index = pd.Index(self.rows + 1, name="row")  # Their numbers in the file.

        def rest(part: Any) -> Any:
            return None if part is None else part.set_axis(index).iloc[kept]

        return replace(
            self,
            X=rest(self.X),
            labels=rest(self.labels),
            arguments={key: rest(part) for key, part in self.arguments.items()},
            table=rest(self.table),
            rows=self.rows[kept],
        )


def add_data_options(parser: argparse.ArgumentParser) -> None:
    """DATA, and the options that `read_data` and `prepare` take."""
    parser.add_argument(
        "data", metavar="DATA", help="a file, - for standard input, or a bundled data set"
    )
    many: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}
    add = parser.add_argument_group("columns and rows").add_argument
    add(
        "--columns",
        **many,
        help="the columns to use; FIRST:LAST is a range (default: all that suit)",
    )
    add("--exclude", **many, help="columns to leave out")
    add("--labels", metavar="COLUMN", help="the column of known groups")
    add("--names", metavar="COLUMN", help="the column that names the rows")
    add("--drop-incomplete", action="store_true", help="leave out the rows that have gaps")
    add = parser.add_argument_group("the file (each is found if not given)").add_argument
    add("--sheet", help="the sheet of a workbook, or the object in an .RData file")
    add("--header", type=int, metavar="LINE", help="the line of column names, or 0 for none")
    add("--separator", type=_separator, metavar="MARK", help="what stands between cells, or tab")
    add("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    add("--encoding", metavar="NAME", help="the encoding of the text, such as cp1250")
    add(
        "--missing",
        nargs="+",
        action="extend",
        metavar="CODE",
        help="the codes for gaps, such as -8 -9 NA, in place of the usual ones; or none",
    )
    add("--skip", type=parse_value, metavar="LINES", help="lines that are not data: 2-3,9; or none")


def is_folder_of_rows(name: str) -> bool:
    """Whether DATA names a folder. A folder of results does not hide a bundled data set."""
    return Path(name).is_dir() and not datasets.is_bundled(name)


def read_data(
    options: argparse.Namespace, like: dict[str, Any] | None = None, part: Source | None = None
) -> Source:
    """Read DATA, or a ``part`` of it, as the file was whose `Prepared.reading` is ``like``."""
    place = {"sheet": options.sheet, "header": options.header, "skip": options.skip}
    source = _read(part or options.data, options, like, **place)
    pa.default_memory_pool().release_unused()  # The cells' text, which the fit cannot reuse.
    return source


def read_companion(path: str, options: argparse.Namespace, like: dict[str, Any]) -> pd.DataFrame:
    """Another file with DATA's columns, such as a test set, with codes and labels as in DATA."""
    source = _read(path, options, like)
    for note in source.notes:
        notice(f"{source.name}: {note}")
    return _with_groups(
        source, source.frame.columns, _one_column(source.frame, options.labels, "labels")
    )


def _read(
    path: str | Source, options: argparse.Namespace, like: dict[str, Any] | None, **place: Any
) -> Source:
    codes = options.missing and [code for word in options.missing for code in word.split(",")]
    marks = {name: vars(options)[name] for name in ("separator", "decimal", "encoding")}
    precedent = like and Precedent(**like["precedent"])
    # R takes -999 for a number.
    with keep_missing_codes() if (like or vars(options)).get("r_compat") else nullcontext():
        return read_source(path, Format(missing=codes, like=precedent or None, **marks, **place))


def _with_groups(source: Source, names: Iterable[str], labels: str | None) -> pd.DataFrame:
    """The table, with words for codes in the labels, and in any of ``names`` that is no scale."""
    table = source.frame.copy(deep=False)
    for name in names:
        if name == labels or not source.is_scale(name):
            table[name] = as_categories(source, name)
    return table


def prepare(
    source: Source,
    options: argparse.Namespace,
    *,
    keywords: Mapping[str, str | list[str]] | None = None,
    reserved: Mapping[str, str] | None = None,
    wanted: Sequence[str] = (),
    text: bool = False,
    categorical: bool = False,
    note_columns: bool = True,
) -> Prepared:
    """Choose the columns and rows. ``keywords`` names the columns for each keyword of ``fit``.
    Those ``wanted`` by the estimator stand in for --columns, and may have another job too."""
    table = source.frame
    labels, names = (_one_column(table, vars(options)[key], key) for key in ("labels", "names"))
    named = {
        key: find_columns(table, [words] if isinstance(words, str) else words)
        for key, words in (keywords or {}).items()
    }
    # A long table's outcome is the column that is fitted, and no other is.
    outcome = named.pop("outcome", [])
    if outcome and (options.columns or len(outcome) > 1):
        raise InputError("--outcome takes one column, in place of --columns.")
    excluded = find_columns(table, options.exclude)
    jobs = {
        **dict.fromkeys(excluded, EXCLUDED),
        **{name: key.replace("sample_weight", "weights") for key in named for name in named[key]},
        **{find_columns(table, [word])[0]: job for word, job in (reserved or {}).items()},
        **({labels: "labels"} if labels else {}),
    }
    asked = outcome or find_columns(table, options.columns)
    columns = [name for name in asked if name not in excluded]
    if asked and not columns:
        raise InputError("--exclude leaves none of the --columns.")
    columns = columns or [name for name in wanted if name not in excluded]
    others = {name: job for name, job in jobs.items() if name not in wanted or job == EXCLUDED}
    chosen = choose_columns(
        source, columns=columns, reserved=others, names=names, text=text, categorical=categorical
    )
    in_roles = others.keys() - excluded
    X, notes = chosen.data, [*source.notes, *(chosen.notes(in_roles) if note_columns else ())]
    table = _with_groups(source, jobs, labels).set_axis(X.index)
    arguments: dict[str, Any] = {
        key: table[each[0] if len(each) == 1 else each] for key, each in named.items()
    }
    if outcome:
        arguments["outcome"] = X[outcome[0]]
    known, rows = table[labels] if labels else None, np.arange(len(X))
    # A long table's rows are known by their person and wave.
    keys = source.frame[[name for key in ("id", "wave", "time") for name in named.get(key, ())]]
    naming = pd.concat([chosen.names, keys.reset_index(drop=True)], axis=1)
    reading = {"precedent": asdict(source.precedent), "r_compat": vars(options).get("r_compat")}
    data = Prepared(
        source.name, X, known, arguments, table, naming, rows, chosen.unused, notes, reading
    )
    return _without_gaps(data) if options.drop_incomplete else data


def _without_gaps(data: Prepared) -> Prepared:
    gaps = np.flatnonzero(pd.concat([data.X, *data.arguments.values()], axis=1).isna().any(axis=1))
    if len(gaps) == len(data.X):
        raise InputError("Every row has a gap. Leave out the columns with most: --exclude.")
    if not len(gaps):
        return data
    first = describe_row(data.X.index, gaps[0])
    data.notes.append(f"Rows left out for having gaps: {len(gaps):,}, first {first}.")
    return data.without(gaps)


@contextmanager
def refusals_explained(estimator: Any = None) -> Iterator[None]:
    """Pass on an estimator's refusal of the data, with the option that helps, if there is one."""
    try:
        with keep_missing_codes():  # Reading has settled which numbers are gaps.
            yield
    except (ValueError, TypeError) as error:
        message = str(error)
        if not isinstance(error, MixregError):
            if estimator is None or isinstance(estimator, Estimator):
                raise
            # Other estimators refuse bad input with Python's own errors.
            message = f"{type(estimator).__name__}: {message}"
        # scikit-learn's checks demand this word of any refusal of gaps.
        remedy = " --drop-incomplete leaves such rows out." if "NaN" in message else ""
        raise InputError(message + remedy) from error


def _one_column(table: pd.DataFrame, word: str | None, option: str) -> str | None:
    found = [] if word is None else find_columns(table, [word])
    if len(found) > 1:
        raise InputError(f"--{option} takes one column, not {len(found)}.")
    return found[0] if found else None


def _separator(word: str) -> str:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(word, word)
