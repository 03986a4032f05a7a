"""What the terminal, a notebook and the gallery all say about an example."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from mixreg import Example, datasets

if TYPE_CHECKING:
    from mixreg.examples.rerun import Rerun, Result

Row = TypeVar("Row")


def captioned(
    example: Example, published: Mapping[str, Sequence[Row]], computed: Sequence[Row]
) -> Iterator[tuple[str, str, Sequence[Row]]]:
    """Each table of results: its caption, the heading of the expected values, and its rows."""
    for citation, results in published.items():
        yield f"Published. {citation.rstrip('.')}.", "Published", results
    if computed:
        software = example.computed_with
        caption = f"Not published: computed{f' with {software}' if software else ''}."
        yield caption, "Computed", computed


def sections(rerun: "Rerun") -> Iterator[tuple[str, str, Sequence["Result"]]]:
    """`captioned`, with what was obtained."""
    return captioned(rerun.example, rerun.published, rerun.computed)


def verdict(result: "Result") -> str:
    """Whether a result agrees, and with what slack."""
    slack = f"within {result.expected.slack * 100:g}%"
    if result.agrees:
        return slack if result.expected.slack else "same"
    return f"MISMATCH: not {slack}" if result.expected.slack else "MISMATCH"


def tally(rerun: "Rerun") -> str:
    """How many results agree."""
    published = [result for results in rerun.published.values() for result in results]
    counts = " and ".join(
        f"{sum(result.agrees for result in results)} of {len(results)} {kind}"
        for kind, results in (("published", published), ("computed", rerun.computed))
        if results
    )
    return f"{'Reproduced' if rerun.agrees else 'NOT REPRODUCED'}: {counts} results agree."


def credits(example: Example) -> list[str]:
    """A sentence for each bundled data set that the example uses."""
    return [
        f"Data: {entry.name} ({entry.credit}), from the R package {entry.package}."
        for entry in map(datasets.describe, example.data)
    ]


def script(example: Example, figures: Iterable[str] = ()) -> str:
    """The example's code, followed by that of the named figures."""
    return "\n".join([example.code, *(example.figures[name] for name in figures)])
