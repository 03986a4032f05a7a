"""Writes docs/gallery.md and its figures by rerunning the built-in examples.

Usage: python scripts/make_gallery.py
"""

import io
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from PIL import Image

from mixreg import Example
from mixreg.examples import wording
from mixreg.examples.rerun import Rerun, Result
from mixreg_validation.examples.command import by_topic
from mixreg_validation.examples.plugin import mixreg_examples

DOCS = Path(__file__).parents[1] / "docs"
FIGURE_WIDTH = 640

INTRODUCTION = """\
<!-- Written by scripts/make_gallery.py. Edit that script or the examples, then run it. -->

# Gallery of textbook examples

`mixreg reproduce` reruns {count} analyses, without R or a network, and compares the results with
those expected. It prints the Python that it ran. The [data](datasets.md) come with mixreg.

```console
$ mixreg reproduce                         # list them
$ mixreg reproduce faithful --out figures  # rerun one, and draw figures/faithful-*.png
$ mixreg reproduce wine --out wine.ipynb   # write it as a notebook
$ mixreg reproduce pottery --verbose       # show the expression behind each value
$ mixreg reproduce --all                   # one line for each
```

A **published** result is printed in the source that is cited above it. A **computed** result is
printed in none, and comes from the software named. A number agrees if mixreg's rounds to the same
digits, unless a percentage is shown. The exit status is 1 if any result disagrees. Rerunning with
`--out` replaces figures of the same name. `r_compat=True` asks for R's own defaults and stopping
points.
"""

CONCLUSION = """\
## Examples whose data were not found

mixreg does not imitate data. These well-known analyses have a relative above.

| Missing | See instead |
| --- | --- |
| 15 patients' anxiety, depression, intrusive thoughts and impulsiveness; a questionnaire on \
disgust | [pottery](#pottery) |
| 20 university staff | [air-pollution](#air-pollution), [arrests](#arrests) |
| Brereton's six objects | [`metric="correlation"`](hierarchical.md#metrics) |
| Orange juice spectra; mussel chromatograms; the textile spectra of Bouveyron, Celeux, Murphy \
and Raftery | [mayonnaise](#mayonnaise), [octane](#octane) |

A [plugin](plugins.md#worked-examples) can add examples of its own.
"""


def page(reruns: Mapping[str, Rerun]) -> str:
    """The gallery's text, from the rerun of each example by name."""
    topics = by_topic(rerun.example for rerun in reruns.values())
    contents = [
        (topic, ", ".join(f"[{example.name}](#{example.name})" for example in examples))
        for topic, examples in topics.items()
    ]
    blocks = [INTRODUCTION.format(count=len(reruns)), _table(("Topic", "Examples"), contents)]
    for topic, examples in topics.items():
        blocks.append(f"## {topic}")
        for example in examples:
            blocks += _entry(reruns[example.name])
    return "\n\n".join(block.strip() for block in [*blocks, CONCLUSION]) + "\n"


def image_of(example: Example) -> str:
    """The path, within docs/, of an example's first figure."""
    return f"images/gallery/{example.name}-{_first_figure(example)}.png"


def _first_figure(example: Example) -> str:
    return next(iter(example.figures))


def _entry(rerun: Rerun) -> Iterator[str]:
    example = rerun.example
    yield f"### {example.name}"
    yield _paragraph(f"{example.description}.", *wording.credits(example))
    yield f"```python\n{wording.script(example, [_first_figure(example)])}\n```"
    yield f"![{example.description}]({image_of(example)})"
    for caption, heading, results in wording.sections(rerun):
        yield _paragraph(caption)
        yield _table(("Result", heading, "mixreg"), [_row(result) for result in results])
    if example.notes:
        yield _paragraph(*example.notes)


def _row(result: Result) -> tuple[str, ...]:
    # Digits that need slack differ between machines, so the page gives only the verdict.
    obtained = wording.verdict(result) if result.expected.slack else result.obtained
    return result.expected.label, result.expected.printed, obtained


def _paragraph(*sentences: str) -> str:
    return textwrap.fill(" ".join(sentences), 100, break_on_hyphens=False, break_long_words=False)


def _table(heading: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *rows])


def _save_small(rerun: Rerun) -> None:
    png = io.BytesIO()
    with rerun.figure(_first_figure(rerun.example)) as figure:
        figure.savefig(png, dpi=FIGURE_WIDTH / figure.get_figwidth())
    small = Image.open(png).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1)
    small.save(DOCS / image_of(rerun.example), optimize=True)


def main() -> None:
    reruns = {example.name: Rerun(example) for example in mixreg_examples()}
    if wrong := [name for name, rerun in reruns.items() if not rerun.agrees]:
        sys.exit(f"Not reproduced, so nothing was written: {', '.join(wrong)}")
    folder = DOCS / "images" / "gallery"
    folder.mkdir(parents=True, exist_ok=True)
    for rerun in reruns.values():
        _save_small(rerun)
    for stale in set(folder.glob("*.png")) - {DOCS / image_of(r.example) for r in reruns.values()}:
        stale.unlink()
    (DOCS / "gallery.md").write_text(page(reruns), encoding="utf-8")


if __name__ == "__main__":
    main()
