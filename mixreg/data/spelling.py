"""Categories that are probably one category, typed in two ways."""

from collections.abc import Iterable
from typing import Any

from mixreg.errors import InputError


def require_one_spelling(values: Iterable[Any], where: str) -> None:
    """Refuse distinct ``values`` that differ only in case, or in the spaces around them."""
    spellings: dict[str, Any] = {}
    for value in values:
        if (other := spellings.setdefault(str(value).strip().casefold(), value)) is not value:
            raise InputError(
                f"{where} holds both {other!r} and {value!r}. Spell them alike. If they do "
                "differ, rename one or make the column categorical."
            )
