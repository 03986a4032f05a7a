"""``mixreg reproduce``, on built-in examples and a stranger's."""

import json
import subprocess
import sys
from contextlib import contextmanager

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import mixreg
from mixreg import Example, Expected
from mixreg.examples.rerun import compare


@contextmanager
def stranger(*examples):
    class Plugin:
        @mixreg.hookimpl
        def mixreg_examples(self):
            return list(examples)

    with mixreg.registry.registered(Plugin(), "stranger"):
        yield


def third(printed="0.333", code="x = 1 / 3", name="third", **fields):
    published = {"A table of fractions": [Expected("One third", "x", printed)]}
    return Example(name, "A fraction", code, published=published, **fields)


@pytest.mark.parametrize(
    ("printed", "value", "agrees"),
    [
        ("-2307.883", -2307.88349, True),
        ("-2307.883", -2307.88351, False),
        ("52.67700", 52.67701, False),
        ("52.677", 52.67701, True),
        ("-2303", -2303.4, True),
        ("3", 4, False),
        ("1.5e-3", 0.00154, True),
        ("1.5e-3", 0.00156, False),
        ("1.0", np.nan, False),
        ("1.0", np.inf, False),
        ("1.0", None, False),
        ("1", True, False),
        ("yes", np.True_, True),
        ("VVV, 3", ("VVV", np.int64(3)), True),
        ("VVV, 3", ("VVE", 3), False),
        ("1, 2", [1, 2, 3], False),
        ("1, 2", [2, 1], False),
        ("1", [], False),
        ("1, 2, 3, 4", pd.DataFrame([[1, 2], [3, 4]]), True),
    ],
)
def test_the_tolerance_is_the_printed_digits(printed, value, agrees):
    assert compare(Expected("", "", printed), value).agrees is agrees


@given(st.floats(-1e6, 1e6), st.integers(0, 7))
def test_a_rounded_number_agrees_and_its_neighbours_do_not(value, digits):
    expected = Expected("", "", f"{value:z.{digits}f}")
    result = compare(expected, value)
    assert result.agrees
    assert result.obtained == expected.printed
    assert not any(compare(expected, value + step * 10**-digits).agrees for step in (-1.1, 1.1))


def test_slack_is_relative():
    expected = Expected("", "", "200.0", slack=0.01)
    verdicts = [compare(expected, value).agrees for value in (197.9, 198, 202, 202.1)]
    assert verdicts == [False, True, True, False]


def test_listing_is_complete_and_imports_no_numerical_library():
    code = "import sys; from mixreg.cli.main import main; main(['reproduce']); "
    code += "assert 'numpy' not in sys.modules"
    listing = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert all(f"  {example.name} ".encode() in listing for example in mixreg.registry.examples)


def test_the_printed_code_runs_and_the_kinds_of_number_are_apart(cli):
    status, output, _ = cli("reproduce", "pottery")
    assert status == 0
    code, tables = output.split("=\n\n")[1].split("\n\nPublished. ")
    variables = {}
    exec(code, variables)
    assert variables["fit"].height_[-1] == pytest.approx(7.442692, abs=5e-7)
    published, computed = tables.split("Not published: computed with R")
    assert "A Handbook of Statistical Analyses Using R" in published
    assert (published.count("21, 14, 10"), published.count("7.442692")) == (2, 0)
    assert computed.count("7.442692") == 2
    assert "Tubb, Parker and Nickless" in computed


def test_out_draws_the_figures_and_prints_their_code(cli, tmp_path):
    open_before = plt.get_fignums()
    status, output, _ = cli("reproduce", "agriculture", "--out", tmp_path / "new" / "figures")
    assert status == 0
    assert 'diana.plot("dendrogram")' in output
    files = sorted((tmp_path / "new" / "figures").iterdir())
    assert [file.name for file in files] == ["agriculture-average.png", "agriculture-divisive.png"]
    assert all(np.asarray(Image.open(file)).std() > 0 for file in files)
    assert plt.get_fignums() == open_before


def test_the_function_runs_an_example_or_judges_your_variables():
    open_before = len(plt.get_fignums())
    rerun = mixreg.reproduce("agriculture", figures=True)
    assert rerun.agrees
    assert len(plt.get_fignums()) == open_before + 2
    plt.close("all")
    with stranger(third()):
        assert mixreg.reproduce("third").variables["x"] == 1 / 3
        changed = mixreg.reproduce("third", variables={"x": 0.5})
    assert "One third 0.333 0.500 MISMATCH" in " ".join(str(changed).split())


def test_a_notebook_keeps_text_as_text_and_is_not_overwritten(cli, tmp_path):
    path = tmp_path / "lesson.ipynb"
    path.write_text("my work")
    with stranger(third(notes=["<b>$5 | *six*"])):
        assert cli("reproduce", "third", "--out", path)[0] == 2
        assert path.read_text() == "my work"
        assert cli("reproduce", "third", "--out", path, "--overwrite")[0] == 0
    assert json.loads(path.read_text())["cells"][0]["source"].endswith(r"\<b\>\$5 \| \*six\*")


def test_a_strangers_example_is_listed_and_rerun(cli):
    with stranger(third(topic="Arithmetic")):
        assert "Arithmetic\n  third" in cli("reproduce")[1]
        assert "stranger" in cli("plugins")[1]
        status, output, _ = cli("reproduce", "third", "--verbose")
    assert status == 0
    assert ">>> x" in output
    assert "1 of 1 published" in output


def test_a_mismatch_exits_1_and_shows_both_numbers(cli):
    with stranger(third("0.334")):
        status, output, _ = cli("reproduce", "third")
    assert status == 1
    assert "One third 0.334 0.333 MISMATCH" in " ".join(output.split())
    assert "NOT REPRODUCED" in output


def test_all_goes_on_after_a_failure_and_expands_a_mismatch(cli, monkeypatch):
    with stranger(third(code="x = 1 / 0", name="broken"), third("0.5", name="wrong"), third()):
        monkeypatch.setattr(
            mixreg.registry.examples, "_entries", list(mixreg.registry.examples)[-3:]
        )
        status, output, _ = cli("reproduce", "--all")
        monkeypatch.undo()
    assert status == 1
    assert "'broken' failed in its code (ZeroDivisionError" in output
    assert "MISMATCH" in output
    assert output.endswith("1 of 3 examples are reproduced.\n")


def test_figure_code_must_draw(cli, tmp_path):
    with stranger(third(figures={"blank": "pass"})):
        status, output, _ = cli("reproduce", "third", "--out", tmp_path)
    assert status == 1
    assert "no new pyplot figure" in output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent"], "Choose from: air-pollution"),
        (["iris", "--all"], "either NAME or --all"),
        (["--out", "figures"], "needs NAME or --all"),
        (["--all", "--out", "all.ipynb"], "one NAME"),
        (["iris", "--out", f"{__file__}/lesson.ipynb"], "Cannot write"),
        (["iris", "--out", __file__], "Cannot write to"),
    ],
)
def test_bad_input_exits_2(cli, words, message):
    status, output, errors = cli("reproduce", *words)
    assert (status, output) == (2, "")
    assert message in errors


def test_a_faulty_description_is_refused():
    with pytest.raises(mixreg.PluginError, match="no published or computed"):
        Example("empty", "", "x = 1")
    with pytest.raises(mixreg.PluginError, match="will name a file"):
        third(name="chapter 1/third")
    with pytest.raises(mixreg.PluginError, match="as text"):
        Expected("One third", "x", 0.333)
