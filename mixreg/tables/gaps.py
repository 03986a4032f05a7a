"""Turns codes for missing values into gaps, in a table from any kind of file."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from mixreg.data.missing_codes import codes_in_frame
from mixreg.tables.numerals import value_of
from mixreg.tables.source import Source, as_text
from mixreg.words import listed


def with_gaps(source: Source, missing: Sequence[str] | None) -> Source:
    """Empty the cells that hold one of the ``missing`` codes, or by default a code of nines."""
    frame = source.frame
    given: list[Any] = [*(missing or ()), *filter(pd.notna, map(value_of, missing or ()))]
    found = codes_in_frame(frame) if missing is None else dict.fromkeys(frame, given)
    for name, own in found.items():
        if (gaps := frame[name].isin(own)).any():
            source.gaps.update((as_text(code), str(name)) for code in frame[name][gaps].tolist())
            column = frame[name].mask(gaps).infer_objects()
            is_category = isinstance(column.dtype, pd.CategoricalDtype)
            frame[name] = column.cat.remove_unused_categories() if is_category else column
    if codes := [code for code, _ in source.gaps]:
        counts = [_counted(code, source) for code in dict.fromkeys(codes)]
        remedy = "--missing (missing=) lists the codes for gaps, or takes none"
        source.notes.append(f"Read as gaps: {listed(counts, 6)}. {remedy}.")
    return source


def _counted(code: str, source: Source) -> str:
    counts = {name: n for (each, name), n in source.gaps.items() if each == code}
    return f"{code!r} ({sum(counts.values()):,} in {listed(counts, 4)})"
