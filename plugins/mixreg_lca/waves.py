"""Finds the waves in a wide or a long table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mixreg.arrays import Ints
from mixreg.data import variables
from mixreg.data.inputs import describe_row
from mixreg.errors import InputError
from mixreg.mixture.estimators import roles
from mixreg.mixture.estimators.people import People
from mixreg.settings import is_whole, one_or_several, whole_number

Layout: TypeAlias = dict[Any, dict[Any, Any]]
"""For each wave, in order, the column of each item that was asked in it."""

_MARKED = r"(?<![a-z])(?:wave|time|w|t)[_. ]?(\d+)"
_TRAILING = r"(\d+)$"
_TIME_WORDS = r"(?:pre|post|base(?:line)?|follow.?up|fu|before|after)(?:test)?(?![a-z])"
_SEPARATORS = "_.- "
_REMEDY = (
    "Name them like smoke_1, smoke_2, or set waves to the number of waves, to the text that marks "
    "each wave's columns, or to a list of each wave's columns. For a long table give id and wave."
)


@dataclass(frozen=True)
class Places(People):
    """The person and wave of each row of a table. A wide row stands for the first wave."""

    waves: Ints


def wide_layout(columns: Sequence[Any], waves: Any, named: bool) -> Layout:
    """The waves of a table with a row for each person, as the ``waves`` setting describes them."""
    if waves is None:
        layout = _from_names(columns, None) if named else _in_blocks(columns, len(columns))
        if layout is None:
            raise InputError(f"The columns' names do not show the waves. {_REMEDY}")
    elif is_whole(waves):
        layout = _from_names(columns, int(waves)) if named else None
        layout = layout or _in_blocks(columns, whole_number("waves", waves, 2))
    elif isinstance(waves, Mapping):
        layout = _from_lists(columns, waves)
    else:
        entries = one_or_several("waves", waves)
        if all(isinstance(entry, str) or is_whole(entry) for entry in entries):
            layout = _from_markers(columns, [int(e) if is_whole(e) else e for e in entries])
        else:
            layout = _from_lists(columns, dict(enumerate(entries, 1)))
    if len(layout) < 2:
        raise InputError(f"Transitions need two or more waves (n_features = {len(columns)}).")
    return layout


def wave_order(column: pd.Series, waves: Any) -> list[Any]:
    """The waves of a long table: as ``waves`` lists them, or else in their natural order."""
    if waves is not None and not is_whole(waves):
        order = one_or_several("waves", waves)
    else:
        order = variables.find_categories(column, np.ones(len(column), bool))
        if any(isinstance(wave, str) for wave in order) and not _is_ordered(column):
            order = _by_their_numbers(order, column.name)
    if len(order) < 2:
        raise InputError(f"Transitions need two or more waves, and {column.name!r} has one.")
    return order


def long_places(extras: dict[str, pd.DataFrame], order: list[Any]) -> Places:
    """From the columns ``id`` and ``wave``."""
    ids, waves = (roles.complete_column(extras, role) for role in ("id", "wave"))
    people, times = People.of(ids), variables.category_codes(waves, order)
    repeats = pd.Index(people.codes * len(order) + times).duplicated()
    if repeats.any():
        place = int(repeats.argmax())
        raise InputError(
            f"{ids.name} {ids.iloc[place]} has a second row for {waves.name} {waves.iloc[place]}: "
            f"{describe_row(ids.index, place)}. Keep one row for each person and wave."
        )
    return Places(people.codes, people.names, times)


def _is_ordered(column: pd.Series) -> bool:
    """Whether someone chose the order, as opposed to its being alphabetical by default."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return bool(pd.api.types.is_datetime64_any_dtype(column))
    return bool(column.dtype.ordered or not column.dtype.categories.is_monotonic_increasing)


def _by_their_numbers(waves: list[Any], name: Any) -> list[Any]:
    """'wave 2' before 'wave 10', and ISO dates; other text, such as 'pre', has no known order."""
    texts = list(map(str, waves))
    shapes = {re.sub(r"\d+", "#", text) for text in texts}
    is_iso = all(re.match(r"\d{4}\D", text) for text in texts)
    if len(shapes) > 1 or not (is_iso or shapes.pop().count("#") == 1):
        raise InputError(
            f"The order of the waves in {name!r} is not plain: {', '.join(texts)}. "
            "List them in order in waves."
        )
    return sorted(waves, key=lambda wave: list(map(int, re.findall(r"\d+", str(wave)))))


def _from_names(columns: Sequence[Any], n_waves: int | None) -> Layout | None:
    """Names such as smoke_t1 and w1_smoke, or else smoke_1 unless the number may be the item's."""
    for pattern in (_MARKED, _TRAILING):
        found = [re.search(pattern, str(name), re.IGNORECASE) for name in columns]
        layout: Layout = {}
        for name, match in zip(columns, found, strict=True):
            if match:
                item = _without(match.string, *match.span())
                layout.setdefault(int(match[1]), {})[item] = name
        items = set().union(*layout.values())
        if sum(map(len, layout.values())) < len(columns) or len(items) == len(columns):
            continue
        if pattern == _MARKED:
            if n_waves not in (None, len(layout)):
                raise InputError(f"The columns' names show {len(layout)} waves, not {n_waves}.")
            return dict(sorted(layout.items()))
        timed = any(re.match(_TIME_WORDS, item, re.IGNORECASE) for item in items)
        plain = len(items) > 1 and not any(re.search(r"\d", item) for item in items)
        if not timed and (plain if n_waves is None else n_waves == len(layout)):
            return dict(sorted(layout.items()))
    return None


def _from_markers(columns: Sequence[Any], markers: list[Any]) -> Layout:
    layout: Layout = {str(marker).strip(_SEPARATORS): {} for marker in markers}
    longest_first = sorted(map(str, markers), key=len, reverse=True)
    for name in columns:
        text = str(name)
        spans = [(m, len(text) - len(m), len(text)) for m in longest_first if text.endswith(m)]
        spans += [(m, 0, len(m)) for m in longest_first if text.startswith(m)]
        if not spans:
            raise InputError(
                f"Column {name!r} neither begins nor ends with one of the waves "
                f"{', '.join(map(str, markers))}. Leave it out, or rename it."
            )
        marker, start, stop = spans[0]
        wave, item = layout[marker.strip(_SEPARATORS)], _without(text, start, stop)
        if wave.setdefault(item, name) != name:
            raise InputError(f"{wave[item]!r} and {name!r} are the same item and wave. Rename one.")
    if empty := [wave for wave, asked in layout.items() if not asked]:
        raise InputError(f"No column's name begins or ends with the wave {empty[0]!r}.")
    return layout


def _in_blocks(columns: Sequence[Any], n_waves: int) -> Layout:
    n_items, rest = divmod(len(columns), n_waves)
    if rest:
        raise InputError(f"{len(columns)} columns do not make {n_waves} equal waves. {_REMEDY}")
    blocks = [columns[wave * n_items :][:n_items] for wave in range(n_waves)]
    return _from_lists(columns, dict(enumerate(blocks, 1)))


def _from_lists(columns: Sequence[Any], waves: Mapping[Any, Any]) -> Layout:
    """Items are matched by position, and named as at the first wave."""
    lists = [one_or_several("A wave", each) for each in waves.values()]
    listed = [name for each in lists for name in each]
    if unknown := [name for name in listed if name not in columns]:
        raise InputError(f"waves names {unknown[0]!r}, and the table has no such item.")
    if len(set(map(len, lists))) > 1 or len(set(listed)) < len(listed):
        raise InputError("Each wave must list its own columns for the same items, in one order.")
    return {
        wave: dict(zip(lists[0], each, strict=True))
        for wave, each in zip(waves, lists, strict=True)
    }


def _without(text: str, start: int, stop: int) -> str:
    return (text[:start].rstrip(_SEPARATORS) + text[stop:]).strip(_SEPARATORS) or "item"
