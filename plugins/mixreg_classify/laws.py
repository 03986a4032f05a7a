"""The distribution that a distance has among a class's members, as plain data."""

from typing import TypedDict

import numpy as np
from scipy import stats

from mixreg.arrays import Floats

CUBE_ROOT = 1 / 3
"""The power that makes any multiple of a χ² variable nearly normal (Wilson and Hilferty)."""
_LEAST_SPREAD = 1e-6
_QUARTILES_EFFICIENCY = 0.37  # Of the interquartile range, as an estimate of a normal spread.


class Law(TypedDict):
    """u ** power follows the distribution ``family`` of `scipy.stats`."""

    family: str
    shapes: list[float]
    location: float
    scale: float
    power: float


def law(
    family: str, *shapes: float, location: float = 0.0, scale: float = 1.0, power: float = 1.0
) -> Law:
    """A `Law`."""
    return Law(
        family=family,
        shapes=[float(shape) for shape in shapes],
        location=float(location),
        scale=float(scale),
        power=float(power),
    )


def predictive_law(
    held_out: Floats, n_samples: int, power: float = CUBE_ROOT, *, robust: bool = False
) -> Law:
    """The law of a new member's distance, from those of held-out members.

    Student's t allows for having estimated the centre and spread from ``n_samples`` samples.
    """
    normal = held_out**power
    centre, spread = normal.mean(), normal.std(ddof=1)
    if robust:
        centre, spread = np.median(normal), stats.iqr(normal, scale="normal")
        n_samples = max(2, round(_QUARTILES_EFFICIENCY * n_samples))
    spread = max(spread * np.sqrt(1 + 1 / n_samples), _LEAST_SPREAD * centre, 1e-100)
    return law("t", n_samples - 1, location=centre, scale=spread, power=power)


def p_values(of: Law, distances: Floats) -> Floats:
    """The chance that a member is at least as far away."""
    family = getattr(stats, of["family"])
    values = distances ** of["power"]
    return np.asarray(family.sf(values, *of["shapes"], of["location"], of["scale"]))


def limit(of: Law, alpha: float) -> float:
    """The distance that a share ``alpha`` of the members exceed."""
    family = getattr(stats, of["family"])
    quantile = family.isf(alpha, *of["shapes"], of["location"], of["scale"])
    return float(max(quantile, 1e-30) ** (1 / of["power"]))
