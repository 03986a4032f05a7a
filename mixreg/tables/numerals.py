"""The ways in which numbers, and missing ones, are written."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mixreg.arrays import Floats
from mixreg.tables.grid import Text, matches, normalised

MISSING_TEXT = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "#NULL!", ".", "?")
FLAG = r"(?: [bcdefprsuz]{1,3}| @[A-Z]| ?\*+)"
"""A footnote's mark after a number, as in official statistics: 1.9 p is a provisional 1.9."""
# Among words, these may be answers. Among numbers they are not: a word for nothing, a placeholder
# of punctuation, or a spreadsheet's error.
_MISSING_NUMBER = re.compile(
    rf"|<?n[./]?a\.?>?|-?nan|null|none|missing|\\n|[-–—.:*?_]+{FLAG}?|#[^\W\d][\w/]*[!?]?", re.I
)
_SPACERS = " \u00a0\u2009\u202f'’"  # They group digits.
_UNIT = r"^[$€£¥]\s*|\s*[$€£¥%]$"
# Other ways to write a minus sign: typographic, in brackets, and after the number.
_SIGNS = (("^[−–]", "-"), (r"^\(([0-9.,]+)\)$", r"-\1"), (r"^([0-9.,]+)-$", r"-\1"))


def _pattern(decimal: str, grouping: str) -> str:
    plain = rf"(?:[0-9]+(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    # A first group never starts with 0, so 0,125 is never 125.
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{grouping}{_SPACERS}][0-9]{{3}})+(?:[{decimal}][0-9]*)?"
    return rf"[-+]?(?:{plain}|{grouped}|(?i:inf|infinity))"


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
"""A number, for each decimal mark."""
TWO_WAYS = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_NUMBER = re.compile(f"(?:{'|'.join(PATTERNS.values())}){FLAG}?")
_DRESSED = re.compile("[$€£¥%−–)]|-$")


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    if _DRESSED.search(cell):
        for pattern, plain in ((_UNIT, ""), *_SIGNS):
            cell = re.sub(pattern, plain, cell.strip())
    return bool(_NUMBER.fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Whether a cell among numbers usually stands for a missing one."""
    return bool(_MISSING_NUMBER.fullmatch(cell))


def value_of(cell: str) -> float:
    """A number that has one mark at most, taken as the decimal one; NaN for any other cell."""
    with suppress(ValueError):
        return float(cell.replace(",", "."))
    return np.nan


def undressed(text: Text, drop_unit: bool) -> Text:
    """The cells with plain digits and minus signs."""
    text = normalised(text, "NFKC")
    # 5% beside 0.05 is a mistake, so a unit goes only if every cell has it.
    if drop_unit and pc.all(pc.match_substring_regex(text, _UNIT)).as_py():
        text = pc.replace_substring_regex(text, _UNIT, "")
    for pattern, sign in _SIGNS:
        text = pc.replace_substring_regex(text, pattern, sign)
    return text


def plain_floats(text: Text, mark: str) -> Floats | None:
    """The correctly rounded values, if each cell is written as programs write numbers."""
    if mark == ",":
        if pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".")
    with suppress(pa.ArrowInvalid):
        return np.asarray(text.cast(pa.float64()))
    return None


def grouped_floats(text: Text, mark: str) -> Floats:
    """The values of numbers that may have groups of digits; NaN for cells that are none."""
    valid, values = matches(text, PATTERNS[mark]), np.full(len(text), np.nan)
    digits = pc.replace_substring_regex(text.filter(valid), f"[^-+0-9a-zA-Z{mark}]", "")
    values[valid] = plain_floats(digits, mark)
    return values
