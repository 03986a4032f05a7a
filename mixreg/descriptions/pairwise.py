"""The descriptions of linkages and metrics."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from mixreg.references import Reference


@dataclass(frozen=True)
class Linkage:
    """How far the union of clusters i and j is from cluster k.

    ``update(d_ik, d_jk, d_ij, n_i, n_j, n_k)`` is a plain function of floats that mixreg compiles.
    """

    name: str
    update: Callable[[float, float, float, float, float, float], float]
    _: KW_ONLY
    aliases: tuple[str, ...] = ()
    description: str = ""


@dataclass(frozen=True)
class Metric:
    """A dissimilarity between two rows: ``distance(x, y)``, compiled by mixreg."""

    name: str
    distance: Reference
    _: KW_ONLY
    aliases: tuple[str, ...] = ()
    description: str = ""
