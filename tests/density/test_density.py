import multiprocessing

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import trapezoid
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import mixreg
from mixreg import DensityMclust, InputError, ModalClust

CLUSTERERS = ["ModalClust", "BayesianMixture", "DBSCAN", "HDBSCAN", "MeanShift"]
ROW_ORDER = {"check_sample_weight_equivalence_on_dense_data": "the numbering follows row order"}


@parametrize_with_checks(
    [
        DensityMclust([1, 2, 3]),
        ModalClust([1, 2, 3]),
        *(getattr(mixreg, n)() for n in CLUSTERERS[1:]),
    ],
    expected_failed_checks=lambda _: ROW_ORDER,
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_the_density_of_acidity_equals_r(from_mclust):
    r, acidity = from_mclust["analyses"], mixreg.datasets.load("acidity")
    fit = DensityMclust(r_compat=True).fit(acidity)
    assert_allclose(fit.density_[:6], r["density"], rtol=1e-8)
    assert_allclose(fit.cdf([4, 5, 6]), r["cdf"], rtol=1e-8)
    assert_allclose(fit.quantile(r["cdf"]), [4, 5, 6], rtol=1e-8)
    assert_allclose(fit.region_levels([0.5, 0.9]), r["levels"], rtol=1e-8)
    assert fit.in_region(acidity, 0.9).mean() == pytest.approx(0.9, abs=0.01)


def test_a_standardised_density_is_in_the_datas_units():
    fit = DensityMclust(standardize=True).fit(mixreg.datasets.load("faithful")[["waiting"]])
    grid = np.linspace(0, 70, 5001)
    assert trapezoid(fit.density(grid[:, None]), grid) == pytest.approx(fit.cdf(70), abs=1e-6)
    assert fit.quantile([0, 1]).tolist() == [-np.inf, np.inf]


def test_quantiles_need_one_column(iris):
    with pytest.raises(InputError, match="one column"):
        DensityMclust(1).fit(iris).quantile(0.5)


@pytest.mark.parametrize("seed", range(4))
def test_a_banana_is_one_cluster(seed):
    rng = np.random.default_rng(seed)
    t = rng.uniform(-2, 2, 400) if seed % 2 else rng.normal(size=400)
    banana = np.column_stack([2 * t, t**2]) + 0.25 * rng.normal(size=(400, 2))
    fit = ModalClust().fit(np.vstack([banana, rng.normal([0, 4], 0.4, (150, 2))]))
    assert fit.mixture_.n_components_ > 3
    assert adjusted_rand_score(np.arange(550) < 400, fit.labels_) > 0.95


def test_modes_are_the_peaks_of_the_density():
    fit = ModalClust(valley=1).fit(mixreg.datasets.load("acidity"))
    grid = np.linspace(3, 8, 50_001)
    height = fit.mixture_.score_samples(grid[:, None])
    peaks = grid[1:-1][(height[1:-1] > height[:-2]) & (height[1:-1] > height[2:])]
    assert_allclose(fit.modes_[:, 0], peaks, atol=1e-4)


@pytest.mark.parametrize("name", CLUSTERERS)
def test_defaults_find_clear_groups_in_any_units(name, three_groups):
    table, groups = three_groups
    for moved in (table, table * 1e-6, table * 1e6 + 1e9):
        fit = getattr(mixreg, name)().fit(moved)
        assert fit.labels_.max() == 2
        assert adjusted_rand_score(groups, fit.labels_) > 0.93


@pytest.mark.parametrize("name", ["DensityMclust", *CLUSTERERS])
@pytest.mark.parametrize("width", [1, 3])
def test_summaries_and_plots(name, width, iris):
    fit = getattr(mixreg, name)().fit(iris.iloc[:, 1 : 1 + width])
    summary = fit.summary()
    assert summary.tables["Clusters"]["rows"].sum() == 150
    assert all((summary.headline, summary.methods, summary.references))
    for kind in fit.plot_kinds():
        assert all(axes.has_data() for axes in fit.plot(kind, figure=Figure()).axes)


@pytest.mark.parametrize("kind", ["outlier", "ratings", "flag", "wide"])
def test_the_bayesian_mixture_finds_clear_groups_in_awkward_tables(kind):
    rng, groups = np.random.default_rng(0), np.arange(300) % 3
    table = rng.normal(size=(300, 3)) + 6 * np.eye(3)[groups]
    profiles = np.array([[2] * 6, [4] * 6, [2] * 3 + [4] * 3])
    table = {
        "outlier": np.vstack([table, [1e3] * 3]),
        "ratings": np.round(profiles[groups] + 0.7 * rng.normal(size=(300, 6))).clip(1, 5),
        "flag": np.column_stack([table, rng.integers(2, size=300)]),
        "wide": np.column_stack([table, rng.normal(size=(300, 10))]),
    }[kind]
    assert adjusted_rand_score(groups, mixreg.BayesianMixture().fit(table).labels_[:300]) > 0.9


def test_drawn_regions_follow_the_weights():
    column = np.random.default_rng(0).normal(size=(200, 1)) + np.arange(200)[:, None] % 2 * 10
    fit = DensityMclust(2, "E").fit(column, sample_weight=np.where(column[:, 0] > 5, 9, 1))
    half = fit.plot("regions", figure=Figure(), probabilities=0.5).axes[0].collections[0]
    (outline,) = half.get_paths()
    assert outline.vertices[:, 0].min() > 5


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("name", ["DBSCAN", "HDBSCAN", "MeanShift"])
def test_a_wide_table_in_a_forked_pool(name):
    table = np.random.default_rng(0).normal(size=(600, 20)) + 9 * (np.arange(600) % 2)[:, None]
    model = getattr(mixreg, name)()
    labels = model.fit_predict(table)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(model.fit_predict, [table]).get(60), labels)


def test_the_bayesian_mixture_is_not_held_to_ten_components():
    groups = np.arange(3000) % 15
    noise = np.random.default_rng(0).normal(size=(3000, 2))
    fit = mixreg.BayesianMixture().fit(10 * np.column_stack(np.divmod(groups, 5)) + noise)
    assert adjusted_rand_score(groups, fit.labels_) == 1
