import itertools
import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import special, stats

import mixreg
from mixreg import InputError, LatentTransition

FAMILIES = {"score": "normal", "visits": "poisson", "smokes": "categorical"}
ROLES = {"covariates": "age", "transition_covariates": ["sex", "stress_1", "stress_2"]}
TRUTH = [-1.5, 0, 0.8, -1, 0, -0.6]  # Intercept, sex and stress: from class 1, and from class 2.


def study(n, seed=0, gaps=0.0):
    generator = np.random.default_rng(seed)
    table = {"age": generator.normal(40, 10, n), "sex": generator.choice(["f", "m"], n)}
    second = generator.logistic(size=n) < -3 + 0.05 * table["age"]
    for wave in (1, 2, 3):
        table[f"score_{wave}"] = generator.normal(10 + 4 * second, 2)
        table[f"visits_{wave}"] = generator.poisson(1 + 3 * second)
        table[f"smokes_{wave}"] = 1 * (generator.random(n) < 0.2 + 0.5 * second)
        if wave < 3:
            table[f"stress_{wave}"] = stress = generator.normal(size=n)
            odds = np.where(second, -1 - 0.6 * stress, -1.5 + 0.8 * stress)
            second = second ^ (generator.logistic(size=n) < odds)
    table = pd.DataFrame(table)
    items = table.filter(regex="score|visits|smokes")
    return table.assign(**items.mask(generator.random(items.shape) < gaps))


def fitted(table, roles=ROLES, **settings):
    return LatentTransition(2, **{"families": FAMILIES, "n_init": 2} | settings).fit(table, **roles)


def as_long(wide):
    stems = [*FAMILIES, "stress"]
    long = pd.wide_to_long(wide.reset_index(names="person"), stems, "person", "year", "_")
    return long.reset_index().sample(frac=1, random_state=0)


@pytest.mark.parametrize("equal_items", [True, False])
@pytest.mark.parametrize("equal_transitions", [True, False])
def test_blocks_reach_the_packed_fit(panel, equal_items, equal_transitions):
    table = panel(400, gaps=0.1).drop(columns="b_2")
    table.loc[:29, "c_1"] = 2  # An answer that nobody gives at the other waves.
    settings = {"equal_items": equal_items, "equal_transitions": equal_transitions, "n_init": 4}
    packed = LatentTransition(2, **settings).fit(table)
    fit = LatentTransition(2, families=dict.fromkeys("abcd", "categorical"), **settings).fit(table)
    assert packed.codings_ is None
    assert fit.codings_ is not None
    assert fit.bic_ == pytest.approx(packed.bic_, abs=1e-6)
    assert fit.transitions_ == pytest.approx(packed.transitions_, abs=1e-4)
    assert fit.posteriors_ == pytest.approx(packed.posteriors_, abs=1e-3)
    np.testing.assert_allclose(*(f.item_probabilities_["b"] for f in (fit, packed)), atol=1e-4)
    model, point, *_ = packed._refittable()[0]
    errors = model.uncertainty(point, model.evaluate(point)[2], observed=True).errors
    assert fit.transition_errors_ == pytest.approx(model.chain(errors)[1], rel=1e-3)


def test_the_likelihood_by_enumeration():
    table = study(150, gaps=0.15)
    fit = fitted(table)
    of = fit.estimates_.set_index(["class", "variable", "parameter"])["estimate"].to_dict()
    moves, total = fit.transition_coefficients_["estimate"].to_dict(), 0
    for path in itertools.product([1, 2], repeat=3):
        odds = of[2, "(intercept)", "log-odds"] + of[2, "age", "log-odds"] * table["age"]
        chance = special.expit(odds if path[0] == 2 else -odds)
        for t, k in enumerate(path, 1):
            normal = stats.norm(of[k, "score", "mean"], of[k, "score", "variance"] ** 0.5)
            for density, item in (
                (normal.pdf, "score"),
                (stats.poisson(of[k, "visits", "rate"]).pmf, "visits"),
                (stats.bernoulli(of[k, "smokes", "P(1)"]).pmf, "smokes"),
            ):
                chance = chance * np.nan_to_num(density(table[f"{item}_{t}"]), nan=1)
            if t < 3:
                x = {
                    "(intercept)": 1,
                    "sex: m": table["sex"] == "m",
                    "stress": table[f"stress_{t}"],
                }
                odds = sum(moves[f"{t} → {t + 1}", k, 3 - k, term] * x[term] for term in x)
                chance = chance * special.expit(-odds if path[t] == k else odds)
        total += chance
    assert fit.score_samples(table) == pytest.approx(np.log(total))
    assert fit.loglik_ == pytest.approx(np.log(total).sum())
    assert fit.n_parameters_ == 8 + 2 + 12


def test_depmixs4s_maximum():
    """From depmixs4_expected.R, with depmixS4 1.5-1."""
    fit = fitted(study(300), equal_transitions=True)
    assert fit.loglik_ == pytest.approx(-4108.96467796946, abs=1e-8)
    moves = [-1.50164, -0.05349, 0.96313, -1.06370, 0.61551, -0.62556]
    assert fit.transition_coefficients_["estimate"].tolist() == pytest.approx(moves, abs=1e-4)


def test_the_truth_is_recovered():
    fit = fitted(study(4000, gaps=0.05), equal_transitions=True)
    for table, truth in ((fit.transition_coefficients_, TRUTH), (fit.coefficients_, [-3, 0.05])):
        assert (abs(table["estimate"] - truth) < 3 * table["se"]).all()
    assert fit.transition_coefficients_["se"].max() < 0.2
    assert fit.transition_tests_.at["stress", "p"] < 1e-9 < fit.transition_tests_.at["sex", "p"]
    assert fit.prevalences_.to_numpy() == pytest.approx(fit.posteriors_.mean(axis=0), abs=0.01)


def test_measurements_get_families_and_bic_finds_the_classes():
    fit = LatentTransition(n_init=3).fit(study(300).filter(regex="score|visits|smokes"))
    assert (fit.n_classes_, fit.families_) == (2, FAMILIES)


def test_long_wide_and_weighted_tables_agree():
    wide, weights = study(200, gaps=0.1), 1 + np.arange(200) % 3
    wide.loc[:19, ["score_3", "visits_3", "smokes_3", "stress_2"]] = np.nan  # They drop out.
    wide.loc[20, "age"] = np.nan
    repeated = fitted(wide.loc[wide.index.repeat(weights)])
    long = as_long(wide.assign(weight=weights)).dropna(subset=[*FAMILIES, "stress"], how="all")
    roles = {"id": "person", "wave": "year", "transition_covariates": ["sex", "stress"]}
    fit = fitted(long, ROLES | roles | {"sample_weight": "weight"})
    assert fit.n_used_ == weights.sum() - weights[20]
    assert fit.bic_ == pytest.approx(repeated.bic_)
    np.testing.assert_allclose(fit.estimates_["se"], repeated.estimates_["se"], rtol=1e-3)
    assert (fit.predict(long) == fit.labels_).all()
    assert (fit.paths_.sort_index().to_numpy() == repeated.predict_paths(wide).to_numpy()).all()
    unknown = wide.head(1).mask(np.ones((1, wide.shape[1]), bool))
    assert repeated.predict_proba(unknown)[0] == pytest.approx(repeated.weights_)


@pytest.mark.parametrize(
    "families",
    [
        {("score", "visits"): "VVV"},
        {("smokes", "visits"): "categorical"},
        {"score": "t", "visits": "zero-inflated-negative-binomial"},
        {"score": "gamma", "visits": "ordinal", "smokes": "binomial"},
    ],
)
@pytest.mark.parametrize("equal_items", [True, False])
def test_other_families_get_everything(families, equal_items, tmp_path):
    table = study(200, gaps=0.05)
    fit = fitted(table, families=families, equal_items=equal_items, n_init=1, tol=1e-6)
    assert "log-odds against staying" in str(fit.summary())
    assert fit.transition_errors_.max() < 0.15
    assert fit.plot("profiles", figure=Figure(), wave=2).axes
    assert [*fit.sample(5)[0]] == [*fit.data_]
    fit.save(tmp_path / "fit.mixreg")
    assert (
        mixreg.load(tmp_path / "fit.mixreg").predict_proba(table) == fit.predict_proba(table)
    ).all()


def test_errors_agree_with_refits():
    fit = fitted(study(500), equal_transitions=True)
    errors = fit.estimates_["se"].to_numpy()
    assert np.sqrt(np.diag(fit.estimate_covariance())) == pytest.approx(errors, rel=1e-4)
    assert fit.resample("parametric", 60).table()["se"].to_numpy() == pytest.approx(
        errors, rel=0.35
    )


def test_copies_of_a_person_in_one_unit_add_no_precision():
    table, roles = study(200).assign(unit=range(200)), ROLES | {"psu": "unit"}
    once, twice = fitted(table, roles), fitted(pd.concat([table, table]), roles)
    np.testing.assert_allclose(twice.estimates_["se"], once.estimates_["se"], rtol=1e-3)


@pytest.mark.parametrize("equal", [True, False])
def test_groups_with_classes_of_their_own_are_separate_fits(panel, equal):
    table, sex = panel(600), np.arange(600) % 2
    settings = {"equal_transitions": equal, "n_init": 3}
    fit = LatentTransition(2, **settings).fit(table, group=sex)
    each = [LatentTransition(2, **settings).fit(table[sex == code]) for code in (0, 1)]
    test = fit.group_test_
    assert test["loglik"].tolist() == pytest.approx([fit.loglik_, sum(f.loglik_ for f in each)])
    assert test["df"].iloc[1] == 8
    own = fit.group_estimates_.query("group == 1")["estimate"]
    assert sorted(own) == pytest.approx(sorted(each[1].estimates_["estimate"]), abs=1e-4)
    first = fit.group_shares_["share"].xs(1, level="wave").unstack()
    assert first.mean().tolist() == pytest.approx(fit.weights_, abs=1e-5)
    odds = fit.transition_coefficients_.iloc[0]  # Of the first move, in the first group.
    moving = fit.group_transitions_.iloc[1]
    assert moving[["estimate", "lower"]].tolist() == pytest.approx(
        special.expit(odds[["estimate", "lower"]]).tolist(), rel=1e-3
    )
    assert (fit.predict(table, group=sex) == fit.labels_).all()


def test_outcomes_follow_the_class_at_the_last_wave():
    table = study(300).filter(regex="score_[12]")
    first, last = np.arange(300) % 3 == 0, np.arange(300) % 4 == 0
    table += 100 * np.column_stack([first, last])
    y = np.random.default_rng(0).normal(last)
    fit = fitted(table, {"outcomes": y}, waves=2, families="normal", n_init=6)
    at_first = fit.three_step().outcomes(y).estimates
    for found, second in ((fit.outcomes_, last), (at_first, first)):
        assert found["estimate"].tolist() == pytest.approx([y[~second].mean(), y[second].mean()])
    with pytest.raises(InputError, match="the waves are 1 and 2"):
        fit.three_step(3)


def test_a_move_that_never_happens_has_no_error():
    table = study(300).filter(regex="score_[12]|sex")
    first, moved = np.arange(300) % 3 == 0, np.arange(300) % 6 == 1
    table["score_1"] += 100 * first
    table["score_2"] += 100 * (first | moved)
    fit = fitted(table, {"transition_covariates": "sex"}, waves=2, families="normal", n_init=6)
    assert fit.transition_coefficients_["se"].isna().tolist() == [False, False, True, True]
    assert fit.transition_tests_.at["sex", "df"] == 1
    bounded, unbounded = fit.transition_odds_ratios().to_numpy()
    assert bounded[1] < 1 < bounded[2] == pytest.approx(bounded[0] ** 2 / bounded[1])
    assert np.isnan(unbounded).all()
    assert fit.transition_errors_[0, 0, 0] == pytest.approx((0.25 * 0.75 / 200) ** 0.5, rel=0.02)


def test_a_rare_covariate_leaves_the_model_identified(panel):
    fit = LatentTransition(2, n_init=1, tol=1e-4)
    fit.fit(panel(3000), transition_covariates={"rare": np.arange(3000) < 10})
    assert fit.criteria_.at[2, "identified"]


def test_bad_input_names_its_place():
    table = study(60)
    bad = table.assign(visits_2=table["visits_2"].mask(table.index == 4, 1.5))
    with pytest.raises(InputError, match=r"'visits' holds 1.5 in row 5 at wave 2,"):
        fitted(bad)
    with pytest.raises(InputError, match="No row is left to fit without those who lack a cov"):
        fitted(table.assign(age=np.nan))
    with pytest.raises(InputError, match="has the covariate 'stress_2'"):
        fitted(table).predict(table.drop(columns="stress_2"))


def test_the_command_line(cli, tmp_path):
    (wide := study(150)).to_csv(data := tmp_path / "in.csv", index=False)
    status, out, errors = cli(
        *(
            "fit",
            "latenttransition",
            data,
            "-k",
            2,
            "--n-init",
            2,
            "--json",
            "--out",
            tmp_path / "a",
        ),
        *("--families", "score=normal,visits=poisson,smokes=categorical", "--covariates", "age"),
        *("--transition-covariates", *ROLES["transition_covariates"]),
    )
    assert status == 0, errors
    assert json.loads(out)["loglik"] == pytest.approx((fit := fitted(wide)).loglik_)
    assert "log-odds against staying" in (tmp_path / "a" / "report.html").read_text("utf-8")
    assert cli("predict", tmp_path / "a", data, "--out", tmp_path / "b.csv")[0] == 0
    assert (pd.read_csv(tmp_path / "b.csv")["cluster"] == fit.labels_ + 1).all()
