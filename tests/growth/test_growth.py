"""GrowthMixture against R's numbers (see expected.R), simulations and hand calculations."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.utils.estimator_checks import check_estimator

import mixreg
from mixreg import GrowthMixture, InputError
from mixreg.cli.main import main
from mixreg.mixture.product import Product

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "expected.json").read_text())
PANEL = pd.read_csv(HERE / "panel.csv")
ROLES = {"outcome": "score", "id": "person", "time": "age"}
WIDE = PANEL.pivot(index="person", columns="wave", values="score")


def fitted(k=2, table=PANEL, roles=(), **options):
    return GrowthMixture(k, **{"n_init": 5} | options).fit(table, **ROLES | dict(roles))


def simulated(seed, n=300, sds=(1.0, 0.4), noise=1.0):
    """Lines 10 + t and 14 − t, with shares of 0.65 and 0.35."""
    rng = np.random.default_rng(seed)
    classes, t = rng.random(n) < 0.35, np.arange(5) + rng.uniform(-0.3, 0.3, (n, 5))
    own = np.where(classes[:, None], [14, -1], [10, 1]) + rng.normal(size=(n, 2)) * sds
    y = own[:, :1] + own[:, 1:] * t + noise * rng.normal(size=t.shape)
    y[:, 1:][rng.random((n, 4)) < 0.15] = np.nan
    table = {"person": np.repeat(range(n), 5), "age": t.ravel(), "score": y.ravel()}
    return pd.DataFrame(table), classes


@pytest.fixture(scope="module")
def fit():
    return fitted()


MODELS = {
    "slope": ({}, {}),
    "intercept": ({"degree": 2, "random": "intercept"}, {}),
    "by_wave": ({"residual_by_wave": True}, {"time": "wave"}),
    "none": ({"random": None}, {}),
    "unequal": ({"equal_random": False, "equal_residuals": False}, {}),
    "covariate": ({}, {"covariates": "x"}),
}


@pytest.mark.parametrize("name", EXPECTED["nlme"])
def test_one_class_is_nlme(name):
    fit, expected = fitted(1, roles=MODELS[name][1], **MODELS[name][0]), EXPECTED["nlme"][name]
    assert fit.loglik_ == pytest.approx(expected["loglik"], abs=1e-6)
    assert_allclose(fit.coef_.loc[1], expected["coef"], atol=1e-5)
    assert_allclose(fit.curves_.iloc[:, 1:], expected["curves"], atol=1e-3)


@pytest.mark.parametrize("name", EXPECTED["OpenMx"])
def test_two_classes_are_openmx(name):
    fit, expected = fitted(roles=MODELS[name][1], **MODELS[name][0]), EXPECTED["OpenMx"][name]
    assert fit.loglik_ == pytest.approx(expected["loglik"], abs=1e-6)
    assert fit.n_parameters_ == expected["n_parameters"]
    own = "1" * (name == "unequal")
    labels = {"b11": "intercept", "b12": "slope", f"ii{own}": "intercept variance"}
    labels |= {f"is{own}": "intercept-slope covariance", f"ss{own}": "slope variance"}
    labels |= {f"e{own}": "residual variance"}
    if name == "by_wave":
        labels |= {f"e{j + 1}": f"residual variance at time {j}" for j in range(5)}
    ours = fit.estimates_.query("`class` == 1").set_index("parameter")
    for label in labels.keys() & expected["estimates"].keys():
        row = ours.loc[labels[label]]
        assert row["estimate"] == pytest.approx(expected["estimates"][label], abs=1e-4)
        assert row["se"] == pytest.approx(expected["errors"][label], rel=1e-3)


@pytest.mark.parametrize(("family", "outcome"), [("poisson", "count"), ("binomial", "yes")])
def test_counts_and_answers_are_the_maximum_that_r_finds(family, outcome):
    fit = fitted(roles={"outcome": outcome}, family=family, random=None)
    expected = EXPECTED["optim"][family]
    assert fit.loglik_ == pytest.approx(expected["loglik"], abs=1e-6)
    assert_allclose(fit.estimates_["estimate"][:4], expected["coef"], atol=1e-4)
    assert_allclose(fit.estimates_["se"][:4], expected["errors"], rtol=1e-3)
    assert (fit.trajectories()["lower"] > 0).all()
    assert fit.sample(4)[0][outcome].mod(1).eq(0).all()


def test_answers_may_be_two_categories():
    table = PANEL.assign(score=PANEL["yes"].map({0: "no", 1: "yes"}))
    fit = fitted(table=table, family="binomial", random=None)
    assert_allclose(fit.coef_.to_numpy().ravel(), EXPECTED["optim"]["binomial"]["coef"], atol=1e-4)
    assert_array_equal(fit.predict(table), fit.labels_)
    assert set(fit.sample(20)[0]["score"]) == {"no", "yes"}
    wide = table.pivot(index="person", columns="wave", values="score")
    fits = [GrowthMixture(1, family="binomial", random=None) for _ in range(2)]
    numbers = wide.eq("yes").astype(float).mask(wide.isna())
    assert fits[0].fit(wide).loglik_ == fits[1].fit(numbers).loglik_


def test_two_answers_cannot_identify_two_lines():
    wide = np.random.default_rng(0).integers(2, size=(100, 2))
    fit = GrowthMixture(family="binomial", random=None).fit(wide)
    assert "The data cannot identify 2 classes, so the search ended." in fit.notes_


def test_scikit_learn_s_protocol():
    # Its tables have two columns, which cannot give a random slope.
    excused = {"check_sample_weight_equivalence_on_dense_data": "starts follow the rows' order"}
    model = GrowthMixture(2, random=None, n_init=3)
    check_estimator(model, expected_failed_checks=excused, on_skip=None)


def test_a_person_has_the_normal_density_of_the_estimates_also_with_one_wave_or_a_repeat():
    table = pd.concat([PANEL, PANEL.tail(1).assign(score=9.0)])
    fit = fitted(table=table)
    assert any("count as further measurements: 1." in note for note in fit.notes_)
    values = fit.estimates_["estimate"].to_numpy()
    logliks = pd.Series(fit.score_samples(table), fit.curves_.index)
    sizes = table.groupby("person").size()
    for person in (sizes.idxmin(), 240):
        own, density = table[table["person"] == person], 0
        Z = np.vander(own["age"], 2, increasing=True)
        for (a, b, ii, i_s, ss, e), share in zip(
            values[:12].reshape(2, 6), values[12:], strict=True
        ):
            V = Z @ [[ii, i_s], [i_s, ss]] @ Z.T + e * np.eye(len(Z))
            density += share * stats.multivariate_normal(Z @ [a, b], V).pdf(own["score"])
        assert logliks[person] == pytest.approx(np.log(density), abs=1e-9)
    assert sizes.min() == 1


@pytest.mark.parametrize("name", ["slope", "by_wave", "none", "unequal"])
def test_the_fused_pass_is_the_general_one_and_em_never_falls(name):
    model = fitted(3, roles=MODELS[name][1], **MODELS[name][0], max_iter=3)._refittable()[0].model
    point, last = model.random_starts(np.random.default_rng(1), 1)[0], -np.inf
    for _ in range(15):
        (loglik, sums), general = model.e_step(point), Product.e_step(model, point)
        assert loglik == pytest.approx(general[0], rel=1e-12)
        assert_allclose(sums[0], general[1][0], atol=1e-9)
        assert loglik > last
        point, last = model.m_step(sums, point), loglik


def test_the_fused_information_is_the_general_one(fit):
    model, point = fit._refittable()[0][:2]
    outputs = model.evaluate(point)[2]
    assert_allclose(
        model.information(point, outputs),
        Product.information(model, point, outputs),
        rtol=1e-5,
        atol=1e-4,
    )


def test_a_wide_table_is_the_long_one():
    long = fitted(roles={"time": "wave"})
    for table in (WIDE, WIDE.to_numpy(), WIDE.add_prefix("score_"), WIDE[[4, 0, 2, 1, 3]]):
        wide = GrowthMixture(2, n_init=5).fit(table)
        assert_allclose(wide.coef_, long.coef_, atol=1e-5)
        assert_array_equal(wide.predict(table) + 1, long.curves_["class"])
    assert wide.sample(3)[0].columns.equals(table.columns)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.sampled_from([0, 2020, -5e4]), st.sampled_from([1e-3, 1, 365]), st.integers(0, 99))
def test_units_and_the_order_of_rows_do_not_matter(origin, unit, seed):
    table = PANEL.assign(age=origin + unit * PANEL["age"]).sample(frac=1, random_state=seed)
    fit = fitted(table=table, degree=2, random="intercept")
    assert fit.loglik_ == pytest.approx(EXPECTED["OpenMx"]["intercept"]["loglik"], abs=1e-6)
    assert fit.estimates_["se"].notna().all()


def test_the_search_recovers_simulated_classes():
    table, classes = simulated(1)
    fit = fitted(None, table)
    assert fit.n_components_ == 2
    assert ((fit.curves_["class"] == 2) == classes).mean() > 0.95


def test_intervals_cover():
    truth = [10, 1, 1, 0, 0.16, 1, 14, -1, 1, 0, 0.16, 1, 0.65, 0.35]
    tables = [fitted(table=simulated(seed)[0], n_init=3).estimates_ for seed in range(40)]
    covered = [(each["lower"] < truth) & (each["upper"] > truth) for each in tables]
    assert 0.91 < np.mean(covered) < 0.985


def test_variances_at_zero_are_reported():
    # Each person's residuals are orthogonal to a line, so people do not differ at all.
    rng = np.random.default_rng(0)
    wide = np.arange(4) + rng.normal(size=(60, 2)) @ [[1, -1, -1, 1], [1, -3, 3, -1]]
    fit = GrowthMixture(1).fit(wide)
    variance = ((wide - np.arange(4)) ** 2).mean()
    assert_allclose(fit.estimates_["estimate"][:6], [0, 1, 0, 0, 0, variance], atol=1e-9)
    assert fit.estimates_["se"].isna().tolist()[:6] == [False, False, True, True, True, False]
    assert "The slope variance is at zero" in str(fit.summary())
    levels = GrowthMixture(1).fit(wide + 5 * rng.normal(size=(60, 1)))
    assert any("zero variance given the intercept" in note for note in levels.notes_)


def test_a_residual_variance_at_zero_is_reported():
    # The first wave covaries with the others by more than its own variance.
    rng = np.random.default_rng(0)
    wide = rng.normal(size=(200, 1)) * [0.7, 1, 1, 1] + rng.normal(size=(200, 4)) * [0.01, 1, 1, 1]
    fit = GrowthMixture(1, random="intercept", residual_by_wave=True).fit(wide)
    assert fit.estimates_["estimate"][3] == 0
    assert any("residual variance at time 0 is at zero" in note for note in fit.notes_)


def test_separation_is_named():
    wide = np.tile([0, 0, 1, 1], (30, 1))
    fit = GrowthMixture(1, family="binomial", random=None).fit(wide)
    assert_allclose(fit.trajectories()["mean"], [0, 0, 1, 1], atol=1e-6)
    assert any("complete separation" in note for note in fit.notes_)
    assert fit.estimates_["se"][:2].isna().all()


def test_rows_have_their_persons_class_and_curve(fit):
    rows, own = fit.row_results(), fit.curves_.loc[PANEL["person"]].reset_index()
    assert_array_equal(rows["cluster"], own["class"])
    assert_allclose(rows["fitted"], own["intercept"] + own["slope"] * PANEL["age"])
    assert_array_equal(fit.predict(PANEL), fit.labels_)
    pd.testing.assert_frame_equal(fit.predict_curves(PANEL), fit.curves_)
    at_zero = fit.trajectories([0])[["mean", "lower", "upper"]]
    assert_allclose(at_zero, fit.estimates_.loc[[0, 6], ["estimate", "lower", "upper"]], rtol=1e-7)


def test_a_second_fit_has_its_own_curves():
    model = fitted(1)
    assert len(model.curves_) == PANEL["person"].nunique()
    assert len(model.fit(WIDE[:50]).curves_) == 50


def test_an_assessment_counts_each_person_once(fit):
    found = mixreg.assess(fit, labels=PANEL["person"] % 2)
    assert found.cross_table.n_rows == PANEL["person"].nunique()
    assert found.certainty.error == pytest.approx(1 - fit.posteriors_.max(axis=1).mean())
    assert "rows" not in found.summary().headline
    assert mixreg.assess(fit, labels=PANEL["wave"]).cross_table.n_rows == len(PANEL)


def test_a_person_without_values_has_no_class():
    fit = fitted(table=PANEL.assign(score=PANEL["score"].mask(PANEL["person"] == 9)))
    assert_array_equal(fit.labels_ < 0, PANEL["person"] == 9)
    assert fit.curves_.loc[9].isna().all()


def test_a_weight_counts_people():
    weights = 1 + PANEL["person"] % 2
    twice = pd.concat([PANEL, PANEL[weights == 2].assign(person=lambda t: -t["person"])])
    weighted, repeated = fitted(roles={"sample_weight": weights}), fitted(table=twice)
    assert weighted.bic_ == pytest.approx(repeated.bic_, abs=1e-6)
    assert_allclose(weighted.estimates_["se"], repeated.estimates_["se"], rtol=1e-4)


def test_the_engines_analyses_work_on_people(fit):
    assert fit.bootstrap_test(4)["p"].iloc[0] == pytest.approx(1 / 5)
    errors = fit.estimates_["se"]
    assert_allclose(fit.resample("parametric", 60).table()["se"], errors, rtol=0.35)
    assert_allclose(np.sqrt(np.diag(fit.estimate_covariance())), errors, rtol=1e-4)
    slope = EXPECTED["OpenMx"]["covariate"]["estimates"]["x2"]
    one_step, three_step = (
        fitted(roles={"covariates": "x"}, covariate_method=method) for method in ("one-step", "ML")
    )
    assert one_step.coefficients_["estimate"].iloc[1] == pytest.approx(slope, abs=1e-4)
    assert_array_equal(one_step.predict(PANEL), one_step.labels_)
    lower, upper = three_step.coefficients_[["lower", "upper"]].iloc[1]
    assert 0 < lower < 1 < upper  # The panel was simulated with a slope of 1.


def test_a_groups_estimates_are_in_the_tables_units():
    table = PANEL.assign(half=PANEL["person"] % 2)
    own = fitted(table=table, roles={"group": "half"}).group_estimates_.query("group == 1")
    alone = fitted(table=table.query("half == 1")).estimates_
    assert_allclose(own[["estimate", "se"]], alone[["estimate", "se"]], atol=1e-4)


@pytest.mark.parametrize(
    ("changes", "roles", "options", "message"),
    [
        ({}, {"time": None}, {}, "needs outcome, id and time"),
        ({}, {"outcome": "scor"}, {}, "outcome names 'scor'"),
        ({}, {"covariates": "count"}, {}, "differs between the rows of person"),
        ({"age": PANEL["age"].mask(PANEL.index == 7)}, {}, {}, "time is empty in row 8"),
        ({"person": PANEL["person"].mask(PANEL.index == 7)}, {}, {}, "empty in row 8"),
        ({"age": pd.Timestamp("2020")}, {}, {}, "holds dates"),
        ({"age": PANEL["wave"] % 2}, {}, {"degree": 2}, "degree 2 needs 3"),
        ({"person": range(len(PANEL))}, {}, {}, "Nobody was measured twice"),
        ({"score": PANEL["score"].mask(PANEL.index % 50 == 0, -999)}, {}, {}, "-999"),
        ({"score": 1.5}, {}, {}, "one value throughout"),
        ({"score": 2 * PANEL["age"]}, {}, {}, "no residual variance"),
        ({}, {}, {"residual_by_wave": True}, "takes at most 60"),
        ({}, {}, {"family": "poisson"}, "Set random=None"),
        ({}, {"outcome": "count"}, {"family": "binomial", "random": None}, "outside the range"),
        ({}, {}, {"degree": 0}, "has no slope"),
    ],
)
def test_errors_name_their_cause(changes, roles, options, message):
    with pytest.raises(InputError, match=message):
        fitted(2, PANEL.assign(**changes), roles, **options)


def test_a_long_table_is_not_taken_for_a_wide_one():
    table = simulated(0)[0]
    with pytest.raises(InputError, match="people in 'person' and times in 'age'"):
        GrowthMixture(1).fit(table)


def test_uneven_numbers_in_the_names_of_waves_are_pointed_out():
    uneven = WIDE.set_axis(["day0", "day1", "day7", "day30", "day90"], axis=1)
    assert "count as the times 0, 1, 2" in GrowthMixture(1).fit(uneven).notes_[0]
    assert not GrowthMixture(1).fit(WIDE.add_prefix("y")).notes_


def test_a_class_too_many_converges_in_few_steps():
    fit = fitted(3, simulated(2, n=5000)[0], n_init=1)
    model, point = fit._refittable()[0][:2]
    assert fit.converged_
    assert fit.n_iter_ < 300
    assert_allclose(model.gradient(point), 0, atol=0.01)


def test_two_waves_cannot_give_a_random_slope():
    with pytest.raises(InputError, match="random slope cannot be told"):
        GrowthMixture(1).fit(WIDE[[0, 1]])


def test_the_plot_has_means_bands_and_people(fit):
    axes = fit.plot(figure=Figure(), n_people=30).axes[0]
    x, y = axes.lines[1].get_data()
    assert_allclose(y, fit.coef_.loc[2, "intercept"] + fit.coef_.loc[2, "slope"] * x)
    assert len(axes.collections[0].get_segments()) == 30


def test_the_command_writes_a_report_a_model_and_a_record(tmp_path, capsys, fit):
    out, data = tmp_path / "out", str(HERE / "panel.csv")
    roles = [word for role, name in ROLES.items() for word in (f"--{role}", name)]
    assert main(["fit", "growthmixture", data, *roles, "-k", "2", "--out", str(out)]) == 0
    rows = pd.read_csv(out / "clusters.csv")
    assert_array_equal(rows[["person", "age"]], PANEL[["person", "age"]])
    assert_array_equal(rows["cluster"], fit.clusters_)
    assert "Trajectories" in (out / "report.html").read_text(encoding="utf-8")
    assert main(["replay", str(out)]) == 0
    capsys.readouterr()
    assert main(["fit", "growthmixture", data, *roles, "-k", "2", "--json"]) == 0
    assert sum(json.loads(capsys.readouterr().out)["sizes"]) == PANEL["person"].nunique()
    assert main(["predict", str(out), data, "--out", str(tmp_path / "new.csv")]) == 0
    assert_array_equal(pd.read_csv(tmp_path / "new.csv")["cluster"], fit.clusters_)


def test_a_model_file_holds_no_people(tmp_path, fit):
    fit.save(tmp_path / "model")
    loaded = mixreg.load(tmp_path / "model")
    assert not isinstance(vars(loaded).get("curves_"), pd.DataFrame)
    pd.testing.assert_frame_equal(loaded.predict_curves(PANEL), fit.curves_)
    pd.testing.assert_frame_equal(loaded.trajectories(), fit.trajectories())
    pd.testing.assert_frame_equal(loaded.estimates_, fit.estimates_)


def test_starts_that_were_raced_on_a_sample_go_on_to_the_maximum():
    table = simulated(0, n=40_000)[0]
    raced, whole = (fitted(table=table, n_init=count) for count in (6, 2))
    assert raced.loglik_ == pytest.approx(whole.loglik_, abs=1e-6)
