"""The model's mathematics, awkward data, new rows, the engine's analyses and the commands."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from sklearn.utils.estimator_checks import check_estimator

import mixreg
from mixreg import InputError, RegressionMixture
from mixreg.mixture.model import Model
from mixreg.mixture.responses import RESPONSES

CURVES = "yn ~ x + I(x^2)"


def two_lines(family="normal", n=300, seed=0):
    """Three rows for each person, whose class follows w."""
    generator = np.random.default_rng(seed)
    x, z = generator.normal(size=(2, n))
    w = generator.normal(size=n // 3).repeat(3)
    second = generator.logistic(size=n // 3).repeat(3) < w - 0.5
    eta = np.where(second, 2.5 - 0.5 * x, 0.5 * x) + 0.3 * z
    y = RESPONSES[family].draw(eta, np.full(n, 0.2), np.full(n, 12), generator)
    return pd.DataFrame({"y": y, "x": x, "z": z, "w": w, "person": np.arange(n) // 3})


def formula_for(family):
    return f"{'cbind(y, 12 - y)' if family == 'binomial' else 'y'} ~ x + z"


@pytest.mark.parametrize("family", RESPONSES)
@pytest.mark.parametrize("elaborate", [False, True])
def test_scores_and_information_are_the_likelihood_s_derivatives(family, elaborate):
    table, zeros = two_lines(family), elaborate and family != "normal"
    table.loc[:29, "y"] *= not zeros
    settings = {"shared": "z", "zero_class": zeros} if elaborate else {}
    arguments = {"id": "person", "covariates": "w"} if elaborate else {}
    fit = RegressionMixture(2 + zeros, formula=formula_for(family), family=family, **settings)
    model, point, *_ = fit.fit(table, **arguments)._refittable()[0]
    assert_allclose(fit.coef_["x"].dropna().sort_values(), [-0.5, 0.5], atol=0.3)
    assert_allclose(model.gradient(point), 0, atol=2e-3)

    point = model.layout.moved(point, np.full(model.n_parameters, 0.03))
    loglik, _, z = model.evaluate(point)
    moves = 1e-5 * np.eye(model.n_parameters)
    ends = [[model.evaluate(model.layout.moved(point, s * m))[0] for m in moves] for s in (1, -1)]
    assert_allclose(model.gradient(point), np.subtract(*ends) / 2e-5, 1e-5, 1e-5)
    assert_allclose(model.information(point, z), Model.information(model, point, z), 1e-5, 1e-4)
    fused, (sums, _) = model.e_step(point)
    assert fused == pytest.approx(loglik, 1e-12)
    for found, expected in zip(sums[:3], model.accumulate(point, z)[0], strict=False):
        assert_allclose(found, expected, 1e-9, 1e-9)


def test_large_negative_binomial_counts_have_scipy_s_likelihood():
    x = np.linspace(0, 5, 100)
    y = np.random.default_rng(0).negative_binomial(4, 4 / (4 + np.exp(6 + x)))
    fit = RegressionMixture(1, family="negative-binomial").fit(x[:, None], y)
    size, mean = 1 / fit.dispersion_[1], fit.predict(x[:, None])
    logliks = [
        stats.nbinom.logpmf(y, s, s / (s + mean)).sum() for s in size * np.exp([0, 1e-3, -1e-3])
    ]
    assert fit.loglik_ == pytest.approx(logliks[0], abs=1e-6)
    assert logliks[0] == max(logliks)
    error = 1e-3 / np.sqrt(2 * logliks[0] - sum(logliks[1:])) / size
    assert fit.estimates_["se"][2] == pytest.approx(error, 1e-2)


@given(st.floats(-6, 6), st.floats(-6, 6), st.floats(-1e4, 1e4))
def test_units_and_origins_change_nothing(x_power, y_power, origin):
    table, a, b = two_lines(n=90), 10**x_power, 10**y_power
    other = table.assign(x=(table["x"] + origin) * a, y=table["y"] * b)
    fits = [RegressionMixture(2, formula="y ~ x", n_init=4).fit(each) for each in (table, other)]
    assert fits[1].loglik_ + 90 * np.log(b) == pytest.approx(fits[0].loglik_, abs=1e-6)
    assert_allclose(fits[1].coef_errors_["x"] * a / b, fits[0].coef_errors_["x"], 1e-3)


def test_scikit_learn_s_protocol():
    # Its responses are class labels, which two normal classes would fit exactly.
    excused = {
        "check_clustering": "its clusters are clouds, not regressions",
        "check_sample_weight_equivalence_on_dense_data": "it has more terms than rows",
    }
    exact = ("shape", "not_overwritten")
    excused |= {f"check_sample_weights_{name}": "its response has no error" for name in exact}
    check_estimator(RegressionMixture(1), expected_failed_checks=excused, on_skip=None)


def test_bic_may_choose_a_class_of_zeros_that_is_the_likeliest_for_no_row():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"y": rng.poisson(0.9, 20_000) * (rng.random(20_000) > 0.2)})
    fit = RegressionMixture([1, 2], formula="y ~ 1", family="poisson", zero_class=True).fit(table)
    # At the maximum, the positive counts have the mean of a truncated Poisson.
    rate = optimize.brentq(lambda r: r / -np.expm1(-r) - table.query("y > 0")["y"].mean(), 0.1, 9)
    assert fit.weights_[1] == pytest.approx(table["y"].mean() / rate, abs=1e-5)
    assert (fit.labels_ == 1).all()
    assert "always zero" in str(fit.summary())


def test_starts_that_meet_on_a_sample_all_count():
    rng = np.random.default_rng(0)
    x, slopes = rng.normal(size=(20_000, 1)), rng.choice([2, -1], 20_000, p=[0.7, 0.3])
    y = rng.normal(slopes * x[:, 0])
    fit = RegressionMixture(2, n_init=4).fit(x, y)
    assert (fit.n_starts_, fit.n_recurred_) == (4, 4)
    assert fit.loglik_ == pytest.approx(RegressionMixture(init=slopes).fit(x, y).loglik_, abs=1e-6)


def test_the_response_is_no_term(npreg):
    with pytest.raises(InputError, match="its response among the terms"):
        RegressionMixture(1, formula="yp ~ x + yp", family="poisson").fit(npreg)


def test_weights_count_rows(npreg):
    counts = np.arange(200) % 3
    weighted = RegressionMixture(2, formula=CURVES).fit(npreg, sample_weight=counts)
    repeated = RegressionMixture(2, formula=CURVES).fit(npreg.loc[npreg.index.repeat(counts)])
    assert weighted.bic_ == pytest.approx(repeated.bic_)
    assert_allclose(weighted.coef_errors_, repeated.coef_errors_, 1e-4)


def test_a_person_s_rows_need_not_be_together_or_complete():
    table = two_lines()
    table.loc[[0, 1, 2, 4], "y"], table.loc[7, "x"] = np.nan, np.nan
    fit = RegressionMixture(2, formula="y ~ x").fit(
        table.sample(frac=1, random_state=0), id="person"
    )
    complete = RegressionMixture(2, formula="y ~ x").fit(table.dropna(), id="person")
    assert fit.bic_ == pytest.approx(complete.bic_)
    assert "were not fitted: 5" in str(fit.summary())
    clusters = fit.clusters_.sort_index()
    assert clusters[:3].isna().all()
    assert clusters[4] == clusters[3] == complete.clusters_[3]
    assert fit.posteriors_.shape == (100, 2)
    assert_array_equal(fit.predict_class(table), fit.labels_[np.argsort(fit.clusters_.index)])


def test_predictions_by_hand(npreg):
    X, y = npreg[["x"]].to_numpy(), npreg["yn"].to_numpy()
    fit = RegressionMixture(2).fit(X, y)
    means = fit.coef_.to_numpy() @ [np.ones(200), X[:, 0]]
    joint = fit.weights_ * stats.norm.pdf(y[:, None], means.T, np.sqrt(fit.dispersion_))
    assert_allclose(fit.predict(X), fit.weights_ @ means)
    assert_allclose(fit.predict_proba(X, y), joint / joint.sum(axis=1, keepdims=True), 1e-4, 1e-9)
    assert fit.score(X, y) == pytest.approx(fit.loglik_ / 200)
    assert_array_equal(fit.predict_class(X, y), fit.labels_)
    assert (fit.predict_class(X) == -1).all()
    assert_allclose(fit.predict_proba(X[:1])[0], fit.weights_, 1e-4)


def test_covariates_weigh_the_expected_response():
    fit = RegressionMixture(2, formula="y ~ x + w").fit(two_lines(), covariates="w")
    new = pd.DataFrame({"x": 0.0, "w": [-2.0, 2.0]})
    second = stats.logistic.cdf(fit.coefficients_["estimate"].to_numpy() @ [[1, 1], new["w"]])
    means = fit.predict_by_class(new)
    assert_allclose(fit.predict(new), (1 - second) * means[:, 0] + second * means[:, 1])


@pytest.mark.parametrize("seed", range(4))
def test_no_line_through_a_few_points_wins(seed):
    generator = np.random.default_rng(seed)
    x = generator.uniform(0, 10, 40)
    y = x + generator.normal(size=40)
    y[:4] = 3 + 0.4 * x[:4] + [1e-3, -1e-3, 0, 0] if seed % 2 else y[:4]
    assert RegressionMixture(n_init=60).fit(x[:, None], y).n_components_ == 1
    with pytest.raises(InputError, match="exactly on its line"):
        RegressionMixture(init=np.arange(40) < 2).fit(x[:, None], y)


def test_a_narrow_class_of_many_rows_is_kept():
    generator = np.random.default_rng(0)
    x = generator.uniform(0, 10, 100)
    y = np.where(
        np.arange(100) < 25, x + generator.normal(0, 0.01, 100), generator.normal(5, 2, 100)
    )
    assert_allclose(RegressionMixture().fit(x[:, None], y).weights_, [0.75, 0.25], atol=0.02)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"formula": "yn ~ x + yp + I(x - yp)"}, r"'I\(x - yp\)' is collinear with 'x', 'yp'"),
        ({"formula": "yn ~ I(0 * x + 2)"}, "collinear with 'Intercept'"),
        ({"formula": "I(x > 5) ~ yp + x", "family": "binomial"}, "Complete separation: x can"),
        ({"formula": "I(x > yp) ~ yp + x", "family": "binomial"}, "Complete separation: yp, x"),
        ({"formula": "I(0 * yp) ~ x", "family": "poisson"}, "one outcome"),
        ({"formula": "I(2 * x) ~ x"}, "exactly on its line"),
        ({"formula": "yn ~ x", "family": "poisson"}, "22.3804 in row 1.*a count"),
        ({"formula": "yp ~ x", "family": "binomial"}, "0 or 1, or cbind"),
        ({"formula": "yn ~ x", "zero_class": True}, "needs counts"),
        ({"formula": "yn ~ x", "shared": "yp"}, "Choose from: Intercept, x, variance"),
    ],
)
def test_errors_name_the_cause(settings, message, npreg):
    with pytest.raises(InputError, match=message):
        RegressionMixture(2, **settings).fit(npreg)


def test_a_category_of_zeros_loses_only_its_own_error(npreg):
    table = npreg.assign(few=np.arange(200) < 10, yp=npreg["yp"] * (np.arange(200) >= 10))
    fit = RegressionMixture(1, formula="yp ~ x + few", family="poisson").fit(table)
    rest = RegressionMixture(1, formula="yp ~ x", family="poisson").fit(table[10:])
    assert_allclose(fit.coef_errors_.loc[1], [*rest.coef_errors_.loc[1], np.nan], 1e-4)
    assert "do not bound few[T.True]" in str(fit.summary())


def test_binary_responses_to_one_factor_identify_no_mixture(npreg):
    table = npreg.assign(answer=np.where(npreg["yb"], "yes", "no"))
    fit = RegressionMixture(formula="answer ~ C(class)", family="binomial").fit(table)
    assert "cannot identify 2 classes" in str(fit.summary())
    assert_allclose(fit.predict(table), table.groupby("class")["yb"].transform("mean"), 1e-5)


def test_the_engine_s_analyses_work_on_people():
    table = two_lines("poisson")
    fit = RegressionMixture([1, 2], formula="y ~ x + z", family="poisson", covariate_method="ML")
    fit.fit(table, id="person", covariates="w")
    assert abs(fit.coefficients_["estimate"].iloc[1] - 1) < 2 * fit.coefficients_["se"].iloc[1]
    assert fit.bootstrap_test(4).at["1 against 2", "p"] == 0.2
    assert_allclose(fit.resample(n_replicates=40).table()["se"], fit.estimates_["se"], 0.5)
    drawn, _ = fit.sample(1000)
    again = RegressionMixture(2, formula="y ~ x + z", family="poisson").fit(drawn, id="person")
    assert_allclose(again.coef_, fit.coef_, atol=0.08)


def test_groups_and_survey_designs():
    table = two_lines().assign(half=np.arange(300) // 150, site=np.arange(300) // 15)
    fit = RegressionMixture(2, formula="y ~ x + z").fit(
        table, id="person", group="half", psu="site"
    )
    alone = RegressionMixture(2, formula="y ~ x + z").fit(table[:150], id="person")
    assert fit.survey_df_ == 19
    own = fit.group_estimates_.query("group == 0")["estimate"]
    assert_allclose(np.sort(own), np.sort(alone.estimates_["estimate"]), 1e-4)
    errors = np.sqrt(np.diag(alone.estimate_covariance()))
    assert_allclose(errors, alone.estimates_["se"], 1e-5)
    assert "Groups" in str(fit.summary())


def test_the_plot_draws_each_class_s_line(npreg):
    fit = RegressionMixture(2, formula=CURVES).fit(npreg)
    (axes,) = fit.plot(figure=Figure()).axes
    for line, (a, b, c) in zip(axes.lines, fit.coef_.to_numpy(), strict=True):
        x, y = line.get_data()
        assert_allclose(y, a + b * x + c * x**2)
    assert sum(len(points.get_offsets()) for points in axes.collections) == 200


def test_the_commands(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = two_lines("binomial").assign(row=np.arange(1, 301))  # It looks like the rows' names.
    table.to_csv("data.csv", index=False)
    table.drop(columns="y").to_csv("new.csv", index=False)
    formula = "cbind(y, 12 - y) ~ x + row + w"
    words = [
        "-k",
        "2",
        "--family",
        "binomial",
        "--id",
        "person",
        "--covariates",
        "w",
        "--shared",
        "row,w",
        "--out",
        "out",
    ]
    status, _, errors = cli("fit", "regressionmixture", "data.csv", "--formula", formula, *words)
    assert status == 0, errors
    assert "Regressions" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "same" in cli("replay", "out")[1]
    fit = mixreg.load("out/model.mixreg")
    known, new = (
        pd.read_csv(io.StringIO(cli("predict", "out", f)[1])) for f in ("data.csv", "new.csv")
    )
    assert_array_equal(known["cluster"], pd.read_csv("out/clusters.csv")["cluster"])
    assert new["cluster"].isna().all()
    assert_allclose(new["expected"], fit.predict(table), 1e-5)


def test_starts_from_a_sample_find_a_small_class_in_a_long_table():
    generator = np.random.default_rng(0)
    x, classes = generator.normal(size=30_000), generator.choice(3, 30_000, p=[0.68, 0.3, 0.02])
    y = generator.normal(np.array([0, 2, -3])[classes] + np.array([1, -1, 3])[classes] * x)
    fit = RegressionMixture(3).fit(x[:, None], y)
    assert (np.abs(fit.coef_.values - [[0, 1], [2, -1], [-3, 3]]) < 3.5 * fit.coef_errors_).all(
        axis=None
    )
    assert fit.weights_[2] == pytest.approx(0.02, abs=0.004)
