"""From an estimator to its description, which says what it can do."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from mixreg import Method, registry
from mixreg.references import resolve

_INHERITED = ("several_k", "covariance_models", "linkages", "offers")


def method_of(fit: Any) -> Method | None:
    """The registered method whose estimator ``fit`` is."""
    return next(_methods_with([type(fit)]), None)


def describe(estimator: Any) -> Method:
    """What any estimator can do: by its `Method` and its bases', or by scikit-learn's custom."""
    found = list(_methods_with(type(estimator).__mro__))
    if not found:
        kind: Any = "classifier" if hasattr(estimator, "classes_") else "clusterer"
        names = (name for name in ("n_clusters", "n_components") if hasattr(estimator, name))
        name = type(estimator).__name__
        return Method(name, type(estimator), kind=kind, k_parameter=next(names, None))
    # The nearest class that says anything has the last word.
    inherited = {n: vars(each)[n] for each in found[::-1] for n in _INHERITED if vars(each)[n]}
    return replace(found[0], **inherited)


def _methods_with(classes: Iterable[type]) -> Iterator[Method]:
    for kind in filter(lambda kind: hasattr(kind, "fit"), classes):
        endings = f":{kind.__name__}", f".{kind.__name__}"
        for method in registry.methods:
            # Comparing names first spares importing every other method.
            given = method.estimator
            if (not isinstance(given, str) or given.endswith(endings)) and resolve(given) is kind:
                yield method
