"""From a table and a formula to the numbers of a regression."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from mixreg import InputError
from mixreg.arrays import Bools, Floats
from mixreg.data.inputs import describe_row
from mixreg.mixture.responses import BINOMIAL, NORMAL, Response, successes
from mixreg.words import listed
from mixreg_regression import formulas
from mixreg_regression.formulas import Formula


def with_text_names(table: pd.DataFrame) -> pd.DataFrame:
    """A formula knows a column by its name as text."""
    return table.set_axis([*map(str, table.columns)], axis=1)


def require_columns(names: Iterable[str], columns: Iterable[Any]) -> None:
    """Refuse a formula that names a column which the table lacks."""
    known = [*map(str, columns)]
    if lacking := [name for name in names if name not in known]:
        raise InputError(
            f"The formula uses {lacking[0]!r}, and the table has no such column. Its columns are "
            f"{listed(known, 40)}."
        )


def response_values(
    formula: Formula, table: pd.DataFrame, response: Response, answers: list[Any] | None
) -> tuple[Floats, Floats]:
    """Each row's response and number of trials, with NaN for gaps."""
    parts, ones, binomial = formula.response, np.ones(len(table)), response.code == BINOMIAL
    if len(parts) > 1 + binomial:
        raise InputError(
            "The response must be one column, or for family='binomial' two: "
            "cbind(successes, failures)."
        )
    if answers is not None:
        return successes(parts[0].cells(table), answers), ones
    values = np.array([part.numbers(table) for part in parts])
    most = 1 if binomial and len(parts) == 1 else 2.0**53
    if response.code != NORMAL:
        wrong = (values < 0) | (values > most) | (values - np.floor(values) > 0)
        if wrong.any():
            row, part = np.argwhere(wrong.T)[0]
            needed = "0 or 1, or cbind(successes, failures)" if most == 1 else "a count: 0, 1, 2..."
            raise InputError(
                f"The response {parts[0].text} holds {values[part, row]:g} in "
                f"{describe_row(table.index, row)}, and this family needs {needed}. Correct the "
                "cell, or choose another family."
            )
    return values[0], values.sum(axis=0) if len(parts) > 1 else ones


def shared_terms(shared: Any, owners: dict[str, tuple[str, ...]], response: Response) -> Bools:
    """For each coefficient, and then any dispersion, whether ``shared`` names it or its term."""
    entries = [*owners.items(), *([(response.dispersion, None)] if response.dispersion else [])]
    chosen = np.zeros(len(entries), bool)
    for name in map(str, shared):
        found = [name == label or (name,) == term for label, term in entries]
        if not any(found):
            terms = [{*term} for term in formulas.parse(f"~ {name}", ()).terms]
            wanted = [term for term in terms if term] or terms
            known = [None if term is None else {*term} for _, term in entries]
            found = [term in wanted for term in known]
            if not all(term in known for term in wanted):
                raise InputError(
                    f"shared names {name!r}, which is not in the model. Choose from: "
                    f"{listed([label for label, _ in entries], 40)}."
                )
        chosen |= found
    return chosen


def varies(column: pd.Series) -> bool:
    """Whether it has two different values."""
    return column.iloc[:100].nunique() > 1 or column.nunique() > 1
