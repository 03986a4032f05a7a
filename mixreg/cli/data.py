"""The first step of a command: read DATA, and choose its columns and rows."""

import argparse
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Ints
from mixreg.errors import InputError
from mixreg.inputs import describe_row
from mixreg.tables import Format, Source, read_source
from mixreg.tables.columns import as_categories, choose_columns, find_columns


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


def read_data(options: argparse.Namespace) -> Source:
    """Read DATA."""
    form = Format(
        options.sheet, options.header, options.separator, options.decimal, options.encoding
    )
    return read_source(options.data, form)


def prepare(
    source: Source,
    options: argparse.Namespace,
    *,
    keywords: Mapping[str, str | list[str]] | None = None,
    reserved: Mapping[str, str] | None = None,
    text: bool = False,
    categorical: bool = False,
) -> Prepared:
    """Choose the columns and rows. ``keywords`` names the columns for each keyword of ``fit``."""
    table = source.frame
    labels, names = (_one_column(table, vars(options)[key], key) for key in ("labels", "names"))
    named = {
        key: find_columns(table, [words] if isinstance(words, str) else words)
        for key, words in (keywords or {}).items()
    }
    excluded = find_columns(table, options.exclude)
    jobs = {
        **dict.fromkeys(excluded, "excluded"),
        **{name: key.replace("sample_weight", "weights") for key in named for name in named[key]},
        **{find_columns(table, [word])[0]: job for word, job in (reserved or {}).items()},
        **({labels: "labels"} if labels else {}),
    }
    columns = [name for name in find_columns(table, options.columns) if name not in excluded]
    if options.columns and not columns:
        raise InputError("--exclude leaves none of the --columns.")
    chosen = choose_columns(
        source, columns=columns, reserved=jobs, names=names, text=text, categorical=categorical
    )
    X, notes = chosen.data, [*source.notes, *chosen.notes()]
    table = table.set_axis(X.index)
    for name in jobs:
        if name == labels or (name in source.value_labels and not source.is_scale(name)):
            table[name] = as_categories(source, name).set_axis(X.index)

    rows = np.arange(len(X))
    if options.drop_incomplete:
        needed = table[[*X.columns, *(name for each in named.values() for name in each)]]
        complete = needed.notna().all(axis=1).to_numpy()
        if not complete.any():
            raise InputError("Every row has a gap. Leave out the columns with most: --exclude.")
        if not complete.all():
            first = describe_row(X.index, int(complete.argmin()))
            notes.append(f"Rows left out for having gaps: {(~complete).sum():,}, first {first}.")
            if isinstance(X.index, pd.RangeIndex):
                X.index = table.index = pd.Index(rows + 1, name="row")  # Their numbers in the file.
            X, table, rows = X.loc[complete], table.loc[complete], rows[complete]
    arguments = {key: table[each[0] if len(each) == 1 else each] for key, each in named.items()}
    known = table[labels] if labels else None
    return Prepared(
        source.name, X, known, arguments, table, chosen.names, rows, chosen.unused, notes
    )


def with_remedy(message: str) -> InputError:
    """An estimator's refusal of the data, with the option that helps, if there is one."""
    return InputError(message + " --drop-incomplete leaves such rows out." * ("NaN" in message))


def _one_column(table: pd.DataFrame, word: str | None, option: str) -> str | None:
    found = [] if word is None else find_columns(table, [word])
    if len(found) > 1:
        raise InputError(f"--{option} takes one column, not {len(found)}.")
    return found[0] if found else None


def _separator(word: str) -> str:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(word, word)
