"""Counts and lists as they read in a sentence."""

import re
from collections.abc import Iterable

_MOST_LISTED = 12
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def counted(number: int, noun: str) -> str:
    """'1 row', '1,200 rows', '2 classes'."""
    plural = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"


def joined(items: Iterable[object]) -> str:
    """'a', 'a and b', 'a, b and c'."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def listed(names: Iterable[object], most: int = _MOST_LISTED) -> str:
    """Names with commas between; of many, only the first and last."""
    words = [str(name) for name in names]
    if len(words) > most:
        return f"{', '.join(words[: most - 2])}, ... {words[-1]} ({len(words)} in all)"
    return ", ".join(words)


def printable(text: str) -> str:
    """``text`` with the characters that would steer a terminal spelt out, as ``\\x1b``."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)
