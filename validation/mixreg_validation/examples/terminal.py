"""Reruns examples for ``mixreg reproduce``: prints their results and saves their figures."""

import shutil
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from mixreg import Example
from mixreg.errors import InputError, PluginError
from mixreg.examples import wording
from mixreg.examples.rerun import Rerun, Result
from mixreg.files import written_whole
from mixreg.notices import notice

_DOTS_PER_INCH = 150


def reproduce(
    examples: Sequence[Example], out: Path | None, *, brief: bool, expressions: bool
) -> bool:
    """Whether all agree. ``brief`` gives one line to each that does. A failure stops no other."""
    if out:
        try:
            out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write to {out}: {error.strerror}.") from error
    width = max(len(example.name) for example in examples)
    n_agreeing = 0
    for example in examples:
        try:
            rerun = Rerun(example)
            if out:
                _save_figures(rerun, out)
        except PluginError as error:
            print(f"{example.name:<{width}}  FAILED. {error}", flush=True)
            continue
        n_agreeing += rerun.agrees
        if brief and rerun.agrees:
            print(f"{example.name:<{width}}  {wording.tally(rerun)}", flush=True)
        else:
            blocks = _blocks(rerun, example.figures if out else (), expressions)
            print(*blocks, sep="\n\n", end="\n\n" if len(examples) > 1 else "\n", flush=True)
    if len(examples) > 1:
        print(f"{n_agreeing} of {len(examples)} examples are reproduced.")
    return n_agreeing == len(examples)


def _blocks(rerun: Rerun, figures: Iterable[str], expressions: bool) -> Iterator[str]:
    example = rerun.example
    width = min(max(shutil.get_terminal_size((100, 24)).columns, 72), 120)
    title = f"{example.name}: {example.description}"
    yield f"{title}\n{'=' * min(len(title), width)}"
    yield wording.script(example, figures)  # Not indented, so that it can be pasted.
    for caption, heading, results in wording.sections(rerun):
        lines = _table(heading, results, width, expressions)
        yield "\n".join([*textwrap.wrap(caption, width, break_on_hyphens=False), *lines])
    if remarks := [*wording.credits(example), *(f"Note: {note}" for note in example.notes)]:
        yield "\n".join(textwrap.fill(each, width, subsequent_indent="  ") for each in remarks)
    yield wording.tally(rerun)


def _table(heading: str, results: Sequence[Result], width: int, expressions: bool) -> Iterator[str]:
    values = (width - 22) * 3 // 10
    widths = (width - 22 - 2 * values, values, values, 12)

    def row(*cells: str) -> Iterator[str]:
        wrapped = map(textwrap.wrap, cells, widths)
        for line in zip_longest(*wrapped, fillvalue=""):
            yield "  ".join(["", *map(str.ljust, line, widths)]).rstrip()

    yield from row("", heading, "Obtained", "")
    for result in results:
        expected = result.expected
        yield from row(expected.label, expected.printed, result.obtained, wording.verdict(result))
        if expressions:
            yield f"    >>> {expected.expression}"


def _save_figures(rerun: Rerun, out: Path) -> None:
    for name in rerun.example.figures:
        path = out / f"{rerun.example.name}-{name}.png"
        with rerun.figure(name) as figure, written_whole(path) as draft:
            figure.savefig(draft, dpi=_DOTS_PER_INCH)
        notice(f"wrote {path}")
