"""A family of ten lines gets all that a mixture has. Only public names are used here."""

import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mixreg
from mixreg_validation import certify


def log_density(y, rate):
    return np.log(rate) - rate * y


def estimate(y, w):
    return {"rate": w.sum() / (w @ y)}


class Plugin:
    @mixreg.hookimpl
    def mixreg_families(self):
        return [mixreg.Family("waiting", log_density, estimate, flexmix='FLXMCdist1(dist = "exp")')]


WAITS = ["queue", "call", "repair"]
RATES = np.array([[0.2, 0.1, 0.5], [2.0, 1.5, 4.0]])


@pytest.fixture(autouse=True)
def installed():
    with mixreg.registry.registered(Plugin(), "mixreg-waiting"):
        yield


@pytest.fixture
def table():
    """The second class has log-odds of −1 + age, and spends 5 more. The waits have gaps."""
    random = np.random.default_rng(1)
    age = random.normal(size=1000)
    second = (random.logistic(size=1000) < age - 1).astype(int)
    waits = pd.DataFrame(random.exponential(1 / RATES[second]), columns=WAITS)
    waits = waits.mask(random.random(waits.shape) < [0, 0.15, 0.15])
    return waits.assign(age=age, spend=random.normal(20 + 5 * second, 3), count=1 + second % 2)


def mixture(k=2, **settings):
    return mixreg.Mixture(k, families="waiting", **settings)


def of(fit, parameter):
    return fit.estimates_.query("parameter == @parameter").sort_values("class", kind="stable")


def covers(estimates, truth):
    """Within three standard errors, which are themselves small."""
    errors = np.asarray(estimates["se"])
    return (abs(estimates["estimate"] - truth) < 3 * errors).all() and (errors < 0.4).all()


def test_search_gaps_and_estimates(table):
    fit = mixture(None).fit(table[WAITS])
    assert (fit.n_components_, fit.n_parameters_) == (2, 7)
    assert covers(of(fit, "rate"), RATES.ravel())
    rates = of(fit, "rate")["estimate"].to_numpy().reshape(2, 1, 3)
    joint = np.nanprod(stats.expon.pdf(table[WAITS], scale=1 / rates), axis=2)
    assert fit.loglik_ == pytest.approx(np.log(fit.weights_ @ joint).sum(), rel=1e-12)


def test_standard_errors_of_one_class_are_the_textbook_ones(table):
    rates = of(mixture(1).fit(table[WAITS]), "rate")
    expected = 1 / table[WAITS].mean() / np.sqrt(table[WAITS].count())
    assert rates["se"].tolist() == pytest.approx(expected.tolist(), rel=1e-5)


def test_weights(table):
    counted = mixture().fit(table[WAITS], sample_weight=table["count"])
    repeated = mixture().fit(table.loc[table.index.repeat(table["count"]), WAITS])
    pd.testing.assert_frame_equal(counted.estimates_, repeated.estimates_, rtol=1e-4)

    y, w = table["queue"], table["count"] / 1.7
    rate = w.sum() / (w @ y)
    sandwich = np.sqrt(((w * (1 / rate - y)) ** 2).sum()) / (w.sum() / rate**2)
    surveyed = mixture(1).fit(table[["queue"]], sample_weight=w)
    assert of(surveyed, "rate")["se"].item() == pytest.approx(sandwich, rel=1e-5)


@pytest.mark.parametrize("method", ["one-step", "ML", "BCH"])
def test_covariates_and_three_step_analysis(table, method):
    fit = mixture(covariate_method=method)
    fit.fit(table.drop(columns="count"), covariates="age", outcomes="spend")
    assert covers(fit.coefficients_, [-1, 1])
    assert covers(fit.outcomes_, [20, 25])


def test_plots(table):
    fit = mixture([1, 2]).fit(table[WAITS])
    assert {"profiles", "criteria"} <= {*fit.plot_kinds()}
    for kind in fit.plot_kinds():
        fit.plot(kind)
        assert any(axes.has_data() for axes in plt.gcf().axes), kind
        plt.close("all")


def test_report_model_file_and_replay(cli, table, tmp_path):
    table[WAITS].to_csv(data := tmp_path / "waits.csv", index=False)
    assert cli("fit", "mixture", data, "--families", "waiting", "--out", tmp_path / "out")[0] == 0
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert all(word in page for word in ("waiting", "rate", "Standard errors"))

    loaded, fit = mixreg.load(tmp_path / "out/model.mixreg"), mixture(None).fit(table[WAITS])
    np.testing.assert_allclose(loaded.predict_proba(table[WAITS]), fit.posteriors_, atol=1e-9)
    pd.testing.assert_frame_equal(loaded.estimates_, fit.estimates_)
    status, printed, _ = cli("predict", tmp_path / "out", data, "--json")
    assert (status, json.loads(printed)["sizes"]) == (0, np.bincount(fit.labels_).tolist())
    assert cli("replay", tmp_path / "out")[0] == 0


def test_it_keeps_the_contract():
    assert len(mixreg.check_plugin("waiting", r=False)) >= 7


@pytest.mark.r
@pytest.mark.parametrize("extra", [{}, {"sample_weight": "count"}, {"covariates": "age"}], ids=str)
def test_validate(table, extra):
    found = certify(mixture([1, 2, 3]), table[[*WAITS, *extra.values()]], **extra)
    assert found.verdict == "agrees", str(found)
