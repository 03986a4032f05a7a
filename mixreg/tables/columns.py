"""Which columns are measurements, which name the rows, and which are set aside."""

import difflib
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from mixreg.data.row_names import is_unnamed
from mixreg.distances.matrices import is_distance_matrix
from mixreg.errors import InputError
from mixreg.tables.roles import holds_numbers, is_nested, names_rows, paperwork, unsuitable
from mixreg.tables.source import Source, as_text, mistyped_cell
from mixreg.words import listed

NAMES_ROWS = "names the rows"
EXCLUDED = "excluded"


@dataclass
class Selection:
    """A table split for fitting."""

    data: pd.DataFrame
    """The columns to fit. The index holds the rows' names, if they have any."""
    names: pd.DataFrame
    """The columns that name the rows."""
    unused: dict[str, str]
    """Each other column, and why it is not used."""

    def notes(self, in_roles: Container[str] = ()) -> list[str]:
        """What was used and what was not. Columns ``in_roles``, such as weights, stand apart."""
        lines: dict[str, dict[str, list[str]]] = {"In other roles": {}, "Not used": {}}
        for name, reason in self.unused.items():
            line = lines["In other roles" if name in in_roles else "Not used"]
            line.setdefault(reason, []).append(name)
        notes = [f"Columns used: {listed(self.data.columns)}."]
        for heading, line in lines.items():
            if parts := [f"{listed(names)} ({reason})" for reason, names in line.items()]:
                notes.append(f"{heading}: {'; '.join(parts)}.")
        return notes


def find_columns(table: pd.DataFrame, words: Iterable[str]) -> list[str]:
    """The columns that ``words`` mean: names in any letter case, ``a,b`` and ``first:last``."""
    names = list(table.columns)
    spellings = {name.casefold(): name for name in names} | {name: name for name in names}

    def find(word: str) -> list[str]:
        if found := spellings.get(word) or spellings.get(word.casefold()):
            return [found]
        if "," in word:
            return [name for part in word.split(",") if part for name in find(part.strip())]
        if word.count(":") == 1:
            first, last = sorted(names.index(find(end)[0]) for end in word.split(":"))
            return names[first : last + 1]
        close = difflib.get_close_matches(word, names, 1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The columns are: {listed(names, 40)}."
        raise InputError(f"There is no column {word!r}. {hint}")

    return list(dict.fromkeys(name for word in words for name in find(word)))


def choose_columns(
    source: Source,
    *,
    columns: Sequence[str] = (),
    reserved: Mapping[str, str] | None = None,
    names: str | None = None,
    text: bool = False,
    categorical: bool = False,
) -> Selection:
    """Split a table for an estimator, which may take ``text`` or want ``categorical`` items.

    ``columns`` overrules every guess. ``reserved`` gives the columns that have another job.
    """
    table = source.frame
    unused = {**({names: NAMES_ROWS} if names else {}), **(reserved or {})}
    if twice := [name for name in columns if name in unused]:
        raise InputError(f"{twice[0]!r} is in --columns and has another use ({unused[twice[0]]}).")
    chosen, numbers = set(columns), table.select_dtypes("number")
    if not columns and is_distance_matrix(square := numbers.iloc[:, -len(table) :]):
        # Its first column may well count 0, 1, 2, and numbers before it name the rows.
        unused = dict.fromkeys(numbers.columns.drop(square.columns), NAMES_ROWS) | unused
        chosen = set(square.columns) - set(unused)
    metadata = paperwork(table)
    for position, (name, column) in enumerate(table.items()):
        if unused.get(str(name)) != EXCLUDED and is_nested(column):
            if name in unused or name in chosen:
                raise InputError(f"Column {name!r} holds lists. Give each entry its own column.")
            unused[str(name)] = "lists"
        if name in unused or name in chosen:
            continue
        if names_rows(table, position) and table.shape[1] > 1:
            unused[str(name)] = NAMES_ROWS
        elif columns:
            unused[str(name)] = "not chosen"
        elif reason := unsuitable(source, column, text or categorical):
            unused[str(name)] = reason
        elif name in metadata:
            unused[str(name)] = "survey metadata"
    used = list(columns) or [name for name in table.columns if name not in unused]
    if not used:
        reasons = listed(f"{name} ({reason})" for name, reason in unused.items())
        raise InputError(
            f"{source.name} has no column that this method can use: {reasons}. "
            "Name the columns with --columns, or check --separator and --header."
        )

    naming = table[[name for name in table.columns if unused.get(name) == NAMES_ROWS]]
    # SPSS and Stata hold the identifier 1000 as 1000.0.
    floats = naming.select_dtypes(float)
    naming = naming.assign(**{name: floats[name].convert_dtypes() for name in floats.columns})
    index = _made_unique(_row_names(naming, names))
    if not is_unnamed(table.index):
        heading = str(table.index.name or "name")
        naming.insert(0, heading + "_" * (heading in naming), table.index.to_flat_index())
    data = table[used].set_axis(index)
    for name, kind in zip(used, data.dtypes, strict=True):
        if categorical or (text and not source.is_scale(name)):
            data[name] = as_categories(source, name).set_axis(index)
        mixed = not categorical and kind == "object"
        if mixed and (fault := mistyped_cell(table[name].set_axis(index))):
            raise InputError(f"{fault} Correct it, list it as --missing, or --exclude the column.")
    return Selection(data, naming.reset_index(drop=True), unused)


def as_categories(source: Source, name: str) -> pd.Series:
    """A column of groups or answers: labels for codes, and all text if some is (1, 2, 3+)."""
    column = source.categories(name)
    return column.map(as_text, na_action="ignore") if mistyped_cell(column) else column


def _row_names(naming: pd.DataFrame, chosen: str | None) -> pd.Index:
    """The best of the names that the rows have: words, then the table's index, then numbers."""
    words = [name for name in naming.columns if not holds_numbers(naming[name])]
    index = naming.index.to_flat_index()
    if chosen is None and not is_numeric_dtype(index):
        return index
    best = [*filter(None, [chosen]), *words, *naming.columns]
    if not best:
        return index
    column = naming[best[0]]
    return column.astype(object if column.dtype == "category" else column.dtype).pipe(pd.Index)


def _made_unique(names: pd.Index) -> pd.Index:
    """Row numbers tell apart the rows whose names are shared or missing."""
    if not (unclear := names.duplicated(keep=False) | names.isna()).any():
        return names
    words = names.to_numpy(object, copy=True)
    for row in np.flatnonzero(unclear):
        words[row] = f"row {row + 1}" if pd.isna(words[row]) else f"{words[row]} (row {row + 1})"
    return pd.Series(words, name=names.name).pipe(pd.Index)
