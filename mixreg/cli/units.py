"""Standardises the columns for a command, if the units of one would decide its result."""

import argparse
import re
from typing import Any

from mixreg import Method
from mixreg.assessment.estimators import copy_of, settings_of, takes_distances
from mixreg.base import Estimator
from mixreg.cli.data import Prepared
from mixreg.cli.options import given_settings
from mixreg.data.units import dominant_column

_A_DISTANCE = re.compile(r"(\w+_)?(height|eps|epsilon|bandwidth|radius|threshold)")


def in_fair_units(
    method: Method, estimator: Any, data: Prepared, options: argparse.Namespace
) -> Any:
    """The estimator to fit. For one with no such setting, ``options.z_scores`` is set."""
    given = given_settings(options)
    chosen = given.get("standardize", vars(options).get("z_scores")) is not None
    # A height or a radius is given in the data's units, so those must stay.
    if chosen or given.get("r_compat") or any(map(_A_DISTANCE.fullmatch, given)):
        return estimator
    ours = isinstance(estimator, Estimator)
    distance_based = estimator.distance_based if ours else method.kind == "clusterer"
    if not distance_based or takes_distances(estimator) or not (column := dominant_column(data.X)):
        return estimator
    if "z_scores" in options:
        options.z_scores = True
    elif "standardize" not in settings_of(estimator):
        return estimator
    data.notes.append(column.note())
    return copy_of(estimator, standardize=True)


def recorded_settings(estimator: Any, options: argparse.Namespace) -> dict[str, Any]:
    """The estimator's settings, and whether the command made z-scores for it."""
    made = {"standardize": True} if vars(options).get("z_scores") else {}
    return settings_of(estimator) | made
