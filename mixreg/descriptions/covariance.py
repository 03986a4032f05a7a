"""The description of a covariance model of a Gaussian mixture."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple

from mixreg.references import Reference


class PriorTerms(NamedTuple):
    """How a conjugate prior enters an M-step: as extra scatter and rows in every component."""

    scale_share: float
    """The multiple of the prior's scale that is added to each scatter matrix."""
    extra_rows: float
    """What is added to each component's size."""
    shrinks_means: bool = True
    """Whether the means move towards the prior's."""
    scatters_means: bool = True
    """Whether their distance from the prior's mean adds to the scatter."""
    about_shrunken_means: bool = False
    """Whether a stand-alone step measures the scatter about the moved means, as R's EII does."""


@dataclass(frozen=True)
class CovarianceModel:
    """A family of covariance matrices that joins the BIC search.

    ``m_step(scatter, sizes)`` returns the G x d x d covariances that maximise the likelihood,
    given each component's scatter matrix Σᵢ zᵢₖ (xᵢ − μₖ)(xᵢ − μₖ)ᵀ and its size Σᵢ zᵢₖ.
    ``n_parameters(G, d)`` counts the free parameters of those covariances.
    """

    name: str
    m_step: Reference
    n_parameters: Callable[[int, int], int]
    _: KW_ONLY
    description: str = ""
    structure: Literal["spherical", "diagonal", "full"] = "full"
    """Unless it is "full", ``m_step`` takes and returns diagonals only (G x d), which is faster."""
    columns: Literal["one", "several", "any"] = "several"
    """The tables that the model suits."""
    slow: bool = False
    """Whether `compare` should leave it out on a wide table."""
    compiled: bool = False
    """Whether ``m_step`` is a kernel with the signature `mixreg_gmm.state.M_STEP`."""
    variant: int = 0
    """Passed to a compiled ``m_step``, so that one kernel can serve several models."""
    exact: "CovarianceModel | None" = None
    """For a model whose ``m_step`` follows R in not maximising: the one that EM goes on with."""
    prior: Callable[[int, int, bool], PriorTerms] | None = None
    """The terms of the conjugate prior for (G, d, stand-alone step), if the model has one."""
    one_component: "CovarianceModel | None" = None
    """The plainer model that this one equals when G = 1."""
