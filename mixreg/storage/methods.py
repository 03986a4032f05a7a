"""The link between a file and an estimator's class. It goes through the registry alone."""

from functools import cache
from importlib import metadata
from typing import Any

from mixreg import registry
from mixreg.abilities import method_of
from mixreg.references import resolve
from mixreg.storage.archive import ModelFileError

NUMERICAL_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba")
"""Those whose versions are recorded beside a result."""


def identity(fit: Any) -> dict[str, Any]:
    """What a file says about the estimator's class."""
    if (method := method_of(fit)) is None:
        raise ModelFileError(
            f"{type(fit).__name__} is not a registered method, so its file could not be opened. "
            "Register it as a mixreg.Method: see `mixreg new-plugin --help`."
        )
    provider = registry.methods.provider(method.name)
    return {
        "method": method.name,
        "provider": provider,
        "provider_version": version_of(provider),
        "state_version": getattr(type(fit), "state_version", 1),
    }


@cache
def version_of(distribution: str) -> str | None:
    """The installed version; None for a plugin that was registered in code."""
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def class_for(saved: dict[str, Any]) -> Any:
    """The installed class for an `identity`."""
    name, provider = saved["method"], saved["provider"]
    origin = repr(provider) + (f" {v!r}" if (v := saved["provider_version"]) else "")
    if name not in registry.methods or registry.methods.provider(name) != provider:
        remedy = "Upgrade mixreg." if provider == registry.BUILT_IN else "Install that plugin."
        raise ModelFileError(
            f"It needs the method {name!r} of {origin}, which is not installed. {remedy} "
            "`mixreg plugins` lists what is installed."
        )
    estimator = resolve(registry.methods[name].estimator)
    if saved["state_version"] > getattr(estimator, "state_version", 1):
        raise ModelFileError(f"It was saved by a newer {name}, of {origin}. Upgrade that package.")
    return estimator
