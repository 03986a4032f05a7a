"""An example as a Jupyter notebook. Writing it runs nothing."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mixreg import Example, Expected
from mixreg.examples import wording
from mixreg.files import written_whole

_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def write_notebook(example: Example, path: Path) -> None:
    """The text, the code, the expected results, a comparison with them, and the figures."""
    cells: list[dict[str, Any]] = [
        {"cell_type": kind, "id": f"cell-{number}", "metadata": {}, "source": source}
        | ({"execution_count": None, "outputs": []} if kind == "code" else {})
        for number, (kind, source) in enumerate(_cells(example), 1)
    ]
    notebook = {
        "cells": cells,
        "metadata": {"kernelspec": _KERNEL},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    with written_whole(path) as draft:
        draft.write_text(json.dumps(notebook, indent=1, ensure_ascii=False) + "\n", "utf-8")


def _cells(example: Example) -> Iterator[tuple[str, str]]:
    opening = map(_text, [*wording.credits(example), *example.notes])
    yield "markdown", "\n\n".join([f"# {_text(example.description)}", *opening])
    yield "code", example.code
    tables = [
        f"{_text(caption)}\n\n{_table(heading, expected)}"
        for caption, heading, expected in wording.captioned(
            example, example.published, example.computed
        )
    ]
    yield "markdown", "\n\n".join(["## The results to expect", *tables])
    yield "code", f"import mixreg\n\nmixreg.reproduce({example.name!r}, variables=globals())"
    for name, code in example.figures.items():
        yield "markdown", f"## Figure: {_text(name)}"
        yield "code", f"{code};"  # The semicolon hides the last line's value.


def _table(heading: str, results: Sequence[Expected]) -> str:
    rows = [
        (
            _text(each.label),
            f"`{' '.join(each.expression.split())}`".replace("|", r"\|"),
            _text(each.printed),
        )
        for each in results
    ]
    return "\n".join(
        f"| {' | '.join(row)} |" for row in [("Result", "In Python", heading), ["---"] * 3, *rows]
    )


def _text(words: str) -> str:
    """Escaped, so that Markdown shows it as it is."""
    return re.sub(r"[\\`*_\[\]<>|$#&]", r"\\\g<0>", words)
