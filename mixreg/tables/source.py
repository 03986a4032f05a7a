"""What a reader is told, and what it hands back."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_list_like

from mixreg.errors import InputError
from mixreg.inputs import describe_row
from mixreg.settings import whole_numbers

_SCALE_WORDS = re.compile(
    r"agree|satisf|likely|important|\b(never|rarely|often|always|very|not at all|low|high|poor)\b",
    re.I,
)


@dataclass(frozen=True)
class Format:
    """What the user says about a file. `mixreg.read_table` describes the fields."""

    sheet: str | None = None
    header: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    missing: tuple[str, ...] | None = None
    skip: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.separator is not None and not (
            len(self.separator) == 1 and self.separator.isascii() and self.separator not in '"\r\n'
        ):
            raise InputError(
                f"separator must be one character such as ';', not {self.separator!r}."
            )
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
    gaps: dict[str, Counter[str]] = field(default_factory=dict)
    """For each code that was read as a gap, its count in each column."""

    def count_gaps(self, name: str, codes: Counter[str]) -> None:
        """Add a column's codes to `gaps`."""
        for code, count in codes.items():
            self.gaps.setdefault(code, Counter())[name] += count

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


def codes_of(missing: Any) -> tuple[str, ...] | None:
    """`Format.missing`, from one code or several. The word "none" alone means no codes."""
    if missing is None:
        return None
    codes = tuple(as_text(code).strip() for code in np.array(missing, object).ravel())
    return () if codes == ("none",) else codes


def lines_of(skip: Any) -> tuple[int, ...] | None:
    """`Format.skip`, from one line or several, or the word "none"."""
    if skip is None:
        return None
    lines = list(skip) if is_list_like(skip) else [skip]
    return () if lines in ([], ["none"]) else tuple(whole_numbers("skip", lines))


def chosen_part(names: Sequence[str], sheet: str, noun: str) -> str:
    """The sheet or R object that ``sheet`` gives by its name, or by its number from 1."""
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    if sheet not in names and sheet not in numbered:
        raise InputError(f"There is no {noun} {sheet!r}. Choose from: {', '.join(names)}.")
    return sheet if sheet in names else numbered[sheet]
