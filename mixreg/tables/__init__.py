"""Reading tables from files."""

from pathlib import Path

import pandas as pd

from mixreg import datasets
from mixreg.errors import InputError


def read_table(source: str | Path) -> pd.DataFrame:
    """Read a CSV file, or a bundled data set by its name."""
    if not Path(source).exists() and source in datasets.names():
        return datasets.load(str(source))
    try:
        return pd.read_csv(Path(source), float_precision="round_trip")
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {source}: {error}") from error
