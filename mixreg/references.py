"""Objects named as ``"module:attribute"``, so that describing a plugin imports nothing heavy."""

import pkgutil
from collections.abc import Callable
from typing import Any, TypeAlias

from mixreg.errors import MixregError, PluginError

Reference: TypeAlias = str | Callable[..., Any]
"""A function or class, or the ``"module:attribute"`` to import it from on first use."""


def resolve(reference: Reference) -> Any:
    """Return the object itself, importing it if it is given by name."""
    if not isinstance(reference, str):
        return reference
    try:
        return pkgutil.resolve_name(reference)
    except MixregError:
        raise
    except Exception as error:
        raise PluginError(
            f"Cannot import {reference!r}: {type(error).__name__}: {error}. "
            "Repair or uninstall the plugin that provides it."
        ) from error
