"""The ways in which numbers, and missing ones, are written."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mixreg.arrays import Floats
from mixreg.tables.grid import Text, bytes_of, ends_in_digit, matches, normalised, only, only_in

MISSING_TEXT = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "#NULL!", ".", "?"]
# Among words, these may be answers. Among numbers they are not.
_MISSING_NUMBER = {cell.casefold() for cell in MISSING_TEXT} | {
    *("none", "missing", "n.a.", "n.a", "-", "--", "–", "—", "..", "...", "#nv", "\\n", "-nan")
}
_MISSING_NUMBERS = pa.array(sorted(_MISSING_NUMBER))
_GAPS = " \u00a0\u2009\u202f'’"  # The spaces and apostrophes that group digits.
_UNIT = r"^[$€£¥]\s*|\s*[$€£¥%]$"
# Other ways to write a minus sign: typographic, in brackets, and after the number.
_SIGNS = (("^[−–]", "-"), (r"^\(([0-9.,]+)\)$", r"-\1"), (r"^([0-9.,]+)-$", r"-\1"))
_MAY_HAVE_UNIT_OR_SIGN = re.compile("[$€£¥%−–)]|-$")
_TO_FLOAT = pc.CastOptions.safe(pa.float64())


def _pattern(decimal: str, grouping: str = "") -> str:
    plain = rf"(?:[0-9]+(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    # A first group never starts with 0, so 0,125 is never 125.
    grouped = rf"|[1-9][0-9]{{0,2}}(?:[{grouping}{_GAPS}][0-9]{{3}})+(?:[{decimal}][0-9]*)?"
    return rf"[-+]?(?:{plain}{grouped * bool(grouping)}|(?i:inf|infinity))"


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
"""A number, for each decimal mark."""
UNGROUPED = _pattern(".,")
TWO_WAYS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_NUMBER = re.compile("|".join(PATTERNS.values()))


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    cell = cell.strip()
    if _MAY_HAVE_UNIT_OR_SIGN.search(cell):
        for pattern, plain in ((_UNIT, ""), *_SIGNS):
            cell = re.sub(pattern, plain, cell.strip())
    return bool(_NUMBER.fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Whether a cell among numbers stands for a missing one."""
    return cell.strip().casefold() in _MISSING_NUMBER


def without_missing(text: Text) -> Text:
    """Nulls in place of the cells that `is_missing`."""
    return pa.chunked_array([_without_missing(chunk) for chunk in text.chunks], text.type)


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
    """The correctly rounded values, if each cell is missing or written as programs write."""
    values, start, has_gaps = np.empty(len(text)), 0, False
    for chunk in text.chunks:
        found = None if has_gaps else _cast(chunk, mark)
        if found is None:
            found, has_gaps = _cast(_without_missing(chunk), mark), True
        if found is None:
            return None
        values[start : start + len(chunk)] = found
        start += len(chunk)
    return values


def grouped_floats(text: Text, mark: str) -> tuple[Floats, np.ndarray]:
    """The values of numbers that may have groups of digits, and which cells are no such number."""
    valid = matches(text, PATTERNS[mark])
    digits = pc.replace_substring_regex(only(text, valid), f"[^-+0-9a-zA-Z{mark}]", "")
    values = plain_floats(digits, mark)
    assert values is not None
    return values, ~valid & np.asarray(text.is_valid())


def _without_missing(chunk: pa.Array) -> pa.Array:
    kept = ends_in_digit(chunk)
    others = np.flatnonzero(~kept)
    kept[others] = ~np.asarray(pc.is_in(pc.ascii_lower(chunk.take(others)), _MISSING_NUMBERS))
    return only_in(chunk, kept)


def _cast(chunk: pa.Array, mark: str) -> Floats | None:
    if mark == "," and len(chunk):
        chunk = _with_marks_swapped(chunk)
    with suppress(pa.ArrowInvalid):
        return np.asarray(pc.call_function("cast", [chunk], _TO_FLOAT))
    return None


def _with_marks_swapped(chunk: pa.Array) -> pa.Array:
    """Arrow reads decimal points alone. In ASCII, one bit tells a comma from a point."""
    chunk = pa.concat_arrays([chunk])  # Its bytes now start with its first cell.
    cells, bit = bytes_of(chunk), np.int8(ord(".") ^ ord(","))
    swapped = cells ^ ((cells | bit) == ord(".")) * bit
    return pa.Array.from_buffers(
        chunk.type, len(chunk), [*chunk.buffers()[:2], pa.py_buffer(swapped)]
    )
