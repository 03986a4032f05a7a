"""Checks of an estimator's settings, with messages that name the setting."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from mixreg.errors import InputError

MOST_REPEATS = 1_000_000


def is_whole(value: Any) -> bool:
    """Whether it is a whole number, of any type: R and pandas give 3 as 3.0."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return False
    return isinstance(value, Integral) or float(value).is_integer()


def whole_number(name: str, value: Any, minimum: int = 1) -> int:
    """``value`` as an int of at least ``minimum``."""
    if not is_whole(value) or value < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)


def repeats(name: str, value: Any, minimum: int = 1) -> int:
    """A number of starts, replicates or resamples, each of which takes a fit and memory."""
    if is_whole(value) and value > MOST_REPEATS:
        raise InputError(f"{name} must be at most {MOST_REPEATS:,}, not {value:,}.")
    return whole_number(name, value, minimum)


def whole_numbers(name: str, value: Any, minimum: int = 1) -> list[int]:
    """One whole number or several, sorted and without repeats."""
    return sorted({whole_number(name, each, minimum) for each in one_or_several(name, value)})


def positive_number(name: str, value: Any) -> float:
    """``value`` as a finite float above 0."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < 1e308:
        raise InputError(f"{name} must be a number above 0, not {value!r}.")
    return float(value)


def choice(name: str, value: Any, allowed: Iterable[str]) -> str:
    """The entry of ``allowed`` that ``value`` spells, in any letter case."""
    spellings = {each.casefold(): each for each in allowed}
    if not isinstance(value, str) or value.casefold() not in spellings:
        raise InputError(f"{name} must be one of {', '.join(spellings.values())}, not {value!r}.")
    return spellings[value.casefold()]


def one_or_several(name: str, value: Any) -> list[Any]:
    """A list of the values in a setting that takes one value or several."""
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not values:
        raise InputError(f"{name} is empty; give at least one value.")
    return values
