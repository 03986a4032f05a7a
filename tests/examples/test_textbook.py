"""Every built-in example gives its numbers and draws its figures, and the gallery is current."""

import re
import runpy
from functools import cache
from pathlib import Path

import pytest

import mixreg
from mixreg.examples.rerun import Rerun
from mixreg_validation.examples.plugin import mixreg_examples
from mixreg_validation.examples.splits import WDBC_TRAINING_ROWS

ROOT = Path(__file__).parents[2]
EXAMPLES = {example.name: example for example in mixreg_examples()}


@cache
def rerun_of(name):
    return Rerun(EXAMPLES[name])


@pytest.mark.parametrize("name", EXAMPLES)
def test_results_and_figures(name):
    rerun = rerun_of(name)
    groups = [*rerun.published.values(), rerun.computed]
    assert [result for group in groups for result in group if not result.agrees] == []
    for figure_name in rerun.example.figures:
        with rerun.figure(figure_name) as figure:
            assert any(axes.has_data() for axes in figure.axes)


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES)
def test_data_and_software_are_credited(example):
    assert set(re.findall(r'datasets\.load\("(\w+)"\)', example.code)) == set(example.data)
    assert bool(example.computed) == bool(example.computed_with)


def test_all_are_registered_and_only_the_photograph_has_slack():
    assert len(EXAMPLES) == 31
    assert {mixreg.registry.examples.provider(name) for name in EXAMPLES} == {"mixreg"}
    with_slack = {
        example.name
        for example in EXAMPLES.values()
        for group in [*example.published.values(), example.computed]
        if any(expected.slack for expected in group)
    }
    assert with_slack == {"colours"}


def test_the_stored_rows_are_those_of_the_seed():
    assert WDBC_TRAINING_ROWS[2023] == (mixreg.RRandom(123).sample(569, 379) - 1).tolist()
    assert len(set(WDBC_TRAINING_ROWS[2016])) == 379


def test_the_gallery_is_not_stale():
    script = runpy.run_path(str(ROOT / "scripts" / "make_gallery.py"))
    docs, remedy = ROOT / "docs", "run: python scripts/make_gallery.py"
    page = script["page"]({name: rerun_of(name) for name in EXAMPLES})
    assert (docs / "gallery.md").read_text(encoding="utf-8") == page, remedy
    images = {docs / script["image_of"](example) for example in EXAMPLES.values()}
    assert set(docs.glob("images/gallery/*.png")) == images, remedy
    assert max(image.stat().st_size for image in images) < 150_000
