"""Turns codes for missing values into gaps, in a table from any kind of file."""

from typing import Any

import pandas as pd

from mixreg.data.missing_codes import codes_in_frame
from mixreg.tables.numerals import value_of
from mixreg.tables.source import Format, Source, as_text
from mixreg.words import listed


def with_gaps(source: Source, form: Format) -> Source:
    """Fill the blanks of tick boxes, and empty the cells that hold a code for a gap."""
    frame, kept = source.frame, source.precedent
    kept.unticked = _unticked(source, form) if form.like is None else form.like.unticked
    if boxes := [name for name in frame.columns if name in kept.unticked]:
        for name in boxes:
            frame[name] = [kept.unticked[name] if pd.isna(cell) else cell for cell in frame[name]]
        source.notes.append(f"Blank means not ticked in {listed(boxes)}.")
    kept.missing, kept.codes = form.missing, _nines(source, form) if form.missing is None else {}
    given = [*(form.missing or ()), *filter(pd.notna, map(value_of, form.missing or ()))]
    for name in frame.columns if given else kept.codes:
        if (gaps := frame[name].isin(given or kept.codes[name])).any():
            source.gaps.update((as_text(code), name) for code in frame[name][gaps].tolist())
            column = frame[name].mask(gaps).infer_objects()
            is_category = isinstance(column.dtype, pd.CategoricalDtype)
            frame[name] = column.cat.remove_unused_categories() if is_category else column
    if counts := [f"{code!r} ({n:,} in {name})" for (code, name), n in source.gaps.items()]:
        remedy = "--missing (missing=) lists the codes for gaps, or takes none"
        source.notes.append(f"Read as gaps: {listed(counts, 6)}. {remedy}.")
    return source


def _unticked(source: Source, form: Format) -> dict[str, Any]:
    """A tick box is blank or holds one mark: its name or an x, or among many rows any word or 1."""
    found: dict[str, Any] = {}
    coded = {name for _, name in source.gaps}
    is_typed_in = source.precedent.header and "" not in (form.missing or ())
    for name in source.frame.columns[source.frame.isna().any()] if is_typed_in else ():
        if (column := source.frame[name]).head(100).nunique() > 1:
            continue  # Listing a long column's values is slow.
        marks = column.dropna().unique()
        if len(marks) == 1 and name not in coded:
            many = len(column) >= 10 and column.isna().mean() >= 0.1
            if marks[0] in (name, "x", "X", "✓") or (many and isinstance(marks[0], str)):
                found[name] = "not ticked"
            elif many and marks[0] == 1:
                found[name] = 0.0 if column.dtype.kind == "f" else False
    return found


def _nines(source: Source, form: Format) -> dict[str, list[float]]:
    suspects = codes_in_frame(source.frame, least_cells=1)
    found = suspects and codes_in_frame(source.frame)
    for name, (code, *_) in suspects.items():
        if name not in found and abs(code) >= 999 and form.like is None:
            lone = f"One {as_text(code)} in {name}, far from the other values, is read as a number."
            source.notes.append(f"{lone} If it stands for a gap, list it as --missing (missing=).")
    if form.like is None:
        return found
    # A few new rows say little of a column's range, so only a long code is newly believed.
    new = {name: [code for code in own if abs(code) >= 999] for name, own in found.items()}
    return {
        name: new.get(name, []) + form.like.codes.get(name, []) for name in source.frame.columns
    }
