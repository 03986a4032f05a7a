"""The description of the R call that a method, linkage or model must agree with."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from mixreg.references import Reference


@dataclass(frozen=True)
class Field:
    """One quantity that is compared with R.

    The difference is the largest of abs(ours − R's) / max(1, abs(R's)) over its entries, and
    a tolerance of 0 demands identity. Gaps must be in the same places.
    """

    name: str
    tolerance: float = 0.0


@dataclass(frozen=True)
class Case:
    """A table, and the estimator's settings, on which a twin is checked."""

    name: str
    data: Any
    options: Mapping[str, Any] = field(default_factory=dict)
    """Arguments of the estimator's constructor."""
    fit_arguments: Mapping[str, Any] = field(default_factory=dict)
    """Further arguments of ``fit``, such as ``y``."""


@dataclass(frozen=True)
class RTwin:
    """R code whose result must equal that of ``method`` with ``r_compat=True``.

    ``r_code`` is the body of an R function of ``data`` (a data frame) and ``options`` (a list of
    all the estimator's parameters and the case's fit arguments). It returns a list with one
    entry for each of ``fields``. ``set.seed(random_state)`` has been called.
    """

    name: str
    method: str
    r_code: str
    fields: tuple[Field, ...]
    _: KW_ONLY
    packages: tuple[str, ...] = ()
    """R packages to attach."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Constructor arguments for every case, such as the linkage that is checked."""
    cases: Reference | None = None
    """Returns the list of `Case`. The default is the four measurements of iris."""
    extract: Reference | None = None
    """Turns the fitted estimator into a dictionary of the fields. The default reads the
    attribute ``<field>_``. Entries that rounding decides in R itself are masked (`numpy.ma`)."""
    description: str = ""
