"""mclust's covariance models. The letters say whether the components' volume, shape and
orientation are Equal, Variable or the Identity (Celeux and Govaert 1995).

The priors have ν = d + 2 degrees of freedom, and follow mclust where it departs from the papers.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

from mixreg import CovarianceModel
from mixreg.descriptions.covariance import PriorTerms

# What the components' volumes and shapes have in common: the variants of the M-step kernels.
ALL_EQUAL, EQUAL_SHAPE, EQUAL_VOLUME, ALL_FREE, EQUAL_SPHERES, FREE_SPHERES = range(6)
FREE_ON_EQUAL_VOLUME_AXES = 6  # R's VVE finds its axes as if the volumes were equal.

_PRIORS: dict[str, Callable[[int, int, bool], PriorTerms]] = {
    "E": lambda g, d, alone: PriorTerms(1 / g, 1 + (d + 4) / g),
    "EII": lambda g, d, alone: PriorTerms(0, 1 + (d + 4) / (d * g), True, True, alone),
    "VII": lambda g, d, alone: PriorTerms(1 / d, 1 + (d + 4) / d),
    "EEI": lambda g, d, alone: PriorTerms(1 / g, alone + (d + 4) / g, shrinks_means=False),
    "VEI": lambda g, d, alone: PriorTerms(1, (d + 5) / d),
    "EVI": lambda g, d, alone: PriorTerms(1, alone + (d + 4) / g),
    "VVI": lambda g, d, alone: PriorTerms(1, d + 5),
    "EEE": lambda g, d, alone: PriorTerms(1 / g, 1 + (2 * d + 3) / g),
    "EEV": lambda g, d, alone: PriorTerms(1, (2 * d + 4 - alone) / g, not alone, not alone),
    "VEV": lambda g, d, alone: PriorTerms(1, 0),
    "VVV": lambda g, d, alone: PriorTerms(1, 2 * d + 4),
}
_PRIORS["V"] = _PRIORS["VII"]

_DIAGONALS = "mixreg_gmm.covariance.m_steps:fit_diagonals"
_MATRICES = "mixreg_gmm.covariance.m_steps:fit_matrices"
_OWN_AXES = "mixreg_gmm.covariance.m_steps:fit_own_axes"
_SHARED_AXES = "mixreg_gmm.covariance.shared_axes:fit_shared_axes"


def _model(
    name: str, step: str, rule: int, count: Callable[[int, int], int], words: str
) -> CovarianceModel:
    structure = "spherical" if rule in (EQUAL_SPHERES, FREE_SPHERES) else "diagonal"
    return CovarianceModel(
        name,
        step,
        count,
        description=words,
        structure=cast(Any, structure if step == _DIAGONALS else "full"),
        columns="one" if len(name) == 1 else "several",
        slow=step == _SHARED_AXES,
        compiled=True,
        variant=rule,
        prior=_PRIORS.get(name),
    )


def _angles(d: int) -> int:
    """The parameters of one orientation."""
    return d * (d - 1) // 2


# fmt: off
_TABLE = {model.name: model for model in (
    _model("E", _DIAGONALS, EQUAL_SPHERES, lambda g, d: 1, "one column, equal variance"),
    _model("V", _DIAGONALS, FREE_SPHERES, lambda g, d: g, "one column, varying variance"),
    _model("EII", _DIAGONALS, EQUAL_SPHERES, lambda g, d: 1, "spherical, equal volume"),
    _model("VII", _DIAGONALS, FREE_SPHERES, lambda g, d: g, "spherical, varying volume"),
    _model("EEI", _DIAGONALS, ALL_EQUAL, lambda g, d: d, "diagonal, equal volume and shape"),
    _model("VEI", _DIAGONALS, EQUAL_SHAPE, lambda g, d: g + d - 1, "diagonal, equal shape"),
    _model("EVI", _DIAGONALS, EQUAL_VOLUME, lambda g, d: 1 + g * (d - 1),
           "diagonal, equal volume"),
    _model("VVI", _DIAGONALS, ALL_FREE, lambda g, d: g * d, "diagonal, varying volume and shape"),
    _model("EEE", _MATRICES, ALL_EQUAL, lambda g, d: d + _angles(d),
           "ellipsoidal, equal volume, shape and orientation"),
    _model("VEE", _MATRICES, EQUAL_SHAPE, lambda g, d: g + d - 1 + _angles(d),
           "ellipsoidal, equal shape and orientation"),
    _model("EVE", _SHARED_AXES, EQUAL_VOLUME, lambda g, d: 1 + g * (d - 1) + _angles(d),
           "ellipsoidal, equal volume and orientation"),
    _model("VVE", _SHARED_AXES, FREE_ON_EQUAL_VOLUME_AXES, lambda g, d: g * d + _angles(d),
           "ellipsoidal, equal orientation"),
    _model("EEV", _OWN_AXES, ALL_EQUAL, lambda g, d: d + g * _angles(d),
           "ellipsoidal, equal volume and shape"),
    _model("VEV", _OWN_AXES, EQUAL_SHAPE, lambda g, d: g + d - 1 + g * _angles(d),
           "ellipsoidal, equal shape"),
    _model("EVV", _OWN_AXES, EQUAL_VOLUME, lambda g, d: 1 + g * (d - 1 + _angles(d)),
           "ellipsoidal, equal volume"),
    _model("VVV", _MATRICES, ALL_FREE, lambda g, d: g * (d + _angles(d)),
           "ellipsoidal, varying volume, shape and orientation"),
)}
# fmt: on

SINGLE_NORMALS = {
    name: replace(_TABLE[like], name=name, description=f"one {words} normal")
    for name, like, words in (
        ("X", "V", "univariate"),
        ("XII", "VII", "spherical"),
        ("XXI", "VVI", "diagonal"),
        ("XXX", "VVV", "ellipsoidal"),
    )
}
"""What R calls the models when G = 1, where those of one structure coincide."""

R_MODELS = {
    name: replace(
        model,
        one_component=SINGLE_NORMALS[name.replace("E", "X").replace("V", "X")],
        exact=replace(model, variant=ALL_FREE) if name == "VVE" else None,
    )
    for name, model in _TABLE.items()
}
