"""What any release saved must open in this one. make_fixtures.py writes the files."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mixreg

FIXTURES = Path(__file__).with_name("fixtures")
answers = runpy.run_path(str(Path(__file__).with_name("make_fixtures.py")))["answers"]


def test_every_method_has_a_fixture_from_this_release():
    methods = mixreg.registry.methods
    ours = {method.name for method in methods if methods.provider(method.name) == "mixreg"}
    saved = {path.stem for path in (FIXTURES / mixreg.__version__).glob("*.mixreg")}
    assert not ours - saved, "Run python tests/storage/make_fixtures.py, and commit its files."


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("*/*.mixreg")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_a_saved_model_still_gives_its_answers(path):
    name = path.name.partition(".")[0]
    fit = mixreg.load(path)
    saved = json.loads(path.with_name(f"{name}.json").read_text())
    found = answers(fit, pd.DataFrame(saved["rows"]))
    assert str(fit.summary())
    for question, expected in saved["answers"].items():
        if np.asarray(expected).dtype.kind == "f":
            np.testing.assert_allclose(found[question], expected, rtol=1e-9, atol=1e-12)
        else:
            assert found[question] == expected


@pytest.mark.parametrize(
    "path",
    sorted(FIXTURES.glob("*/*.run.json")),
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_a_recorded_run_still_replays(path, cli):
    status, printed, _ = cli("replay", path)
    assert (status, printed.splitlines()[-1]) == (0, "The result is the same.")
