"""The description of a worked example that ``mixreg reproduce`` reruns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from textwrap import dedent

from mixreg.errors import PluginError


@dataclass(frozen=True)
class Expected:
    """One result of an example, and the Python expression that gives it after the example's code.

    ``printed`` is the result as text, such as ``"-2307.883"`` or ``"VVV, 3"``, with a comma and a
    space between values. A number agrees if ours rounds to the digits given. Any other value
    must be the same text, with ``yes`` and ``no`` for truth values.
    """

    label: str
    expression: str
    printed: str
    _: KW_ONLY
    slack: float = 0.0
    """A further relative difference to allow, for a result that is not exactly repeatable."""

    def __post_init__(self) -> None:
        if not isinstance(self.printed, str):
            raise PluginError(f"Give {self.label!r} as text, since its digits set the tolerance.")


@dataclass(frozen=True)
class Example:
    """A few lines of Python, and the results that they must give.

    ``code`` is run as a script, and shown as it ran. It may be indented as a whole.
    """

    name: str
    description: str
    code: str
    _: KW_ONLY
    published: Mapping[str, Sequence[Expected]] = field(default_factory=dict)
    """For the citation of each source, the results that are printed in it."""
    computed: Sequence[Expected] = ()
    """Results that no source prints, from software other than the one under test."""
    computed_with: str = ""
    """That software."""
    data: Sequence[str] = ()
    """The bundled data sets that the code loads, so that they are credited."""
    figures: Mapping[str, str] = field(default_factory=dict)
    """For each figure's name, code that follows ``code`` and draws a new pyplot figure."""
    notes: Sequence[str] = ()
    topic: str = "Other"
    """The heading that it is listed under."""

    def __post_init__(self) -> None:
        for name in (self.name, *self.figures):
            if not re.fullmatch(r"\w[\w.-]*", name):
                raise PluginError(f"{name!r} will name a file: use letters, digits, - and _.")
        if not self.computed and not any(self.published.values()):
            raise PluginError(f"The example {self.name!r} has no published or computed result.")
        object.__setattr__(self, "code", dedent(self.code).strip())
        figures = {name: dedent(code).strip() for name, code in self.figures.items()}
        object.__setattr__(self, "figures", figures)
