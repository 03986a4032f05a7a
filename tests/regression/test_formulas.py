"""What a formula means, and that it never runs code."""

import builtins
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mixreg
from mixreg import InputError, RegressionMixture
from mixreg.cli.main import main
from mixreg_regression import formulas

TABLE = pd.DataFrame({"a": [1.0, 2, 3], "b c": [2.0, 0, 5], "d.e": [4, 9, 1], "g": [*"qpq"]})
# Each would make an empty file in the test's own folder.
TOUCH = "open('touched', 'w').close()"
CODE = [f"yn ~ x + I({TOUCH})", f"yn ~ {{{TOUCH}}}", f"Q({TOUCH}) ~ .", f"Q({TOUCH}) ~ x ~ x"]
CODE += [f"yn ~ C({TOUCH})", f"yn ~ x + offset({TOUCH})", "yn ~ I(x.to_csv('touched'))"]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("a + `b c`", [[1, 1, 1], [1, 2, 3], [2, 0, 5]]),
        ("0 + I(2 * a^2 + 1) + I((a * a)^2)", [[3, 9, 19], [1, 16, 81]]),
        ("sqrt(d.e) + I(`b c` > 1) - 1", [[2, 3, 1], [1, 0, 1]]),
        ("a * g", [[1, 1, 1], [1, 2, 3], [1, 0, 1], [1, 0, 3]]),
        ("0 + C(a)", np.eye(3)),
        (". - g + offset(a)", [[1, 1, 1], [1, 2, 3]]),
        ("1", [[1, 1, 1]]),
    ],
)
def test_terms(text, columns):
    formula = formulas.parse(f"d.e ~ {text}", ("a", "d.e", "g"))
    matrix, _ = formula.matrix(TABLE, formula.levels(TABLE, np.ones(3, bool), []), True)
    assert_allclose(matrix.T, columns)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("yn ~ z", "'z', and the table has no such column"),
        ("x", "has no response"),
        ("yn ~", "must have the form"),
        ("yn ~ (x", "cannot be read"),
        ("yn ~ 0", "needs a term"),
        ("yn ~ x | id1", "in id"),
        ("yn ~ x + x^2", r"I\(x\^2\)"),
        ("yn ~ poly(x, 2)", "cannot compute"),
        ("yn ~ log(yb)", "-inf in row 1"),
        ("yn ~ " + "*".join("abcdefghijklmnopqrstuvwxyz"), "over 2,000 terms"),
        ("yn ~ (x + yp)^99", "over 2,000 terms"),
        ("cbind(yp, yb) ~ x", "one column"),
        (3, "must be text"),
    ],
)
def test_bad_formulas(formula, message, npreg):
    with pytest.raises(InputError, match=message):
        RegressionMixture(2, formula=formula).fit(npreg)


def test_formulaic_is_given_nothing_to_evaluate(npreg, monkeypatch):
    fit = RegressionMixture(1, formula="log(yn + 9) ~ I(x^2) * C(yb) + offset(x)")
    expected = fit.fit(npreg).predict(npreg)
    formulas.parse.cache_clear()
    monkeypatch.setattr(builtins, "eval", None)
    assert_allclose(fit.fit(npreg).predict(npreg), expected)


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    out = tmp_path_factory.mktemp("run") / "out"
    main(["fit", "regressionmixture", "NPreg", "--formula", "yn ~ x", "-k", "1", "--out", str(out)])
    return (out / "run.json").read_text()


@pytest.mark.parametrize("formula", CODE)
def test_no_code_runs_on_fitting_loading_or_replay(
    formula, record, npreg, cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError):
        RegressionMixture(1, formula=formula).fit(npreg)

    fit = RegressionMixture(1, formula="yn ~ x").fit(npreg)
    summary = fit.summary()
    fit.formula = fit.formula_ = formula
    with monkeypatch.context() as patch:
        patch.setattr(RegressionMixture, "summary", lambda self: summary)
        fit.save("model", rows=True)
    loaded = mixreg.load("model")
    assert loaded.formula_ == formula
    with pytest.raises(InputError):
        loaded.predict(npreg)
    assert cli("predict", "model", "NPreg")[0] == 2

    (tmp_path / "run.json").write_text(record.replace('"yn ~ x"', json.dumps(formula)))
    status, _, errors = cli("replay", "run.json")
    assert status == 2
    assert "formula" in errors
    assert not (tmp_path / "touched").exists()
