"""The data sets of the textbook examples. They are bundled: nothing is downloaded."""

from importlib.resources import files
from typing import Any

import pandas as pd

from mixreg.datasets.catalogue import DATA_SETS, DataSet
from mixreg.settings import choice

# Before 3.1, pandas' default parser can be off in the last bit. From then on the option warns.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT_FLOATS: dict[str, Any] = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}


def names() -> list[str]:
    """The names that `load` takes."""
    return list(DATA_SETS)


def is_bundled(name: str) -> bool:
    """Whether `load` knows this name, in any letter case."""
    return name.casefold() in map(str.casefold, DATA_SETS)


def describe(name: str) -> DataSet:
    """What a data set holds, whom to credit, and its licence."""
    return DATA_SETS[choice("The data set", name, DATA_SETS)]


def load(name: str) -> pd.DataFrame:
    """A data set under R's column names. Columns that name or group the rows are categorical."""
    entry = describe(name)
    with files(__name__).joinpath("files", f"{entry.name}.csv").open("rb") as source:
        table: pd.DataFrame = pd.read_csv(source, **_EXACT_FLOATS)
    if table.columns[0] == "Unnamed: 0":
        table = table.set_index("Unnamed: 0").rename_axis(None)
    for column, levels in entry.factors.items():
        table[column] = pd.Categorical(table[column], levels)
    return table.copy()  # Joins the columns into one block, so that taking rows is quick.
