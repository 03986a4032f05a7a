"""Settings that take a value for each class."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mixreg import InputError
from mixreg.arrays import Floats, Ints
from mixreg.classification.labels import class_names
from mixreg.settings import one_or_several, positive_number


def for_each_class(name: str, value: Any, classes: Any) -> list[Any]:
    """One value for all, a list in the order of ``classes``, or a dictionary by class."""
    names = class_names(classes)
    if isinstance(value, Mapping | pd.Series):
        given = dict(zip(class_names(value.keys()), dict(value).values(), strict=True))
        if missing := [each for each in names if each not in given]:
            raise InputError(f"{name} has no entry for class '{missing[0]}'.")
        return [given[each] for each in names]
    values = one_or_several(name, value)
    if len(values) not in (1, len(names)):
        raise InputError(
            f"{name} has {len(values)} values for {len(names)} classes. "
            f"Give one for each of {', '.join(names)}, in that order."
        )
    return values * (len(names) // len(values))


def class_position(name: str, value: Any, classes: Any) -> int:
    """Where the class ``value`` is among ``classes``."""
    names, [wanted] = class_names(classes), class_names([value])
    if wanted not in names:
        raise InputError(f"{name} must be among the classes {', '.join(names)}, not '{wanted}'.")
    return names.index(wanted)


def class_priors(priors: Any, classes: Any, sizes: Ints) -> Floats:
    """The setting ``priors`` as probabilities: by default, the classes' shares of the rows."""
    if priors is None:
        return np.asarray(sizes / sizes.sum())
    if isinstance(priors, str) and priors.casefold() == "equal":
        return np.full(len(sizes), 1 / len(sizes))
    values = [positive_number("Each prior", p) for p in for_each_class("priors", priors, classes)]
    if round(sum(values), 5) != 1:
        raise InputError(f"priors must sum to 1 or be 'equal', and they sum to {sum(values):g}.")
    return np.array(values)
