"""What the terminal and the gallery both say about an example."""

from collections.abc import Iterable, Iterator

from mixreg import Example, datasets
from mixreg_validation.examples.rerun import Rerun, Result


def sections(rerun: Rerun) -> Iterator[tuple[str, str, list[Result]]]:
    """Each table of results: its caption, the heading of the expected values, and its rows."""
    for citation, results in rerun.published.items():
        yield f"Published. {citation.rstrip('.')}.", "Published", results
    if rerun.computed:
        software = rerun.example.computed_with
        caption = f"Not published: computed{f' with {software}' if software else ''}."
        yield caption, "Computed", rerun.computed


def verdict(result: Result) -> str:
    """Whether a result agrees, and with what slack."""
    slack = f"within {result.expected.slack * 100:g}%"
    if result.agrees:
        return slack if result.expected.slack else "same"
    return f"MISMATCH: not {slack}" if result.expected.slack else "MISMATCH"


def credits(example: Example) -> list[str]:
    """A sentence for each bundled data set that the example uses."""
    return [
        f"Data: {entry.name} ({entry.credit}), from the R package {entry.package}."
        for entry in map(datasets.describe, example.data)
    ]


def script(example: Example, figures: Iterable[str] = ()) -> str:
    """The example's code, followed by that of the named figures."""
    return "\n".join([example.code, *(example.figures[name] for name in figures)])
