"""What any release saved must open in this one. make_fixtures.py writes the files."""

import inspect
import json
import re
import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import mixreg
from mixreg.kit.trials import trial_for
from mixreg.storage.left_out import RowsLeftOutError
from mixreg.storage.state import schema_of

FIXTURES = Path(__file__).with_name("fixtures")
answers = runpy.run_path(str(Path(__file__).with_name("make_fixtures.py")))["answers"]
MODELS = pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("*/*.mixreg")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
# These are for the authors of estimators, and for scikit-learn's routing.
FOR_SUBCLASSES = {
    *("read_training", "read_labels", "remember_columns", "upgraded_state", "set_labels"),
    *("read_chunks", "predict_chunks", "adopt", "grow", "read_centres", "class_codes_at"),
    *("read_distances", "remember_objects", "columns_in", "grow_each"),
}


def test_every_method_has_a_fixture_from_this_release():
    methods = mixreg.registry.methods
    ours = {method.name for method in methods if methods.provider(method.name) == "mixreg"}
    saved = {path.stem for path in (FIXTURES / mixreg.__version__).glob("*.mixreg")}
    assert not ours - saved, "Run python tests/storage/make_fixtures.py, and commit its files."


@MODELS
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


@MODELS
def test_a_saved_model_has_what_its_class_declares_today(path):
    """This fails if a stored attribute is renamed or added without a migration."""
    loaded = mixreg.load(path)
    fresh = trial_for(mixreg.registry.methods[type(loaded).__name__]).fitted()
    declared = schema_of(loaded).names | loaded.get_params().keys()
    assert vars(loaded).keys() <= declared
    assert vars(fresh).keys() <= declared
    assert [name for name in vars(fresh) if not hasattr(loaded, name)] == []


def uses_of(fit, trial, folder, X=None):
    """A call of each public method, with arguments that suit it, and a look at each attribute."""
    classes = getattr(fit, "classes_", [None, None])
    given = {
        "X": trial.X if X is None else X,
        "y": trial.y,
        "first": classes[0],
        "second": classes[1],
    }
    given |= {"path": folder / "again.mixreg", "values": np.ones(4), "probabilities": [0.5]}
    given |= {"k": 2, "n_replicates": 2, "names": {1: "first"}, "table": pd.DataFrame()}
    for name in sorted({*dir(fit), *schema_of(fit).results} - FOR_SUBCLASSES):
        if name.startswith(("_", "fit", "set_")) or name == "plot":
            continue
        if not inspect.isfunction(inspect.getattr_static(fit, name, None)):
            yield name, lambda name=name: getattr(fit, name)
        elif hasattr(fit, name):  # scikit-learn hides a method that the settings rule out.
            wanted = inspect.signature(method := getattr(fit, name)).parameters
            yield name, partial(method, **{key: given[key] for key in wanted if key in given})
    for kind in fit.plots:
        yield kind, partial(fit.plot, kind, figure=Figure())


@MODELS
def test_every_use_of_a_saved_model_works_or_asks_for_the_rows(path, tmp_path):
    loaded = mixreg.load(path)
    trial = trial_for(mixreg.registry.methods[type(loaded).__name__])
    of_fresh = dict(uses_of(trial.fitted(), trial, tmp_path))
    saved = json.loads(path.with_name(f"{path.name.partition('.')[0]}.json").read_text())
    own_rows = pd.DataFrame(saved["rows"]) if "-" in path.name else None  # Not from the trial.
    for name, use in uses_of(loaded, trial, tmp_path, own_rows):
        try:
            use()
        except RowsLeftOutError:
            assert ".rows" not in path.name, name
        except mixreg.InputError as error:  # Such as `cdf`, which is for one column.
            with pytest.raises(mixreg.InputError, match=re.escape(str(error))):
                of_fresh[name]()


@pytest.mark.parametrize(
    ("part", "name", "status"),
    [("parameters", "means", 1), ("values", "bic", 1), ("parameters", "whitener", 0)],
)
def test_a_replay_compares_the_documented_results(part, name, status, tmp_path, cli):
    run = "lda" if part == "parameters" else "diagonal"
    record = json.loads((FIXTURES / "0.3.0" / f"{run}.run.json").read_text())
    assert name in record["result"][part]
    record["result"][part][name] = 1.0
    (tmp_path / "run.json").write_text(json.dumps(record))
    assert cli("replay", tmp_path)[0] == status


@pytest.mark.parametrize(
    "path",
    sorted(FIXTURES.glob("*/*.run.json")),
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_a_recorded_run_still_replays(path, cli):
    status, printed, _ = cli("replay", path)
    if path.stem == "compare.run" and path.parent.name < "0.4.0":
        # Their rule was a fault. The geyser still has its two clusters, by another argument.
        assert (status, "table differs" in printed, "k was" in printed) == (1, True, False)
    else:
        assert (status, printed.splitlines()[-1]) == (0, "The result is the same.")
