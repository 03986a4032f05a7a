"""Names for a fit's classes. Results count classes from 1, and get the names as they are shown."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from mixreg.errors import InputError
from mixreg.settings import is_whole
from mixreg.storage.z_scored import estimator_of
from mixreg.summary import Summary
from mixreg.words import counted

Names = Mapping[int, str]
Model = TypeVar("Model")

AXES = ("class", "cluster", "assigned", "from", "to", "minus", "path")
"""What a table calls an axis whose entries are classes."""
_LONGEST = 60
_IN_PROSE = re.compile(r"\b(?:[Cc]lass|[Cc]luster) (\d+)\b")
_PATH = re.compile(r"\d+( → \d+)*")
_being_drawn: ContextVar[Names | None] = ContextVar("class_names", default=None)


def name_classes(fit: Model, names: Any) -> Model:
    """Name the classes of a fit, for its summary, plots, report and model file.

    Parameters
    ----------
    fit : estimator
        Any fitted clusterer. A new ``fit`` may number its classes anew, so it drops the names.
    names : list of str, dict or None
        A name for each class in order, or ``{number: name}`` for some, from 1. None removes them.

    Returns
    -------
    estimator
        ``fit``, whose ``class_names_`` now maps each number to its name.

    Examples
    --------
    >>> fit = mixreg.KMeans(2).fit(mixreg.datasets.load("faithful"))
    >>> mixreg.name_classes(fit, {2: "short"}).class_names_
    {1: '1', 2: 'short'}
    """
    estimator = estimator_of(fit)
    if names is None:
        vars(estimator).pop("class_names_", None)
    else:
        estimator.class_names_ = checked(names, _n_classes(estimator))
    return fit


def checked(names: Any, count: int) -> dict[int, str]:
    """A name for each of ``count`` classes. One that was not given a name keeps its number."""
    numbers, has = range(1, count + 1), f"The fit has {counted(count, 'class')}"
    if isinstance(names, pd.Series):
        names = names.tolist()
    if not isinstance(names, Mapping):
        if np.ndim(names) != 1 or len(names) != count:
            raise InputError(
                f"{has}, and the names are {names!r}. Give a name for each class in order, or "
                "name some by their numbers."
            )
        names = dict(zip(numbers, names, strict=True))
    for number, name in names.items():
        if not is_whole(number) or number not in numbers:
            raise InputError(f"{has}, numbered from 1, so there is no class {number!r} to name.")
        if not isinstance(name, str) or not 0 < len(name.strip()) <= _LONGEST:
            raise InputError(
                f"The name of class {number} must be text of 1 to {_LONGEST} characters, "
                f"not {name!r}."
            )
    every = {number: str(names.get(number, number)).strip() for number in numbers}
    taken = pd.Index([*every.values()])
    if taken.has_duplicates:
        raise InputError(
            f"Two classes would be called {taken[taken.duplicated()][0]!r}. Rename one."
        )
    return every


def _n_classes(fit: Any) -> int:
    if hasattr(fit, "classes_"):
        raise InputError("A classifier's classes have the names of its labels. Rename those.")
    if isinstance(clusters := getattr(fit, "clusters_", None), pd.Series):
        return int(clusters.cat.categories.max())
    if hasattr(fit, "labels_"):
        labels = np.asarray(fit.labels_)
        return int(labels.max()) + 1 if labels.dtype.kind in "iuf" else len(set(labels))
    for name in ("weights_", "cluster_centers_"):
        if hasattr(fit, name):
            return len(getattr(fit, name))
    raise InputError(f"This {type(fit).__name__} has no classes to name. Call fit first.")


def names_of(model: Any) -> Names:
    """A fit's names; none if it has not been given any."""
    return getattr(estimator_of(model), "class_names_", None) or {}


def unnamed(fit: Model) -> Model:
    """The fit, or a copy of it that has no names."""
    return name_classes(copy(fit), None) if names_of(fit) else fit


def label(number: int, names: Names) -> str:
    """What a reader sees for a class."""
    return names.get(number) or str(number or ("0" if "noise" in names.values() else "noise"))


@contextmanager
def drawn_with(names: Names) -> Iterator[None]:
    """Give `drawn_label` these names, so that no plot has to pass them down."""
    token = _being_drawn.set(names or _being_drawn.get())
    try:
        yield
    finally:
        _being_drawn.reset(token)


def drawn_label(number: int) -> str:
    """The `label` of a class of the fit that is being drawn."""
    return label(number, _being_drawn.get() or {})


def named_table(table: pd.DataFrame, names: Names) -> pd.DataFrame:
    """``table`` with names for numbers, on its `AXES` and in a column "class" or "cluster"."""

    def name(entry: Any) -> Any:
        if not _PATH.fullmatch(str(entry)):
            return entry
        return " → ".join(label(int(number), names) for number in str(entry).split(" → "))

    if not names:
        return table
    table = table.copy()
    for column in AXES[:2]:
        if table.columns.tolist().count(column) == 1 and table[column].dtype.kind in "iuO":
            table[column] = table[column].astype(object).map(name)
    for axis, labels in enumerate(table.axes):
        for level in (level for level in labels.names if level in AXES):
            table = table.rename(name, axis=axis, level=level)  # type: ignore[call-overload]
    return table


def named_summary(summary: Summary, names: Names) -> Summary:
    """``summary`` with `named_table`s. Its sentences keep a class's number, and add its name."""

    def with_name(found: re.Match[str]) -> str:
        name = names.get(int(found[1]), found[1])
        return found[0] if name == found[1] else f"{found[0]} “{name}”"

    def prose(text: str) -> str:
        return _IN_PROSE.sub(with_name, text)

    if not names:
        return summary
    tables, appendix = (
        {prose(title): named_table(table, names) for title, table in part.items()}
        for part in (summary.tables, summary.appendix)
    )
    key = ", ".join(f"{number} = {name}" for number, name in names.items() if name != str(number))
    return replace(
        summary,
        headline=prose(summary.headline),
        facts={"Names": key, **summary.facts},
        tables=tables,
        notes=list(map(prose, summary.notes)),
        uncut=list(map(prose, summary.uncut)),
        appendix=appendix,
    )


def named_rows(rows: pd.DataFrame, names: Names) -> pd.DataFrame:
    """Each row's results, with the name beside each class number, and on each probability."""
    if not names:
        return rows
    every, columns = {number: label(number, names) for number in (0, *names)}, {}
    for heading, column in rows.items():
        if found := re.fullmatch(r"(probability_)(\d+)(_.*)?", str(heading)):
            heading = f"{found[1]}{label(int(found[2]), names)}{found[3] or ''}"
        columns[heading] = column.array
        if re.fullmatch("cluster|class_.*", str(heading)):
            columns[f"{heading}_name"] = column.astype("category").map(every.get).array
    return pd.DataFrame(columns, rows.index)
