"""`Mixture`, with the built-in families and a stranger's."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import mixreg
from mixreg import InputError, LatentClass, LatentTransition, Mixture, PluginError

THREE = ["spend", "visits", "plan"]
PLAIN = {"spend": "normal", "visits": "poisson"}


def estimates(fit):
    return fit.estimates_.set_index(["class", "variable", "parameter"])


def test_one_class_has_the_textbook_estimates_and_errors(customers):
    table = customers()[0][THREE]
    found, n = estimates(Mixture(1, families=PLAIN).fit(table)).loc[1], len(table)
    variance, rate, gold = (
        table["spend"].var(ddof=0),
        table["visits"].mean(),
        table["plan"] == "gold",
    )
    expected = {
        ("spend", "mean"): (table["spend"].mean(), np.sqrt(variance / n)),
        ("spend", "variance"): (variance, variance * np.sqrt(2 / n)),
        ("visits", "rate"): (rate, np.sqrt(rate / n)),
        ("plan", "P(gold)"): (gold.mean(), gold.std(ddof=0) / np.sqrt(n)),
    }
    for name, pair in expected.items():
        assert found.loc[name, ["estimate", "se"]].tolist() == pytest.approx(pair)


def test_the_likelihood_by_hand_with_gaps(customers):
    table = customers(gaps=0.1)[0][THREE].dropna(how="all")
    fit = Mixture().fit(table)
    assert fit.families_ == {"spend": "normal", "visits": "poisson", "plan": "categorical"}
    assert (fit.n_components_, fit.n_parameters_) == (2, 9)
    joint = []
    for k in (1, 2):
        own = estimates(fit)["estimate"].loc[k].to_dict()
        densities = [
            stats.norm.pdf(table["spend"], own["spend", "mean"], own["spend", "variance"] ** 0.5),
            stats.poisson.pmf(table["visits"], own["visits", "rate"]),
            [own.get(("plan", f"P({plan})"), 1) for plan in table["plan"]],
        ]
        joint.append(own["", "share"] * np.nanprod(densities, axis=0))
    assert fit.score_samples(table) == pytest.approx(np.log(sum(joint)))
    assert fit.posteriors_ == pytest.approx(np.transpose(joint / sum(joint)))
    assert fit.bic_ == pytest.approx(9 * np.log(len(table)) - 2 * np.log(sum(joint)).sum())


def test_normal_columns_reach_mclusts_maximum():
    """In R, `me(faithful, "VVI", ...)` with two components and a tolerance of 1e-12."""
    fit = Mixture(2, families="normal").fit(mixreg.datasets.load("faithful"))
    assert fit.loglik_ == pytest.approx(-1147.80635, abs=1e-5)


def test_counts_are_copies_of_rows(customers):
    table, counts = customers(200)[0][THREE], np.arange(200) % 3
    weighted = Mixture(2).fit(table, sample_weight=counts)
    copied = Mixture(2).fit(table.loc[table.index.repeat(counts)])
    pd.testing.assert_frame_equal(weighted.estimates_, copied.estimates_, rtol=1e-4)
    assert weighted.bic_ == pytest.approx(copied.bic_)


@pytest.mark.parametrize(("origin", "unit"), [(0, 1), (1e7, 1), (0, 1e-7), (-60, 1e6)])
def test_numerical_derivatives_suit_any_units(customers, strangers, origin, unit):
    table = customers()[0][THREE]
    table["spend"] = (table["spend"] + origin) * unit
    plain, built_in = (
        Mixture(2, families={"spend": f}, n_init=3).fit(table) for f in ("bell", "normal")
    )
    assert plain.loglik_ == pytest.approx(built_in.loglik_, abs=1e-6)
    assert plain.estimates_["se"].tolist() == pytest.approx(
        built_in.estimates_["se"].tolist(), 1e-3
    )


def test_a_strangers_family_gets_everything(customers, strangers, tmp_path):
    table, second = customers(1500, gaps=0.1)
    outcome = second + np.random.default_rng(1).normal(size=1500)
    fit = Mixture(families={"wait": "waiting"}, n_init=5)
    fit.fit(table, sample_weight=np.linspace(0.5, 2, 1500), covariates="age", outcomes=outcome)
    assert (fit.n_components_, fit.n_parameters_, fit.sampling_weights_) == (2, 12, True)
    found = estimates(fit)
    truth = {(1, "wait", "rate"): 0.5, (2, "wait", "rate"): 5, (2, "age", "log-odds"): 1}
    for name, value in truth.items():
        assert abs(found.at[name, "estimate"] - value) < 3 * found.at[name, "se"] < 0.3 * value
    assert fit.outcomes_["estimate"].tolist() == pytest.approx([0, 1], abs=0.13)
    resampled = fit.resample(n_replicates=40).table()
    assert resampled["estimate"].tolist() == pytest.approx(found["estimate"].tolist())
    assert resampled["se"].tolist() == pytest.approx(found["se"].tolist(), rel=0.4)
    for kind in fit.plot_kinds():
        assert fit.plot(kind, figure=Figure()).axes
    fit.save(tmp_path / "fit.mixreg")
    loaded = mixreg.load(tmp_path / "fit.mixreg")
    assert loaded.predict_proba(table) == pytest.approx(fit.posteriors_)
    pd.testing.assert_frame_equal(loaded.estimates_, fit.estimates_)
    with pytest.raises(InputError, match="Give its Family a sample function"):
        fit.sample()


def test_a_strangers_family_at_the_command_line(customers, strangers, cli, tmp_path):
    customers(gaps=0.05)[0].to_csv(path := tmp_path / "customers.csv", index=False)
    words = "--families", "wait=waiting", "--covariates", "age", "--n-init", "3"
    status, out, _ = cli("fit", "mixture", path, *words, "--json", "--out", tmp_path / "run")
    assert (status, json.loads(out)["n_components"]) == (0, 2)
    assert "waiting" in (tmp_path / "run" / "report.html").read_text()
    assert cli("replay", tmp_path / "run")[0] == 0
    assert cli("predict", tmp_path / "run" / "model.mixreg", path)[0] == 0


def test_optional_functions_are_used(customers, strangers):
    table = customers()[0][["wait", "plan"]]
    least, full = (
        Mixture(2, families={"wait": f}, n_init=3).fit(table) for f in ("waiting", "complete")
    )
    pd.testing.assert_frame_equal(least.estimates_, full.estimates_, rtol=1e-5)
    drawn, classes = full.sample(20_000)
    rates = estimates(full)["estimate"].xs("rate", level="parameter")
    assert (1 / drawn["wait"].groupby(classes).mean()).tolist() == pytest.approx([*rates], rel=0.05)
    assert full.bootstrap_test(4, level=0.2)["p"].tolist() == [0.2]
    with pytest.raises(InputError, match=r"'wait' holds -1.0 in row 1.*range of the complete"):
        full.predict(table.assign(wait=-1.0))
    with pytest.raises(InputError, match="the unweighted family gave NaN for 'wait'"):
        Mixture(2, families={"wait": "unweighted"}).fit(table)
    with pytest.raises(PluginError, match="estimate of family 'broken' failed: AttributeError"):
        Mixture(families={"wait": "broken"}).fit(table)


def test_a_given_start_keeps_its_numbers(customers):
    table, second = customers()
    for init in (~second, np.column_stack([second, ~second])):
        fit = Mixture(init=init).fit(table[THREE])
        assert fit.n_starts_ == 1
        assert (fit.labels_ == ~second).mean() > 0.85


def test_a_class_that_collapses_is_a_failure_with_a_reason():
    table = pd.DataFrame({"x": np.append(np.zeros(60), np.linspace(5, 6, 40))})
    fit = Mixture([1, 2], families="normal").fit(table)
    assert (fit.n_components_, fit.failures_) == (1, {2: "a class collapsed in 'x'"})
    with pytest.raises(InputError, match="Every start failed with 2 classes: a class collapsed"):
        Mixture(2, families="normal").fit(table)


def test_estimates_that_are_not_identified_have_no_error():
    table = mixreg.datasets.load("values").iloc[:, :2]
    fit = Mixture(2).fit(table)
    assert fit.estimates_["se"].isna().all()
    assert "do not determine" in str(fit.summary())


def test_an_estimate_at_a_bound_leaves_the_others_their_errors():
    fit = Mixture(3).fit(mixreg.datasets.load("carcinoma"))
    assert fit.loglik_ == pytest.approx(-293.705, abs=1e-3)  # Agresti's, as poLCA gives it.
    assert fit.estimates_["estimate"].min() < 1e-6
    assert fit.estimates_["se"].max(skipna=False) < 0.2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"families": "weibull"}, "no family 'weibull'. Choose from: normal"),
        ({"families": {"height": "normal"}}, "families names 'height'"),
        ({"families": ["normal"]}, "must be a family's name"),
        ({"families": {"spend": "poisson"}}, "'spend' holds .* in row 1.* range of the poisson"),
        ({"families": "normal"}, "'plan'"),
        ({"init": [0, 1]}, "init has 2 rows"),
        ({"init": [0, 1] * 300, "n_components": 3}, "init has 2 groups"),
    ],
)
def test_bad_settings(customers, settings, message):
    with pytest.raises(InputError, match=message):
        Mixture(**settings).fit(customers()[0][THREE])


@pytest.mark.parametrize("estimator", [Mixture, LatentClass, LatentTransition])
def test_the_common_interface(estimator):
    generator = np.random.default_rng(0)
    second = generator.random(400) < 0.3
    names = [f"{item}_{wave}" for wave in (1, 2) for item in "abc"]
    table = pd.DataFrame(generator.random((400, 6)) < 0.15 + 0.7 * second[:, None], columns=names)
    fit = estimator(2, n_init=5).fit(table)
    found = fit.estimates_
    assert [*found] == ["class", "variable", "parameter", "estimate", "se", "lower", "upper"]
    shares = found[found["parameter"] == "share"]
    assert shares["estimate"].tolist() == pytest.approx(fit.weights_, abs=1e-6)
    assert shares["se"].tolist() == fit.weight_errors_.tolist()
    assert fit.weight_errors_ == pytest.approx(np.sqrt(0.21 / 400), rel=0.2)
    assert fit.maxima_.to_numpy().tolist() == [[pytest.approx(fit.loglik_), 5]]
    assert fit.score_samples(table).sum() == pytest.approx(fit.loglik_)
    drawn, classes = fit.sample(5000)
    assert drawn.mean().tolist() == pytest.approx(table.mean().tolist(), abs=0.04)
    assert (fit.predict(drawn) == classes).mean() > 0.9
    assert fit.bootstrap_test(3, level=0.5)["p"].tolist() == [0.25]
    resampled = fit.resample("parametric", 30).table()["se"].xs("share", level="parameter")
    assert resampled.tolist() == pytest.approx(fit.weight_errors_, rel=0.4)
    means = fit.three_step().outcomes(second + generator.normal(size=400)).estimates
    assert (abs(means["estimate"] - [0, 1]) < 3 * means["se"]).all()


def test_the_profile_plot_draws_the_estimates(customers):
    table = customers()[0].drop(columns="age")
    table["stars"] = (table["spend"] // 20).clip(2, 4)
    families = {"spend": "normal", "visits": "poisson", "wait": "lognormal", "stars": "ordinal"}
    fit = Mixture(2, families=families, n_init=2).fit(table)
    panels = {axes.get_title(): axes for axes in fit.plot(figure=Figure()).axes}
    assert [*panels] == [*table]
    own = fit.estimates_.set_index(["variable", "parameter", "class"])
    ends = np.exp(own.loc[("wait", "mean of log", 2), ["lower", "upper"]].tolist())
    assert panels["wait"].lines[2].get_xdata() == pytest.approx(ends)
    assert panels["plan"].lines[1].get_xdata() == own.at[("plan", "P(gold)", 1), "estimate"]
    widths = np.reshape([bar.get_width() for bar in panels["stars"].patches], (3, 2))
    assert widths.sum(axis=0) == pytest.approx(1)
    spread = fit.plot(figure=Figure(), columns="spend").axes
    assert [axes.get_xlabel() for axes in spread] == ["mean", "variance"]
