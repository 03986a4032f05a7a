"""Turns codes for missing values into gaps, in a table from any kind of file."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd

from mixreg.missing_codes import codes_in_frame
from mixreg.tables.numerals import value_of
from mixreg.tables.source import Source, as_text
from mixreg.words import listed

_MOST_CODES = 6


def mark_gaps(source: Source, missing: Sequence[str] | None) -> None:
    """Empty the cells that hold one of the ``missing`` codes, or by default a code of nines."""
    frame = source.frame
    found: dict[Any, list[Any]]
    if missing is None:
        found = codes_in_frame(frame)
    else:
        codes = [*missing, *filter(pd.notna, map(value_of, missing))]
        found = dict.fromkeys(frame.columns if codes else (), codes)
    for name, own in found.items():
        if (gaps := frame[name].isin(own)).any():
            source.count_gaps(name, Counter(map(as_text, frame[name][gaps].tolist())))
            column = frame[name].mask(gaps).infer_objects()
            is_category = isinstance(column.dtype, pd.CategoricalDtype)
            frame[name] = column.cat.remove_unused_categories() if is_category else column
    if source.gaps:
        counts = [
            f"{code!r} ({columns.total():,} in {listed(columns, 4)})"
            for code, columns in source.gaps.items()
        ]
        source.notes.append(
            f"Read as gaps: {listed(counts, _MOST_CODES)}. "
            "--missing (missing=) lists the codes for gaps, or takes none."
        )
