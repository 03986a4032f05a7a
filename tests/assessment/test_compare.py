import numpy as np
import pytest
from sklearn.metrics import silhouette_samples

import mixreg
from mixreg.assessment.structure import valley_depth


def two_groups(random, shift, spread=1):
    return random.normal(size=(200, 2)) * spread + np.repeat([[0, 0], shift], 100, axis=0)


def test_on_wdbc_it_does_not_cut_off_two_outliers():
    wdbc = mixreg.datasets.load("wdbc")
    result = mixreg.compare(wdbc.iloc[:, 2:], standardize=True)
    assert result.table.loc[result.table["silhouette"].idxmax(), "smallest"] == 2
    assert result.k == 2
    fit = result.estimator.fit(wdbc.iloc[:, 2:])
    assert mixreg.cross_table(wdbc["Diagnosis"], fit.clusters_).errors < 0.15 * len(wdbc)
    assert "has 2 rows" in result.reason
    assert "EVE and VVE are left out" in str(result)
    assert result.table["stability"].notna().all()


CLOUDS = {
    "normal": lambda r: r.normal(size=(200, 3)) @ r.normal(size=(3, 3)),
    "uniform": lambda r: r.random((200, 2)),
    "flat diagonal": lambda r: r.random((400, 1)) + 0.1 * r.random((400, 2)),
    "flat sheared": lambda r: r.random((400, 3)) @ [[1, 1, 1], [0, 0.5, 0.2], [0, 0, 0.3]],
    "skewed": lambda r: np.exp(0.6 * r.normal(size=(200, 1)) + 0.4 * r.normal(size=(200, 3))),
    "skewed sums": lambda r: r.chisquare(1, (300, 3)) @ [[2, 2, -1], [2, -1, 2], [-1, 2, 2]],
    "shares": lambda r: r.dirichlet(np.ones(4), 500),
    "percentages but one": lambda r: 100 * r.dirichlet(np.ones(4), 500)[:, :3],
    "skewed factor": lambda r: r.exponential(size=(200, 1)) + 0.1 * r.normal(size=(200, 6)),
    "wide": lambda r: r.normal(size=(60, 80)) * np.exp(0.5 * r.normal(size=(60, 1))),
    "ratings": lambda r: np.clip(
        np.round(3 + r.normal(size=(200, 1)) + r.normal(size=(200, 4))), 1, 5
    ),
}


@pytest.mark.parametrize("cloud", CLOUDS)
def test_structureless_data_have_no_clusters(cloud):
    result = mixreg.compare(CLOUDS[cloud](np.random.default_rng(5)), range(2, 5))
    assert (result.method, result.k, result.estimator) == (None, 1, None)
    assert result.reason.startswith("Found no clusters")


def test_a_loose_split_gains_nothing_from_one_that_cuts_off_outliers():
    random = np.random.default_rng(1)
    X = random.normal(size=(80, 90)) * np.exp(0.5 * random.normal(size=(80, 1)))
    assert mixreg.compare(X).method is None


def test_groups_of_shares_are_found():
    random, groups = np.random.default_rng(5), np.arange(150) % 3
    X = np.array([random.dirichlet(3 + 12 * np.eye(3)[group]) for group in groups])
    result = mixreg.compare(X, [2, 3, 4])
    assert mixreg.adjusted_rand(result.clusters[result.method, result.k], groups) > 0.9


def test_a_valley_is_measured_across_long_clusters():
    # At 0, 10 and 20 lie 30, 4 and 30 rows, half of them far to each side.
    across = np.repeat([0, 10, 10, 20], [15, 1, 1, 15])
    X = np.column_stack([np.tile(across, 2), np.repeat([-100, 100], 32)]).astype(float)
    numbers = np.tile(np.repeat([1, 2], 16), 2)
    assert valley_depth(X, numbers) == pytest.approx(np.sqrt(30))  # An empty window, rims of 30.


@pytest.mark.parametrize("d", [30, 80])
def test_a_random_split_of_wide_noise_has_no_valley(d):
    assert valley_depth(np.random.default_rng(5).normal(size=(60, d)), np.arange(60) % 2 + 1) == 0


def test_long_parallel_clusters_are_found_by_the_mixture():
    X = two_groups(np.random.default_rng(5), [0, 5], [10, 0.5])
    result = mixreg.compare(X, [2, 3])
    assert (result.method, result.k) == ("Mclust", 2)
    assert mixreg.adjusted_rand(result.clusters["Mclust", 2], np.arange(200) // 100) == 1


def test_far_outliers_do_not_hide_clusters():
    X = np.vstack([[[40, 40], [41, 40]], two_groups(np.random.default_rng(5), [7, 0])])
    result = mixreg.compare(X, [2, 3])
    assert (result.k, result.outliers.tolist()) == (2, [0, 1])
    assert "row 1, row 2" in result.reason


def test_the_result_does_not_depend_on_the_threads(iris):
    one, two = (mixreg.compare(iris, [2, 3], n_jobs=n) for n in (1, 2))
    assert one.table.equals(two.table)
    pair = one.clusters["KMeans", 3], one.clusters["Mclust", 3]
    assert one.agreement(3).loc["KMeans", "Mclust"] == pytest.approx(mixreg.adjusted_rand(*pair))


def test_many_rows_are_sampled_and_the_summary_says_so(iris):
    assert "a random 60 of 150 rows" in str(mixreg.compare(iris, 2, methods="kmeans", max_rows=60))


@pytest.mark.parametrize(
    "method", ["ModalClust", "BayesianMixture", "DBSCAN", "HDBSCAN", "MeanShift"]
)
def test_a_method_without_k_is_listed_at_the_number_it_finds(method):
    X = two_groups(np.random.default_rng(5), [12, 0])
    result = mixreg.compare(X, [3, 4], methods=["kmeans", method], n_resamples=5)
    assert result.table.loc[method].index.tolist() == [2]
    assert (result.method, result.k) == (method, 2)
    assert result.estimator.fit(X).labels_.max() == 1
    assert method in str(result)


def test_noise_counts_as_a_silhouette_of_zero():
    X = np.vstack([[[6, 40], [6, -40]], two_groups(np.random.default_rng(5), [12, 0])])
    result = mixreg.compare(X, 2, methods="dbscan", n_resamples=5)
    row, numbers = result.table.iloc[0], result.clusters["DBSCAN", 2].to_numpy()
    assert numbers[:2].tolist() == [0, 0]
    assert row["noise"] == (numbers == 0).sum()
    widths = silhouette_samples(X[numbers > 0], numbers[numbers > 0])
    assert row["silhouette"] == pytest.approx(widths.sum() / 202)


def test_a_method_that_finds_one_cluster_gets_a_note():
    X = np.random.default_rng(5).normal(size=(100, 2))
    result = mixreg.compare(X, 2, methods=["kmeans", "modalclust"])
    assert "ModalClust finds no separate clusters." in result.notes
    assert result.method is None


def test_a_bound_on_the_components_is_not_a_k(iris):
    with pytest.raises(mixreg.InputError, match="no setting for the number of clusters"):
        mixreg.elbow(mixreg.BayesianMixture(), iris)


def test_a_plugins_linkage_is_tried(iris):
    class Plugin:
        @mixreg.hookimpl
        def mixreg_linkages(self):
            return [
                mixreg.Linkage("furthest", lambda d_ik, d_jk, d_ij, n_i, n_j, n_k: max(d_ik, d_jk))
            ]

    with mixreg.registry.registered(Plugin(), "stranger"):
        clusters = mixreg.compare(iris, 3, methods="hclust").clusters
    assert clusters["HClust furthest", 3].equals(clusters["HClust complete", 3])
