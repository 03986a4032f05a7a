"""What reviewers ask for."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

from mixreg import InputError, LatentClass, Mclust, Mixture
from mixreg.inference import ThreeStep
from mixreg.inference.wald import holm


def test_average_posteriors_by_hand(study):
    items, weights = study(200)[0], np.arange(200) % 4
    fit = LatentClass(2).fit(items, sample_weight=weights)
    for k, row in enumerate(fit.average_posteriors().to_numpy()):
        own = fit.labels_ == k
        assert row == pytest.approx(np.average(fit.posteriors_[own], axis=0, weights=weights[own]))


def test_another_reference_is_the_same_model_renumbered():
    generator = np.random.default_rng(0)
    x = pd.DataFrame({"x": generator.normal(size=500), "sex": generator.choice([*"fm"], 500)})
    classes = (np.outer(x["x"], [0, 1, -1]) + generator.gumbel(size=(500, 3))).argmax(axis=1)
    found = ThreeStep(np.eye(3)[classes]).covariates(x).odds_ratios(3)
    swapped = ThreeStep(np.eye(3)[classes][:, [2, 0, 1]]).covariates(x).estimates
    swapped = swapped.drop("(intercept)", level="term")
    assert found.index.tolist() == [(k, term) for k in (1, 2) for term in ("x", "sex: m")]
    assert np.log(found.iloc[:, :3]).to_numpy() == pytest.approx(
        swapped[["estimate", "lower", "upper"]].to_numpy(), abs=1e-5
    )
    assert found["p"].tolist() == pytest.approx(swapped["p"].tolist(), rel=1e-3)


def test_pairs_of_certain_classes_are_welchs():
    classes = np.arange(300) % 3
    y = np.random.default_rng(0).normal(classes / 4, 1 + classes)
    pairs = ThreeStep(np.eye(3)[classes]).outcomes(y).pairs
    for (*_, a, b), row in pairs.iterrows():
        first, second = y[classes == a - 1], y[classes == b - 1]
        error = np.sqrt((first.var() + second.var()) / 100)
        assert row[["estimate", "se"]].tolist() == pytest.approx(
            [first.mean() - second.mean(), error]
        )
    assert holm(np.array([0.04, 0.01, 0.03])).tolist() == pytest.approx([0.06, 0.03, 0.06])


def test_a_shares_interval_is_that_of_its_log_odds():
    yes = np.arange(40) % 20 > 0
    row = ThreeStep(np.eye(2).repeat(20, axis=0)).outcomes(yes).estimates.iloc[-1]
    margin = 1.959964 * np.sqrt(1 / 19 + 1 / 1)
    expected = special.expit(np.log(19) + np.array([-margin, margin]))
    assert row[["lower", "upper"]].tolist() == pytest.approx(expected, rel=1e-5)


def test_adjusting_certain_classes_is_regression(study):
    others = study()[2]
    steps = ThreeStep(np.eye(2)[1 * others["second"]])
    design = np.column_stack([np.ones(800), others["second"], others["x"]])
    moves = np.linalg.pinv(design)
    residuals = others["z"] - design @ moves @ others["z"]
    found = steps.outcomes(others["z"], adjust=others["x"]).pairs.iloc[0]
    assert -found["estimate"] == pytest.approx(moves[1] @ others["z"])
    assert found["se"] == pytest.approx(np.linalg.norm(moves[1] * residuals))
    itself = steps.outcomes(others["z"], adjust=others[["x", "z"]]).pairs.iloc[0]
    pd.testing.assert_series_equal(itself, found)
    high = others["z"] > 0
    best = optimize.root(lambda b: (high - special.expit(design @ b)) @ design, np.zeros(3)).x
    shares = [special.expit(best[0] + best[1] * k + best[2] * others["x"]).mean() for k in (0, 1)]
    found = steps.outcomes(high, adjust=others["x"]).estimates.xs("True", level="value")
    assert found["estimate"].tolist() == pytest.approx(shares)


@pytest.mark.parametrize(("method", "part"), [(LatentClass, 0), (Mixture, 1), (Mclust, 1)])
def test_all_reach_the_summary_the_report_and_json(method, part, study, cli, tmp_path):
    made = study(400)
    made[part].join(made[2].drop(columns="second")).to_csv(
        data := tmp_path / "data.csv", index=False
    )
    words = ["fit", method.__name__, data, "--covariates", "x", "--outcomes", "z", "--n-init", "2"]
    words += ["--group", "group", "--out", tmp_path / "out", "--json"]
    words += ["--reference-class", "2", "--lmr"]
    if method is Mclust:
        words += ["--models", "EII", "--exclude", "school", "region"]
    else:
        words += ["--psu", "school", "--strata", "region"]
    status, out, errors = cli(*words, "-k", "1-2")
    assert status == 0, errors
    tables, page = json.loads(out)["tables"], (tmp_path / "out" / "report.html").read_text()
    for part in (
        "Lo-Mendell",
        "Average posteriors",
        "odds ratios against class",
        "differences between",
        "Outcomes adjusted",
        "Covariance of",
        "Groups: test",
    ):
        assert any(part in title for title in tables), part
        assert part in page
    (ratios,) = (table for title, table in tables.items() if "odds ratios" in title)
    assert ratios["index"][0] == [1, "x"]
    adjusted = tables["Adjusted outcomes: differences between classes"]
    gap, error = adjusted["data"][0][:2]
    assert adjusted["columns"][:2] == ["estimate", "se"]
    assert abs(abs(gap) - 1) < 2.5 * error < 0.5


@pytest.mark.parametrize(
    ("estimator", "part"),
    [(LatentClass(2), 0), (Mixture(2, n_init=2), 1), (Mclust(2, "VVV", tol=1e-12), 1)],
)
def test_the_covariance_holds_the_standard_errors(estimator, part, study):
    made = study(400)
    fit = estimator.fit(made[part], covariates=made[2]["x"])
    matrix, table = fit.estimate_covariance(), fit.estimates_
    assert np.sqrt(np.diag(matrix)) == pytest.approx(table["se"], rel=1e-4)
    shares = np.flatnonzero(table["parameter"] == "share")
    assert matrix.iloc[shares].sum().abs().max() < 1e-7
    with pytest.raises(InputError, match="reference class is 3"):
        fit.odds_ratios(3)
