"""Long tables, in which a person has several rows and one class."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from mixreg.arrays import Ints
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
        return table.groupby(self.codes).first().set_axis(self.names)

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
