"""Covariates of the first class and of the transitions. Those of a step are the values at the
wave that it leaves."""

import re
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mixreg.arrays import Floats
from mixreg_lca.waves import Places

FIRST, MOVES = "covariates", "transition_covariates"

Columns: TypeAlias = dict[Any, list[Any]]
"""For each covariate its one column, or if it changes, one for each wave but perhaps the last."""


def find_columns(table: pd.DataFrame, places: Places, waves: list[Any], is_long: bool) -> Columns:
    """In a long table a covariate changes if it differs between a person's rows. In a wide one it
    does if it has columns such as stress_1 and stress_2 for two or more steps, and for all."""
    if is_long:
        changes = table.groupby(places.codes).nunique().max() > 1
        return {name: [name] * (len(waves) if varies else 1) for name, varies in changes.items()}
    marked: dict[str, dict[Any, Any]] = {}
    for wave in waves:
        mark = rf"(?:wave|time|w|t)?[_. ]?{re.escape(str(wave))}"
        for name in table:
            if found := re.fullmatch(rf"(.+?)[_. -]{mark}|{mark}[_. -](.+)", str(name), re.I):
                marked.setdefault(found[1] or found[2], {})[wave] = name
    changing = {
        stem: [own[wave] for wave in waves if wave in own]
        for stem, own in marked.items()
        if len(waves) > 2 and stem not in table and own.keys() >= set(waves[:-1])
    }
    taken = [name for own in changing.values() for name in own]
    return {name: [name] for name in table if name not in taken} | changing


def at_waves(
    table: pd.DataFrame, columns: Columns, places: Places, count: int, is_long: bool
) -> pd.DataFrame:
    """The first ``count`` waves in turn, each with a row for each person."""
    table, n, found = table.reset_index(drop=True), len(places.names), {}
    for name, own in columns.items():
        if len(own) == 1:
            waves = [table[own[0]].groupby(places.codes).first()] * count
        elif is_long:
            column = table[name].set_axis(places.codes)
            waves = [column[places.waves == wave].reindex(range(n)) for wave in range(count)]
        else:
            waves = [table[each] for each in own[:count]]
        found[name] = pd.concat(waves, ignore_index=True)
    return pd.DataFrame(found)


def whitened(design: Floats, whitener: Floats) -> Floats:
    """A row with a gap becomes all 0."""
    return np.nan_to_num(design @ whitener) * ~np.isnan(design).any(axis=-1, keepdims=True)
