"""Which rows are held out together."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Ints
from mixreg.errors import InputError
from mixreg.rrandom import Seed, random_stream
from mixreg.settings import whole_number

LEAVE_ONE_OUT = "loo"
DEFAULT_FOLDS = 10


def fold_count(folds: Any, n_units: int, leave_one_out_up_to: int) -> int:
    """The number of folds that the setting ``folds`` asks for, among rows or groups."""
    if n_units < 2:
        raise InputError("Cross-validation needs at least 2 labelled rows in different groups.")
    if folds is None:
        return n_units if n_units <= max(leave_one_out_up_to, DEFAULT_FOLDS) else DEFAULT_FOLDS
    if isinstance(folds, str):
        if folds.casefold() != LEAVE_ONE_OUT:
            raise InputError(f"folds must be a whole number or '{LEAVE_ONE_OUT}', not {folds!r}.")
        return n_units
    if whole_number("folds", folds, 2) > n_units:
        raise InputError(
            f"folds is {folds}, and there are {n_units} rows or groups to hold out. "
            f"Use fewer, or '{LEAVE_ONE_OUT}' to leave out one at a time."
        )
    return int(folds)


def assign_folds(classes: Ints, units: Ints, n_folds: int, random_state: Seed) -> Ints:
    """Each row's fold, from 0. ``units`` counts from 0; classes are spread evenly over folds.

    These are the folds of scikit-learn's StratifiedKFold, or of KFold if every class is smaller
    than their number. Importing those would take longer than most validations.
    """
    n_units = int(units.max()) + 1
    if n_folds == n_units:
        return units
    # Whole units are split, each under one of its rows' classes.
    strata = np.empty(n_units, np.int64)
    strata[units] = classes
    draws = np.random.RandomState(int(random_stream(random_state).generator().integers(2**32)))
    dealt, folds = np.arange(n_units) % n_folds, np.empty(n_units, np.int64)
    if np.bincount(strata).max() < n_folds:
        folds[draws.permutation(n_units)] = np.sort(dealt)
        return folds[units]
    for stratum in pd.unique(strata):
        members = np.flatnonzero(strata == stratum)
        folds[members] = draws.permutation(np.sort(dealt[: len(members)]))
        dealt = dealt[len(members) :]
    return folds[units]


def folds_of_splitter(splitter: Any, classes: Ints, units: Ints) -> Ints:
    """Each row's fold under a scikit-learn splitter, which must hold every unit out once, whole."""
    folds, times = np.zeros((2, len(units)), np.int64)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Unused groups.
        for fold, (_, held_out) in enumerate(splitter.split(classes, classes, units)):
            folds[held_out] = fold
            times[held_out] += 1
    if (times != 1).any():
        raise InputError("The splitter must hold out every row once, as KFold does.")
    if len(np.unique(units * (folds.max() + 1) + folds)) > units.max() + 1:
        raise InputError(
            "The splitter parts replicates, which hides errors. Use one that keeps groups "
            "together, such as GroupKFold, or give folds as a number."
        )
    return folds
