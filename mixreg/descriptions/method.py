"""The description of an estimator."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from mixreg.references import Reference


@dataclass(frozen=True)
class Method:
    """An estimator, reached as ``mixreg.<name>`` and ``mixreg fit <name in lower case>``."""

    name: str
    estimator: Reference
    _: KW_ONLY
    kind: Literal["clusterer", "classifier", "density"] = "clusterer"
    k_parameter: str | None = None
    """The constructor argument that ``-k`` sets."""
    description: str = ""
