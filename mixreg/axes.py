"""Labels for the axes of result tables."""

from collections.abc import Iterable
from functools import lru_cache

import pandas as pd


def text_axis(names: Iterable[str]) -> pd.Index:
    """An index of text. pandas takes longer to make one than a small table takes to fit."""
    return _made(tuple(names)).view()


@lru_cache(maxsize=64)
def _made(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)
