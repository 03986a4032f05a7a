"""The description of a covariance model of a Gaussian mixture."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from mixreg.references import Reference


@dataclass(frozen=True)
class CovarianceModel:
    """A family of covariance matrices that joins the BIC search."""

    name: str
    m_step: Reference
    n_parameters: Callable[[int, int], int]
    _: KW_ONLY
    description: str = ""
