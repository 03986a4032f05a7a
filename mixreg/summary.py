"""A result as facts and tables, shown as text, in a notebook or in a report."""

from dataclasses import dataclass, field
from html import escape
from typing import Any

import pandas as pd

from mixreg.words import printable

MAX_ROWS = 60
MAX_COLUMNS = 30


@dataclass
class Summary:
    """What `summary()` returns. Every string is plain text."""

    title: str
    headline: str = ""
    """The result in one or two sentences of plain words."""
    facts: dict[str, object] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """One line each: what was left out, and where the result differs from R's."""
    methods: str = ""
    """A paragraph for the methods section of a paper."""
    references: list[str] = field(default_factory=list)
    """The works that `methods` cites."""
    uncut: list[str] = field(default_factory=list)
    """The tables that are shown whole, however large. Other large ones show their two ends."""
    appendix: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Tables for programs, which the report and --json hold, and a printed summary only names."""

    def extend(self, other: "Summary") -> None:
        """Add everything that ``other`` says, under this title."""
        self.headline = f"{self.headline} {other.headline}".strip()
        self.methods = f"{self.methods} {other.methods}".strip()
        self.facts = {**self.facts, **other.facts}
        self.tables = {**self.tables, **other.tables}
        self.notes = list(dict.fromkeys([*self.notes, *other.notes]))
        self.references = list(dict.fromkeys([*self.references, *other.references]))
        self.uncut = [*self.uncut, *other.uncut]
        self.appendix = {**self.appendix, **other.appendix}

    def __str__(self) -> str:
        width = max(map(len, self.facts), default=0)
        blocks = [
            f"{self.title}\n{'=' * len(self.title)}",
            self.headline,
            "\n".join(f"{name:<{width}}  {shown(value)}" for name, value in self.facts.items()),
            *(
                f"{name}\n{table.to_string(**self._layout(name))}"
                for name, table in self.tables.items()
            ),
            "\n".join(f"In the appendix: {name}" for name in self.appendix),
            "\n".join(f"Note: {note}" for note in self.notes),
        ]
        return printable("\n\n".join(block for block in blocks if block))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        facts = "".join(
            f"<tr><th>{escape(name)}</th><td>{escape(shown(value))}</td></tr>"
            for name, value in self.facts.items()
        )
        tables = "".join(
            f"<h4>{escape(name)}</h4>" + table.to_html(**self._layout(name), border=0)
            for name, table in self.tables.items()
        )
        notes = "".join(f"<p><em>Note:</em> {escape(note)}</p>" for note in self.notes)
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><h3>{escape(self.title)}</h3>'
            f"<p>{escape(self.headline)}</p><table>{facts}</table>{tables}{notes}</div>"
        )

    def _layout(self, name: str) -> dict[str, Any]:
        limits = {} if name in self.uncut else {"max_rows": MAX_ROWS, "max_cols": MAX_COLUMNS}
        return {"float_format": shown, "na_rep": "", "show_dimensions": "truncate", **limits}


class Summarised:
    """A result that prints as its summary, in a terminal or a notebook."""

    def summary(self) -> Summary:
        """The result as facts and tables."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def shown(value: object) -> str:
    """Floats to seven significant digits, or to the unit if they are large, as R prints them."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if 1e7 <= abs(value) < 1e12 else f"{value:.7g}"
