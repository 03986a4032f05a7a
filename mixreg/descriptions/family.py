"""The description of a family of distributions."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from mixreg.references import Reference


@dataclass(frozen=True)
class Family:
    """The distribution of one column in one class of a `Mixture`.

    Each function is plain NumPy. ``y`` is a float array without gaps, and the parameters are
    numbers that are passed by name. The engine counts them, and differentiates numerically.

    Parameters
    ----------
    name : str
        What ``Mixture(families=...)`` calls it.
    log_density : callable
        ``log_density(y, **parameters)`` gives the log density of each value.
    estimate : callable
        ``estimate(y, w)`` gives the weighted maximum-likelihood parameters, as a dict.
    sample : callable, optional
        ``sample(generator, n, **parameters)`` gives n random values. Simulation needs it.
    accepts : callable, optional
        ``accepts(y)`` says of each value whether it is in the family's range.
    scores : callable, optional
        ``scores(y, **parameters)`` gives a dict of the log density's derivatives.
    flexmix : str, optional
        R code for the flexmix driver of the same distribution, which ``mixreg validate`` needs.
    block : str or class, optional
        In place of those functions, a `mixreg.mixture.product.Block` for all the family's columns.
    description : str
        One line, for ``mixreg plugins``.
    """

    name: str
    log_density: Callable[..., Any] | None = None
    estimate: Callable[..., Any] | None = None
    _: KW_ONLY
    sample: Callable[..., Any] | None = None
    accepts: Callable[..., Any] | None = None
    scores: Callable[..., Any] | None = None
    flexmix: str | None = None
    block: Reference | None = None
    description: str = ""

    def __post_init__(self) -> None:
        if self.block is None and not (callable(self.log_density) and callable(self.estimate)):
            raise TypeError(f"Family {self.name!r} needs log_density and estimate, or a block.")
