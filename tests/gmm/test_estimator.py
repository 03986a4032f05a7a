"""The estimator's interface, on awkward input too."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import mixreg
from mixreg import CovarianceModel, InputError, Mclust, registry
from mixreg_gmm.r.cases import measurements, simulated

ROW_ORDER = {"check_sample_weight_equivalence_on_dense_data": "the numbering follows row order"}


@parametrize_with_checks([Mclust()], expected_failed_checks=lambda _: ROW_ORDER)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_the_published_iris_fit(iris, cli):
    fit = Mclust().fit(iris)
    assert (fit.model_name_, fit.n_components_) == ("VEV", 2)
    assert fit.bic_ == pytest.approx(-561.728462, abs=1e-6)
    assert fit.clusters_.value_counts(sort=False).to_dict() == {1: 50, 2: 100}
    result = json.loads(cli("fit", "mclust", "iris", "--json")[1])
    assert (result["model_name"], result["sizes"], result["bic"]) == ("VEV", [50, 100], fit.bic_)


def test_icl_chooses_the_published_model_for_faithful():
    fit = Mclust(criterion="ICL", r_compat=True).fit(measurements("faithful"))
    assert (fit.model_name_, fit.n_components_, round(fit.icl_, 1)) == ("VVE", 2, -2320.8)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame({"a": [1, np.inf, 3]}), "'a' holds inf in row 2"),
        (pd.DataFrame({"a": [1, 2, 3], "b": list("xyz")}), "'b' holds text"),
        (pd.DataFrame({"a": pd.Categorical([1, 2, 3])}), "'a' holds category"),
        (np.ones((1, 3)), "at least 2 rows"),
        (np.ones((9, 3)), "one value in all rows"),
        (np.full((9, 3), np.nan), "one value in all rows"),
        (np.eye(3) * 1e-200, "too little to square"),
        (np.arange(9.0), "Reshape"),
        (pd.DataFrame(), "empty"),
    ],
)
def test_bad_tables_get_a_clear_error(table, message):
    with pytest.raises(InputError, match=message):
        Mclust().fit(table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 0}, "at least 1"),
        ({"n_components": 151}, "more than the 150 rows"),
        ({"n_components": 100, "models": "VVV"}, "No model has a fit"),
        ({"models": "XYZ"}, "no covariance model 'XYZ'"),
        ({"models": "V"}, "does not suit"),
        ({"models": "VVE", "prior": True}, "no conjugate prior"),
        ({"init": "best"}, "init must be one of"),
        ({"init": [1, 2]}, "a group for each"),
        ({"noise": [999]}, "labels of the table's index"),
        ({"tol": 0}, "tol must be"),
    ],
)
def test_bad_settings_get_a_clear_error(options, message, iris):
    with pytest.raises(InputError, match=message):
        Mclust(**options).fit(iris)


@pytest.mark.parametrize(
    "table",
    [[[0, 1], [2, 5]], [[0], [1]], [[0], [0], [1]] * 400, [[0, 0], [1, 1]] * 30, np.eye(3)],
    ids=["two rows", "two values", "tied line", "two points", "square"],
)
def test_tiny_and_tied_tables_get_a_fit(table):
    fit = Mclust().fit(table)
    assert np.isfinite(fit.bic_)
    assert len(fit.labels_) == len(table)


def test_a_constant_column_is_left_out_and_named(iris):
    fit = Mclust().fit(iris.assign(site=7))
    assert fit.bic_ == Mclust().fit(iris).bic_
    assert "site" in str(fit.summary())


@pytest.mark.parametrize("distance", [1e3, 1e9])
def test_a_far_outlier_leaves_the_groups_alone(distance, three_groups):
    table, groups = three_groups
    fit = Mclust().fit(np.vstack([table, [distance, distance]]))
    assert adjusted_rand_score(groups, fit.labels_[:300]) > 0.98


def test_predict_finds_columns_by_name_and_standardises_again(iris):
    fit = Mclust(standardize=True).fit(iris)
    shuffled = mixreg.datasets.load("iris").iloc[:, ::-1]
    assert_array_equal(fit.predict(shuffled), fit.labels_)
    assert fit.bic_ == pytest.approx(Mclust().fit((iris - iris.mean()) / iris.std()).bic_)
    assert fit.summary().tables["Means"].iloc[0, 0] == pytest.approx(5.006, abs=1e-3)


def test_samples_follow_the_mixture(iris):
    fit = Mclust().fit(iris)
    rows, labels = fit.sample(100_000)
    assert_allclose(np.bincount(labels) / len(rows), fit.weights_, atol=0.005)
    for k in range(2):
        assert_allclose(rows[labels == k].mean(axis=0), fit.means_[k], atol=0.01)
        assert_allclose(np.cov(rows[labels == k].T), fit.covariances_[k], atol=0.01)
    assert_array_equal(fit.sample(5)[0], fit.sample(5)[0])


@pytest.mark.parametrize(
    ("n", "options"), [(300, {}), (40_000, {"n_components": 3, "models": "VVV"})]
)
def test_threads_change_no_bit(n, options):
    table = simulated(n, 3, 3, 5)
    one, three = (Mclust(**options, n_jobs=n_jobs).fit(table) for n_jobs in (1, 3))
    assert one.bic_table_.equals(three.bic_table_)
    assert_array_equal(one.covariances_, three.covariances_)
    assert one.loglik_ == pytest.approx(one.score_samples(table).sum(), rel=1e-12)


class PlainModels:
    @mixreg.hookimpl
    def mixreg_covariance_models(self):
        return [
            CovarianceModel(
                "Free", lambda w, n: w / n[:, None, None], lambda g, d: g * d * (d + 1) // 2
            ),
            CovarianceModel(
                "Axes", lambda w, n: w / n[:, None], lambda g, d: g * d, structure="diagonal"
            ),
        ]


@pytest.mark.parametrize("options", [{}, {"noise": True}, {"equal_proportions": True}])
def test_a_strangers_model_joins_the_search(options, iris):
    iris.iloc[::9, 1] = np.nan
    with registry.registered(PlainModels()):
        table = Mclust([1, 2, 3], **options).fit(iris).bic_table_
        assert "Free" not in Mclust(2, r_compat=True).fit(iris).bic_table_
    assert list(table.columns[-3:]) == ["VVV", "Free", "Axes"]
    assert_allclose(table[["Free", "Axes"]], table[["VVV", "VVI"]], rtol=1e-10)


@pytest.mark.parametrize("name", ["acidity", "faithful", "iris", "wine"])
def test_every_plot_draws(name):
    table = measurements(name).rename(columns=lambda column: rf"$\{column}$")
    fit = Mclust([2, 3], "E" if name == "acidity" else "EEE").fit(table)
    assert fit.plot_kinds()[0] == ("projection" if name == "wine" else "classification")
    for kind in fit.plots if name != "wine" else fit.plot_kinds():
        figure = fit.plot(kind, figure=Figure())
        figure.draw_without_rendering()
        assert all(axes.has_data() for axes in figure.axes)


def test_the_last_panel_of_the_teaching_plot_is_the_fit():
    fit = Mclust().fit(measurements("faithful"))
    title = fit.plot("iterations", start="own", figure=Figure()).axes[-1].get_title()
    assert title == "Iteration 18: ℓ = -1126.33"


@pytest.mark.parametrize("model", ["VVV", "EEE", "EII"])
def test_the_teaching_plot_climbs_from_one_cloud_to_the_fit(model):
    table = measurements("faithful")
    fit, cloud = Mclust(2, model).fit(table), Mclust(1, model).fit(table)
    panels = fit.plot("iterations", figure=Figure()).axes
    logliks = np.array([float(axes.get_title().split("= ")[1]) for axes in panels])
    shares = (logliks - cloud.loglik_) / (fit.loglik_ - cloud.loglik_)
    assert shares[0] < 0.1
    assert (np.diff(shares) >= 0).all()
    assert (abs(shares - 0.5) < 0.3).any()
    assert shares[-1] == pytest.approx(1, abs=1e-3)


def test_a_later_process_compiles_nothing():
    # Not in this process: a kernel that it holds in memory need not be in the shared cache.
    fit = "import mixreg; mixreg.Mclust().fit(mixreg.datasets.load('iris').iloc[:, :4])"
    subprocess.run([sys.executable, "-c", fit], check=True)
    command = [sys.executable, "-c", "from mixreg.cli.main import main; main()"]
    done = subprocess.run([*command, "fit", "mclust", "iris"], capture_output=True, text=True)
    assert "VEV" in done.stdout
    assert "compiling" not in done.stderr


def test_a_wide_diagonal_fit_needs_no_square_matrices(tmp_path):
    table = np.random.default_rng(0).normal(size=(20, 60_000))  # A d x d matrix would take 29 GB.
    table[:10] += 1
    fit = Mclust(2, "VVI").fit(table)
    assert "predict" in dir(fit)
    for kind in ("projection", "classification", "iterations"):
        assert fit.plot(kind, figure=Figure()).axes[0].has_data()
    fit.save(tmp_path / "wide.mixreg")
    assert_allclose(fit.variances_, [table[:10].var(axis=0), table[10:].var(axis=0)], rtol=1e-9)
    assert mixreg.load(tmp_path / "wide.mixreg").predict(table).tolist() == [0] * 10 + [1] * 10


def test_covariances_follow_each_refit(iris):
    fit, wide = Mclust(1), np.random.default_rng(0).normal(size=(5, 1200))
    for model, table in (("VVV", iris), ("VVI", wide), ("EEI", iris), ("VVV", iris)):
        expected = np.cov(table.T, bias=True)
        expected = expected if model == "VVV" else np.diag(expected.diagonal())
        fit.set_params(models=model).fit(table)
        assert_allclose(fit.covariances_, [expected], rtol=1e-12)
        assert_allclose(fit.variances_, [expected.diagonal()], rtol=1e-12)
        assert ("covariances_" in vars(fit)) == (table is iris)
