"""What a reader is told, and what it hands back."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_list_like

from mixreg.data.inputs import describe_row
from mixreg.errors import InputError
from mixreg.settings import whole_number

_SCALE_WORDS = re.compile(
    r"agree|satisf|likely|important|\b(never|rarely|often|always|very|not at all|low|high|poor)\b",
    re.I,
)


@dataclass
class Precedent:
    """How a fit's file was read. New rows are read alike, whatever their neighbours hold."""

    missing: list[str] | None = None
    codes: dict[str, list[float]] = field(default_factory=dict)
    """Those of nines that were found in each column."""
    unticked: dict[str, Any] = field(default_factory=dict)
    """What a blank means in each tick box."""
    header: list[list[str]] = field(default_factory=list)


@dataclass
class Format:
    """What the user says about a file. `mixreg.read_table` describes the fields."""

    sheet: str | int | None = None
    header: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    missing: Any = None
    skip: Any = None
    like: Precedent | None = None

    def __post_init__(self) -> None:
        if self.missing is None and self.like is not None:
            self.missing = self.like.missing
        if self.missing is not None:
            self.missing = [as_text(code).strip() for code in _some_or_none(self.missing)]
        if self.skip is not None:
            self.skip = [whole_number("skip", line) for line in _some_or_none(self.skip)]
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        mark = self.separator
        if mark is not None and not (len(mark) == 1 and mark.isascii() and mark not in '"\r\n'):
            raise InputError(f"separator must be one character such as ';', not {mark!r}.")
        if self.header is not None and self.header < 0:
            raise InputError(f"header must be a line number, or 0 for none, not {self.header}.")


@dataclass
class Source:
    """A table, and what its file says beyond the cells."""

    frame: pd.DataFrame
    """Labelled values are their codes here."""
    name: str = "the table"
    notes: list[str] = field(default_factory=list)
    """What was skipped or assumed in reading."""
    value_labels: dict[str, Mapping[Any, str]] = field(default_factory=dict)
    measures: Mapping[str, str] = field(default_factory=dict)
    """SPSS's level of measurement for each column: nominal, ordinal, scale or unknown."""
    gaps: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How often each code was read as a gap, in each column."""
    precedent: Precedent = field(default_factory=Precedent)

    def is_fully_labelled(self, name: str) -> bool:
        """Whether every value in a column has a label."""
        labels = self.value_labels.get(name)
        return bool(labels) and bool(self.frame[name].dropna().isin(list(labels or ())).all())

    def is_scale(self, name: str) -> bool:
        """Whether a column holds amounts (1 = disagree ... 5 = agree), not codes (3 = Wales)."""
        if not self.is_fully_labelled(name) or self.measures.get(name) in ("ordinal", "scale"):
            return True
        labels = self.value_labels[name]
        shared = sum(other == labels for other in self.value_labels.values()) > 1
        return shared or bool(_SCALE_WORDS.search(" ".join(map(str, labels.values()))))

    def categories(self, name: str) -> pd.Series:
        """A column with labels in place of any codes, in the order of the codes."""
        column = self.frame[name]
        if name not in self.value_labels:
            return column
        coded = column.astype("category")
        codes = list(coded.cat.categories)
        words = [self.value_labels[name].get(code) or as_text(code) for code in codes]
        if len(set(words)) < len(words):
            words = [f"{word} ({as_text(code)})" for word, code in zip(words, codes, strict=True)]
        return coded.cat.rename_categories(words)


def mistyped_cell(column: pd.Series) -> str | None:
    """For a column of numbers that also holds text, a sentence that names the first such cell."""
    if column.dtype != object or not infer_dtype(column).startswith("mixed"):
        return None
    is_text = np.array([isinstance(cell, str) for cell in column])
    if not 0 < is_text.sum() < column.count():
        return None
    first = int(is_text.argmax())
    more = f" and text in {is_text.sum() - 1} more" if is_text.sum() > 1 else ""
    return (
        f"Column {column.name!r} holds numbers, but {column.iloc[first]!r} in "
        f"{describe_row(column.index, first)}{more}."
    )


def as_text(cell: object) -> str:
    """A cell as its owner typed it: a spreadsheet holds 12 as 12.0."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _some_or_none(given: Any) -> list[Any]:
    values = list(given) if is_list_like(given) else [given]
    return [] if values == ["none"] else values


def chosen_part(names: Sequence[str], sheet: str | int, noun: str) -> str:
    """The sheet or R object that ``sheet`` gives by its name, or by its number from 1."""
    known = {str(number): name for number, name in enumerate(names, 1)} | {n: n for n in names}
    if str(sheet) not in known:
        raise InputError(f"There is no {noun} {sheet!r}. Choose from: {', '.join(names)}.")
    return known[str(sheet)]
