"""From a user's table to coded answers."""

from collections.abc import Iterable, Sequence
from itertools import compress, pairwise
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Bools
from mixreg.data import variables
from mixreg.errors import InputError
from mixreg_lca.patterns import Answers


def all_categories(frame: pd.DataFrame, rows: Bools, as_in_r: bool) -> dict[Any, list[Any]]:
    """`item_categories` of each column."""
    if as_in_r or (scale := _common_scale(frame)) is None:
        return {name: item_categories(column, rows, as_in_r) for name, column in frame.items()}
    places, values = scale
    places = places if rows.all() else places[:, rows]
    given = np.transpose([(places == place).any(axis=1) for place in range(len(values))]).tolist()
    return {name: list(compress(values, own)) for name, own in zip(frame, given, strict=True)}


def item_categories(column: pd.Series, rows: Bools, as_in_r: bool = False) -> list[Any]:
    """The answers given in ``rows``. poLCA also counts the unused codes below the largest."""
    if not as_in_r and is_measurement(column, rows):
        _refuse_measurement(column[rows])
    found = variables.find_answers(column, rows)
    if not as_in_r or len(found) < 2:
        return found
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = pd.Series(
            pd.Categorical(column.cat.categories, column.cat.categories), name=column.name
        )
        upto = np.arange(len(levels)) <= column.cat.codes.to_numpy()[rows].max()
        return variables.find_categories(levels, upto)
    if all(type(value) is int and value > 0 for value in found):
        if found[-1] > variables.MOST_CATEGORIES:
            raise InputError(
                f"Column {column.name!r} holds the code {found[-1]}, so poLCA would give it "
                f"{found[-1]} categories. Number the answers from 1, and leave gaps empty."
            )
        return list(range(1, found[-1] + 1))
    return found


def pooled_categories(
    columns: Iterable[tuple[Any, pd.Series]], rows: Bools, item: Any
) -> list[Any]:
    """The answers to one item in any of its ``columns``, which must be coded alike."""
    each = {name: (column, item_categories(column, rows)) for name, column in columns}
    first, *others = (found for _, found in each.values())
    if all(found == first for found in others):
        return first
    answered = {name: set(found) for name, (_, found) in each.items() if len(found) > 1}
    for (name, own), (other, theirs) in pairwise(answered.items()):
        if not own & theirs:
            raise InputError(
                f"{name!r} and {other!r} are taken as one item, and have no answer in common. "
                "Code them alike, or set waves."
            )
    pooled = pd.concat([column[rows].drop_duplicates() for column, _ in each.values()])
    return variables.find_categories(pooled.rename(item), np.ones(len(pooled), bool))


def coded(frame: pd.DataFrame, categories: Sequence[list[Any]], strict: bool = True) -> Answers:
    """Items x rows. Unless ``strict``, an answer outside an item's categories is a gap."""
    answers = np.empty(frame.shape[::-1], np.int8)
    if (scale := _common_scale(frame)) is not None:
        places, values = scale
        for j, own in enumerate(categories):
            codes = [own.index(value) if value in own else -2 for value in values]
            answers[j] = places[j] if own == values else np.array([*codes, -1], np.int8)[places[j]]
        if answers.min() >= -1:  # Otherwise some answer is new, or is known in another form.
            return answers
    for j, ((_, column), own) in enumerate(zip(frame.items(), categories, strict=True)):
        answers[j] = variables.category_codes(column, own, strict)
    return answers


def decoded(answers: Answers, categories: dict[Any, list[Any]]) -> pd.DataFrame:
    """Undo `coded`, for answers without gaps."""
    pairs = zip(categories.items(), answers, strict=True)
    return pd.DataFrame({name: pd.Index(own)[codes] for (name, own), codes in pairs})


def is_measurement(column: pd.Series, rows: Bools) -> bool:
    """Whether it has too many different numbers in ``rows`` to be taken as categories."""
    return variables.holds_numbers(column) and column[rows].nunique() > variables.FEW_VALUES


def _refuse_measurement(column: pd.Series) -> None:
    """Each of its values would get a probability in each class, and BIC would count them all."""
    raise InputError(
        f"Column {column.name!r} has {column.nunique():,} different values, from {column.min():g} "
        f"to {column.max():g}, like a measurement or an identifier. Fit measurements beside "
        "categories with Mixture, or leave it out, or name it in categorical if each number "
        "is an answer."
    )


def _common_scale(frame: pd.DataFrame) -> tuple[Answers, list[Any]] | None:
    """For the usual table, of truth values or a few whole numbers, which can be read all at once:
    items x rows of each cell's place among those values (-1 for a gap), and the values."""
    kinds = {dtype.kind if isinstance(dtype, np.dtype) else "O" for dtype in set(frame.dtypes)}
    if frame.empty or not (kinds == {"b"} or kinds <= set("iuf")):
        return None
    cells = frame.to_numpy().T
    if kinds == {"b"}:
        return cells.astype(np.int8, order="C"), [False, True]
    low, high = (float(extreme.reduce(cells, axis=None)) for extreme in (np.fmin, np.fmax))
    if not (low >= 0 and high < variables.FEW_VALUES):
        return None
    with np.errstate(invalid="ignore"):
        places = cells.astype(np.int8, order="C")
    if "f" in kinds:
        gaps = np.isnan(cells)
        if not ((places == cells) | gaps).all():
            return None
        places[gaps] = -1
    return places, list(range(int(high) + 1))
