"""The description of the R call that a method, linkage or model must agree with."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from mixreg.references import Reference


@dataclass(frozen=True)
class Field:
    """One quantity that is compared with R.

    The difference is the largest of abs(ours − R's) / max(floor, abs(R's)) over its entries, and
    a tolerance of 0 demands identity. Gaps must be in the same places.
    """

    name: str
    tolerance: float = 0.0
    floor: float | None = None
    """By default 1, or R's largest entry if that is less, so that small units hide nothing.
    Give 1 for a quantity without units that may be all but zero, such as a probability."""
    _: KW_ONLY
    relabel: bool = False
    """The field is a partition, as labels or as a table of rows by clusters, and is compared up to
    the numbering of the clusters. The first such field gives its order to all the others."""
    cluster_axis: int | Literal["auto"] | None = "auto"
    """The axis that takes that order: by default the first that has one entry for each cluster."""
    better: Literal["higher", "lower"] | None = None
    """The field is the number that the method optimises from random starts. A fit that differs
    from R's is then given to R as ``options$resume``, a list of the fields, and R's code must start
    from it. If R stays there, and this number is better, the verdict is "better than R"."""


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
    entry for each of ``fields``. R's default generator has been seeded with ``random_state``, or
    with 1 if the estimator has none.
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
    attribute ``<field>_``. A field that this fit lacks is None, and must be NULL in R. Entries
    that rounding is known to decide in R itself are masked (`numpy.ma`)."""
    description: str = ""
    for_user_data: bool = True
    """Whether ``mixreg validate METHOD DATA`` picks this twin when the fit has its `options`."""
    r_options: Reference | None = None
    """``r_options(fit)`` returns the entries of R's ``options`` that R spells otherwise. It raises
    `mixreg.InputError` for settings that have no counterpart in `r_code`."""
    differences: Reference | None = None
    """``differences(fit)`` maps each documented difference from R that applies to the fit, in
    words, to what it may change: None for everything, the names of some fields, or a dictionary
    from such names to masks of their entries."""
    vary: Reference | None = None
    """``vary(case, generator)`` gives a random `Case` its settings, drawn with NumPy's generator.
    The case has a numeric frame, and ``y`` for a classifier. It may return other data, too."""
    start: Reference | None = None
    """``start(fit)`` returns the constructor arguments that start a fit from the partition which
    ``fit`` found, such as ``{"init": fit.labels_}``. Both sides are then fitted with them."""
    r_class: str | None = None
    """The class of R object that `to_r` makes and `from_r` reads."""
    to_r: Reference | None = None
    """``to_r(fit)`` returns a `mixreg.RObject`."""
    from_r: Reference | None = None
    """``from_r(r_object)`` returns a fitted estimator."""
    other_classes: Mapping[str, Reference] = field(default_factory=dict)
    """For each further R class of the result, a converter like `to_r`. `from_r` reads all."""
