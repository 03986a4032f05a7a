"""Between a fit and the attributes that its file holds."""

import inspect
from functools import cached_property
from typing import Any

from mixreg import Schema


def declares(fit: Any, name: str = "schema", kind: Any = Schema) -> bool:
    """Whether the class's own package sets ``name``. A base from another cannot speak for it."""
    package = type(fit).__module__.partition(".")[0]
    own = (base for base in type(fit).__mro__ if base.__module__.partition(".")[0] == package)
    return any(isinstance(vars(base).get(name), kind) for base in own)


def schema_of(fit: Any) -> Schema:
    """What the class and its bases declare. If it declares nothing, every attribute counts."""
    schema = Schema(rows=("data_", "sample_weight_", "uncertainty_"))
    for base in type(fit).__mro__:
        if isinstance(declared := vars(base).get("schema"), Schema):
            schema |= declared
    others = set() if declares(fit) else vars(fit).keys() - schema.names
    public = [name for name in others if name.endswith("_") and not name.startswith("_")]
    return schema | Schema(others, public, getattr(fit, "row_attributes", None) or ())


def stored(fit: Any) -> dict[str, Any]:
    """The settings and the declared attributes."""
    names = schema_of(fit).names | _settings(type(fit)).keys()
    return {name: value for name, value in vars(fit).items() if name in names}


def restored(estimator: Any, state: dict[str, Any], version: int) -> Any:
    """An instance from any release's `stored`. A setting that the file lacks is at its default."""
    if version < getattr(estimator, "state_version", 1):
        state = estimator.upgraded_state(state, version)
    settings = _settings(estimator)
    for name in state:
        # Class attributes such as `plots` name code to import, so no file may replace one.
        hidden = inspect.getattr_static(estimator, name, None)
        is_state = name in settings or isinstance(hidden, cached_property | int | float | None)
        if not name.isidentifier() or name.startswith("__") or not is_state:
            raise ValueError(f"it sets {name!r}, which is not fitted state")
    fit = object.__new__(estimator)
    vars(fit).update(
        {n: p.default for n, p in settings.items() if p.default is not p.empty}, **state
    )
    return fit


def _settings(estimator: Any) -> dict[str, inspect.Parameter]:
    return dict(inspect.signature(estimator).parameters)
