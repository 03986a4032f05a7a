"""Long tables, in which a person has several rows and one class."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from mixreg.arrays import Bools, Ints
from mixreg.data import variables
from mixreg.data.inputs import describe_row
from mixreg.errors import InputError


@dataclass(frozen=True)
class People:
    """Each row's person, from 0 in order of appearance, and the people's names."""

    codes: Ints
    names: pd.Index

    @classmethod
    def of(cls, ids: pd.Series) -> Self:
        """From a column of identifiers, which must have no gap."""
        if not (present := variables.present(ids.to_frame())).all():
            row = describe_row(ids.index, int(present.argmin()))
            raise InputError(
                f"id is {ids.name!r}, which is empty in {row}. Fill it, or drop the row."
            )
        codes, names = pd.factorize(ids)
        return cls(codes.astype(np.int64), pd.Index(names, name=ids.name))

    def first_values(self, table: pd.DataFrame) -> pd.DataFrame:
        """A row for each person, with the first value that they have in each column."""
        firsts = table if len(table) == len(self.names) else table.groupby(self.codes).first()
        return firsts.set_axis(self.names)

    def one_each(self, table: pd.DataFrame, role: str) -> pd.DataFrame:
        """A row for each person, of columns that describe people. One row may give the value."""
        for name, counts in table.groupby(self.codes).nunique().items():
            if counts.max() > 1:
                raise InputError(
                    f"{role} has {name!r}, which differs between the rows of person "
                    f"{self.names[int(counts.argmax())]}. Give each person one value, such as "
                    "the first."
                )
        return self.first_values(table)


def gathered(people: Ints, kept: Bools, n_people: int) -> tuple[Ints, Ints]:
    """The places of the ``kept`` rows, person by person; and how many each person has."""
    places = np.flatnonzero(kept)
    people = people[places]
    return places[np.argsort(people, kind="stable")], np.bincount(people, minlength=n_people)


def spans(firsts: Ints, counts: Ints) -> Ints:
    """In turn, the ``counts[i]`` places from ``firsts[i]`` on."""
    shifts = firsts - (counts.cumsum() - counts)
    return np.asarray(np.repeat(shifts, counts) + np.arange(counts.sum()))
