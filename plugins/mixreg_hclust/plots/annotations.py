"""The coloured bars that say something of each row or column of a heat map."""

from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba_array
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from mixreg.arrays import Floats, Ints
from mixreg.data.inputs import as_frame
from mixreg.data.row_names import is_unnamed
from mixreg.errors import InputError
from mixreg.plots.style import cluster_colour
from mixreg.words import listed

_MOST_IN_KEY = 12
_PALETTES = ("Set2", "Set1", "Accent", "Dark2")
_SHADES = ("Purples", "Greys", "Greens")


@dataclass
class Bar:
    """A colour for each object, and what the colours mean."""

    name: object
    colours: Floats
    key: dict[object, Any]


def cluster_bar(numbers: Ints, names: dict[int, str] | None = None) -> Bar:
    """The clusters, in the colours of the tree beside them. Any ``names`` make a key."""
    palette = to_rgba_array([cluster_colour(number) for number in range(numbers.max() + 1)])
    return Bar("cluster", palette[numbers], {name: palette[n] for n, name in (names or {}).items()})


def annotation_bars(setting: str, given: Any, names: pd.Index, before: int = 0) -> list[Bar]:
    """A bar for each column of ``given``. Each takes the next palette, after ``before`` others."""
    if given is None:
        return []
    if isinstance(given, dict | pd.DataFrame):
        columns = dict(given.items())
    elif np.ndim(given) == 0:
        raise InputError(f"{setting} takes the values themselves, such as table[{given!r}].")
    elif np.ndim(given) == 1:
        columns = {getattr(given, "name", None) or "annotation": given}
    else:
        columns = {name: values.to_numpy() for name, values in as_frame(given).items()}
    return [
        _bar(name, _aligned(setting, values, names), turn)
        for turn, (name, values) in enumerate(columns.items(), before)
    ]


def _aligned(setting: str, given: Any, names: pd.Index) -> pd.Series:
    """By name if both sides have names, and else by position."""
    values = pd.Series(given)
    if isinstance(given, pd.Series | dict) and not values.index.equals(names):
        if values.index.is_unique and names.isin(values.index).all():
            return values.loc[names]
        if not (is_unnamed(values.index) or is_unnamed(names)):
            missing = listed(names.difference(values.index, sort=False), 4)
            cause = f"lacks {missing}" if missing else "has a name twice"
            raise InputError(f"{setting} {cause}. Give each name once, or a list in order.")
    if len(values) != len(names):
        raise InputError(f"{setting} has {len(values)} entries; give one for each of {len(names)}.")
    return values


def _bar(name: object, values: pd.Series, turn: int) -> Bar:
    """Numbers get shades of one colour, and anything else a colour a value. Gaps stay blank."""
    if is_numeric_dtype(values) and not is_bool_dtype(values):
        numbers = np.ma.masked_invalid(values.to_numpy(np.float64, na_value=np.nan))
        shades, scale = mpl.colormaps[_SHADES[turn % len(_SHADES)]], mpl.colors.Normalize()
        colours = shades(0.15 + 0.85 * scale(numbers))
        ends = (numbers.argmin(), numbers.argmax()) if numbers.count() else ()
        return Bar(name, colours, {f"{numbers[end]:.4g}": colours[end] for end in ends})
    coded = pd.Categorical(values).remove_unused_categories()
    count, palette = len(coded.categories), mpl.colormaps[_PALETTES[turn % len(_PALETTES)]]
    if count > palette.N:
        palette = mpl.colormaps["turbo"].resampled(count)
    colours = np.vstack([palette(np.arange(count)), np.zeros(4)])
    key = dict(zip(coded.categories, colours, strict=False)) if count <= _MOST_IN_KEY else {}
    return Bar(name, colours[coded.codes], key)
