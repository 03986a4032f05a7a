"""The descriptions of linkages and metrics."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Literal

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
    squares: Literal["never", "always", "unless r_compat"] = "never"
    """When ``update`` is given squared distances. Heights are then the roots of its results.
    With "unless r_compat", a metric that is `Metric.squared` is not squared again."""
    any_order: bool = False
    """Whether a union is never nearer than its nearer part, and the distance between two clusters
    does not depend on the order of the merges that made them. Large trees are then built by chains
    of nearest neighbours."""
    without_matrix: Reference | None = None
    """``without_matrix(rows, ties_as_in_r)`` builds a large tree without storing the distances. It
    returns None if it does not suit the metric, or is asked for R's ties and cannot give them."""
    citation: tuple[str, str] | None = None
    """The work that a methods section cites: its short form, and its full reference."""


@dataclass(frozen=True)
class Metric:
    """A dissimilarity between two rows.

    ``distance(x, y)`` is a plain function of two float arrays that mixreg compiles. A gap arrives
    as NaN, and a result of NaN says that the two rows cannot be compared.
    """

    name: str
    distance: Reference
    _: KW_ONLY
    aliases: tuple[str, ...] = ()
    description: str = ""
    prepare: Reference | None = None
    """``prepare(table, settings)`` returns the float array whose rows ``distance`` compares,
    given a DataFrame and the estimator's parameters."""
    learn: Reference | None = None
    """``learn(table)`` returns what ``prepare`` takes from the table as a whole, such as ranges,
    as lists and arrays. It arrives as ``settings["learned"]``, also for new rows."""
    sweep: Reference | None = None
    """The same distance from one row to many, for rows without gaps: see
    `mixreg.distances.sweeps`."""
    mixed: bool = False
    """Whether ``prepare`` takes text and categories. It then gets the columns unstandardised."""
    amounts: bool = False
    """Whether it compares amounts, such as counts, so that a negative value is an error."""
    squared: bool = False
    """Whether the results are squared distances already."""
    ignores_constants: bool = False
    """Whether a column with one value adds nothing to the distance between complete rows."""
    compiled: bool = True
    """False calls ``distance`` as Python, so that it may use any library."""
