"""From a long or a wide table to people's measurements, and what those cannot support."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from mixreg import InputError
from mixreg.arrays import Floats, Ints
from mixreg.data import variables
from mixreg.data.inputs import describe_row, numeric_values
from mixreg.mixture.estimators import roles
from mixreg.mixture.estimators.people import People
from mixreg.mixture.families import require_in_range
from mixreg.mixture.responses import successes, two_answers
from mixreg.words import counted, listed
from mixreg_growth.visits import Visits

MOST_WAVES = 60
_FEWEST_RESTARTS = 8


@dataclass(frozen=True)
class Panel:
    """A table's people, and the time and value of each cell: rows x columns."""

    people: People
    times: Floats
    values: Floats

    @classmethod
    def of(
        cls,
        outcome: pd.DataFrame,
        people: People,
        times: Floats,
        family: str,
        answers: list[Any] | None,
    ) -> Self:
        """``times`` has one for each row of a long table, or for each column of a wide one."""
        if answers is not None:
            outcome = outcome.apply(successes, answers=answers)
        values = numeric_values(outcome, allow_gaps=True)
        if family != "normal":
            most = 1 if family == "binomial" else np.inf
            for name, y in zip(outcome, np.nan_to_num(values.T), strict=True):
                require_in_range(outcome[name], (y >= 0) & (y <= most) & (y % 1 == 0), family)
        times = np.broadcast_to(times.reshape(-1, values.shape[1]), values.shape)
        if (undated := np.isnan(times) & ~np.isnan(values)).any():
            row = describe_row(outcome.index, int(undated.argmax()))
            raise InputError(
                f"The time is empty in {row}, which has a value. Fill it, or drop the row."
            )
        return cls(people, times, values)

    def visits(self) -> Visits:
        """The cells that have a value."""
        codes: Ints = np.repeat(self.people.codes, self.values.shape[1])
        return Visits.of(codes, self.times.ravel(), self.values.ravel(), len(self.people.names))


def answers(outcome: pd.DataFrame) -> list[Any] | None:
    """The categories of a binomial outcome, over all its columns, unless it is numbers."""
    cells = pd.concat([own.dropna() for _, own in outcome.items()]).rename(outcome.columns[0])
    return two_answers(cells, np.ones(len(cells), bool))


def column_times(names: pd.Index) -> Floats:
    """Those of a wide table: its columns' names if they are all numbers, or else 0, 1, 2..."""
    times = _numbers(names)
    return np.arange(len(names), dtype=np.float64) if times is None else times


def spacing_notes(names: pd.Index) -> list[str]:
    """What is said of a wide table's columns with names such as day0, day1 and day7."""
    hinted = _numbers(re.sub(r"^\D+|\D+$", "", str(name)) for name in names)
    if hinted is None or _numbers(names) is not None:
        return []
    if ((steps := np.diff(hinted)) > 0).all() and np.allclose(steps, steps[:1]):
        return []
    return [
        f"The columns {listed(names)} count as the times 0, 1, 2... If the numbers in their names "
        "are the times, name them by those numbers alone."
    ]


def refuse_long(table: pd.DataFrame) -> None:
    """Refuse a wide table in which one column rises and starts again with each value of another."""
    if _numbers(table.columns) is not None:
        return
    head = table.iloc[:500]
    cells = np.where(head.isna(), np.nan, head.to_numpy(object)).T
    for name, same in zip(head, cells[:, 1:] == cells[:, :-1], strict=True):
        if _FEWEST_RESTARTS <= (~same).sum() <= same.sum():
            numbers = head.select_dtypes("number")
            rises = np.diff(numbers.to_numpy(np.float64, na_value=np.nan), axis=0).T > 0
            for time in numbers.columns[(rises == same).all(axis=1)]:
                raise InputError(
                    f"The table looks long, with people in {name!r} and times in {time!r}. Give "
                    "outcome, id and time; or if it is wide, name its columns by their times."
                )


def long_places(tables: dict[str, pd.DataFrame]) -> tuple[People, Floats]:
    """Each row's person and time, from the roles id and time."""
    ids, times = (roles.one_column(tables, role) for role in ("id", "time"))
    if times.dtype.kind in "mM":
        raise InputError(
            f"time is {times.name!r}, which holds dates or durations. Give it as a number, such "
            "as the years since the first visit."
        )
    return People.of(ids), variables.measurements(times)


def count_repeats(visits: Visits) -> int:
    """The measurements at a time for which their person has an earlier one."""
    times, same_person = visits.times, np.diff(visits.people) == 0
    if (same_person & (np.diff(times) < 0)).any():
        times = times[np.lexsort((times, visits.people))]
    return int((same_person & (np.diff(times) == 0)).sum())


def require_support(
    visits: Visits, times: Floats, degree: int, n_random: int, by_wave: bool, variable: Any
) -> None:
    """Refuse a model that no values at these distinct ``times`` could determine."""
    has = f"{variable!r} was measured at {counted(len(times), 'different time')}"
    if len(times) <= degree:
        raise InputError(
            f"{has} (n_features = {len(times)}), and a curve of degree {degree} needs "
            f"{degree + 1}. Lower the degree; or if the table is long, give outcome, id and time."
        )
    if np.ptp(visits.values) == 0:
        raise InputError(f"{variable!r} has one value throughout, so there is no curve to fit.")
    if n_random and visits.counts.max() < 2:
        raise InputError(
            "Nobody was measured twice, so random effects cannot be told from residuals. Check "
            "id, or set random=None."
        )
    if n_random == 2 and len(times) == 2 and not count_repeats(visits):
        raise InputError(
            f'{has}, so a random slope cannot be told from residuals. Set random="intercept".'
        )
    if by_wave and len(times) > MOST_WAVES:
        raise InputError(
            f"{has}, and residual_by_wave takes at most {MOST_WAVES}. Round the times to their "
            "waves, or leave it out."
        )


def _numbers(names: Iterable[Any]) -> Floats | None:
    """The names as numbers, if they all are."""
    numbers = np.asarray(pd.to_numeric([*map(str, names)], errors="coerce"), np.float64)
    return numbers if np.isfinite(numbers).all() else None
