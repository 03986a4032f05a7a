"""The description of an estimator."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from mixreg.references import Reference


@dataclass(frozen=True)
class Method:
    """An estimator, reached as ``mixreg.<name>`` and ``mixreg fit <name in lower case>``.

    It says what the method can do beyond scikit-learn's protocol. A subclass of a registered
    estimator inherits that one's `several_k`, `covariance_models`, `linkages` and `offers`.
    """

    name: str
    estimator: Reference
    _: KW_ONLY
    kind: Literal["clusterer", "classifier", "density"] = "clusterer"
    k_parameter: str | None = None
    """The constructor argument that ``-k`` sets."""
    description: str = ""
    several_k: Literal["search", "cut"] | None = None
    """What the estimator does with a list of k. A "search" keeps its choice under the setting's
    name plus ``_``. A tree has ``cut(k=)``. Any other method is fitted once for each k."""
    covariance_models: bool = False
    """Whether it searches the `CovarianceModel`s in its setting ``models``. It then has
    ``bic_table_``, with a column for each, and a clusterer has ``model_name_``."""
    linkages: tuple[str, ...] = ()
    """For a tree with the settings ``linkage`` and ``metric``: the linkages that `compare` tries,
    beside those of plugins."""
    offers: tuple[
        Literal["dissimilarities", "projection", "people", "columns_in", "predictions"], ...
    ] = ()
    """Its methods that assessments should use: ``dissimilarities(rows)``, by its ``metric_``, for
    silhouettes; ``projection()``, the rows in two columns, for the map; ``people()``, the rows that
    share a cluster and count once. And those that commands should use: ``columns_in(names)``, the
    columns that its settings name, in place of a guess; ``predictions(table)``, what
    ``mixreg predict`` prints, from a table with any columns."""
    refuses: tuple[str, ...] = ()
    """Words of each `InputError` with which it rightly refuses some of the tiny tables of
    scikit-learn's checks. `check_plugin` excuses those checks."""
    compared: bool | Literal["distances"] = True
    """Whether `compare` tries this clusterer without being asked. "distances" is only with a metric
    other than the Euclidean, where it stands in for methods that need coordinates."""
