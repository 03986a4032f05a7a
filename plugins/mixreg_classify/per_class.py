"""Settings that take a value for each class."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mixreg import InputError
from mixreg.arrays import Floats
from mixreg.classification.classifier import Classifier
from mixreg.classification.labels import class_names
from mixreg.settings import one_or_several, positive_number

PerClass = ArrayLike | Mapping[Any, float]
"""One value for all classes, or one for each: in order, or by name."""


def for_each_class(name: str, value: Any, classes: Any, levels: Any) -> list[Any]:
    """For each of ``classes``: from one value, a list in ``levels``' order, or a dictionary."""
    names = class_names(classes)
    if isinstance(value, Mapping | pd.Series):
        given = dict(zip(class_names(value.keys()), dict(value).values(), strict=True))
        if missing := [each for each in names if each not in given]:
            raise InputError(f"{name} has no entry for class '{missing[0]}'.")
        return [given[each] for each in names]
    values, wanted = one_or_several(name, value), set(names)
    listed = [each for each in class_names(levels) if each in wanted]
    if len(values) not in (1, len(names)):
        raise InputError(
            f"{name} has {len(values)} values for {len(names)} classes. "
            f"Give one for each of {', '.join(listed)}, in that order."
        )
    given = dict(zip(listed, cycle(values)))
    return [given[each] for each in names]


def class_position(name: str, value: Any, classes: Any) -> int:
    """Where the class ``value`` is among ``classes``."""
    names, [wanted] = class_names(classes), class_names([value])
    if wanted not in names:
        raise InputError(f"{name} must be among the classes {', '.join(names)}, not '{wanted}'.")
    return names.index(wanted)


def class_priors(priors: Any, fit: Classifier) -> Floats:
    """The setting ``priors`` as probabilities: by default, the classes' shares of the rows."""
    sizes = fit.class_sizes_
    if priors is None:
        return np.asarray(sizes / sizes.sum())
    if isinstance(priors, str) and priors.casefold() == "equal":
        return np.full(len(sizes), 1 / len(sizes))
    given = for_each_class("priors", priors, fit.classes_, fit.levels_)
    values = [positive_number("Each prior", each) for each in given]
    if round(sum(values), 5) != 1:
        raise InputError(f"priors must sum to 1 or be 'equal', and they sum to {sum(values):g}.")
    return np.array(values)
