import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import silhouette_samples

import mixreg
from mixreg.assessment.separation import DEEP, Terrain, valley_between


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
    assert (result.method, result.table["samples"]["KMeans", 2]) == ("KMeans", 20)


def test_wine_has_its_three_cultivars():
    wine = mixreg.datasets.load("wine")
    result = mixreg.compare(wine.drop(columns="Class"))
    assert (result.method, result.k) == ("KMeans", 3)
    assert mixreg.adjusted_rand(result.clusters["KMeans", 3], wine["Class"]) > 0.85


def grid_of_groups(random):
    groups = np.arange(24 * 40) % 24
    return 7 * np.column_stack(divmod(groups, 6)) + random.normal(size=(len(groups), 2)), groups


def spirals(random):
    groups, radii = np.arange(600) % 2, np.sqrt(random.uniform(1, 25, 600))
    angles = 2.4 * radii + np.pi * groups
    return radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]), groups


SHAPES = {
    "rings": lambda r: make_circles(500, noise=0.04, factor=0.5, random_state=5),
    "moons": lambda r: make_moons(400, noise=0.06, random_state=5),
    "spirals": spirals,
    "24 groups": grid_of_groups,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_groups_of_any_shape_and_number_are_found(shape):
    X, groups = SHAPES[shape](np.random.default_rng(5))
    result = mixreg.compare(X, n_resamples=5)
    assert result.k == groups.max() + 1
    assert mixreg.adjusted_rand(result.estimator.fit(X).labels_, groups) > 0.98


def test_one_ring_is_not_cut():
    X, groups = make_circles(600, noise=0.05, factor=0.5, random_state=5)
    assert mixreg.compare(X[groups == 0], n_resamples=5).method is None


@pytest.mark.parametrize("form", [lambda d: d, squareform])
def test_it_takes_a_matrix_of_distances(form):
    X, groups = make_moons(200, noise=0.05, random_state=5)
    result = mixreg.compare(distances := form(pdist(X)), metric="precomputed", n_resamples=5)
    assert mixreg.adjusted_rand(result.estimator.fit(distances).labels_, groups) == 1
    assert "KMeans" not in result.table.index


def test_the_metric_decides_what_is_alike():
    random, groups = np.random.default_rng(5), np.arange(120) % 3
    profiles = random.normal(size=(3, 8))[groups] + 0.2 * random.normal(size=(120, 8))
    X = profiles + 50 * random.normal(size=(120, 1))
    result = mixreg.compare(X, metric="correlation", n_resamples=5)
    assert result.estimator.metric == "correlation"
    assert mixreg.adjusted_rand(result.estimator.fit(X).labels_, groups) == 1


def test_it_takes_gaps():
    random, groups = np.random.default_rng(5), np.arange(150) % 3
    X = 5 * groups[:, None] + random.normal(size=(150, 4))
    X[np.arange(60), np.arange(60) % 4] = np.nan
    result = mixreg.compare(X, n_resamples=5)
    assert mixreg.adjusted_rand(result.estimator.fit(X).labels_, groups) == 1
    assert "cannot take gaps" in str(result)


def test_a_row_with_no_data_is_set_aside():
    X = two_groups(np.random.default_rng(5), [9, 0])
    X[3] = np.nan
    result = mixreg.compare(X, 2, n_resamples=2)
    assert (result.k, result.outliers.tolist(), len(result.clusters)) == (2, [3], 199)
    assert "no data: row 4" in str(result)


def mixed_table(groups):
    random, n = np.random.default_rng(5), len(groups)
    table = pd.DataFrame(5 * groups[:, None] + random.normal(size=(n, 2)), columns=["age", "pay"])
    table["town"] = np.where(groups, "Leeds", random.choice(["York", "Hull"], n))
    return table.assign(owns=np.where(random.random(n) < 0.1 + 0.8 * groups, "yes", "no"))


def test_it_takes_mixed_columns(cli, tmp_path):
    table = mixed_table(groups := np.arange(200) % 2)
    result = mixreg.compare(table, n_resamples=5)
    assert mixreg.adjusted_rand(result.estimator.fit(table).labels_, groups) == 1
    table.to_csv(path := tmp_path / "people.csv", index=False)
    found = json.loads(cli("compare", path, "--metric", "gower", "--json", "-k", "2-3")[1])
    assert (found["k"], found["columns"]) == (2, list(table))


def test_unrelated_categories_are_not_clusters():
    assert mixreg.compare(mixed_table(np.zeros(300, int)), n_resamples=5).method is None


def test_the_command_takes_distances_and_replays(cli, tmp_path):
    distances = squareform(pdist(two_groups(np.random.default_rng(5), [9, 0])[::4]))
    names = [f"site {i}" for i in range(50)]
    pd.DataFrame(distances, names, names).to_csv(path := tmp_path / "sites.csv")
    assert cli("compare", path, "--metric", "precomputed", "--out", tmp_path / "out")[0] == 0
    found = pd.read_csv(tmp_path / "out" / "clusters.csv")["cluster"]
    assert mixreg.adjusted_rand(found, np.arange(50) // 25) == 1
    assert cli("replay", tmp_path / "out")[0] == 0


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
    result = mixreg.compare(CLOUDS[cloud](np.random.default_rng(5)), n_resamples=5)
    assert (result.method, result.k, result.estimator) == (None, 1, None)
    assert result.reason.startswith("Found no clusters")


def test_a_border_through_chance_gaps_is_no_valley():
    for seed in range(8):
        X = np.random.default_rng(seed).random((5000, 2))
        assert Terrain(X).separation(mixreg.Genie(2).fit(X).labels_ + 1).groups == 1


def test_the_narrow_faces_of_a_cube_s_slices_are_no_valleys():
    X = np.random.default_rng(0).random((5000, 3))
    assert Terrain(X).separation(mixreg.KMeans(4).fit(X).labels_ + 1).groups == 1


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
    random = np.random.default_rng(5)
    one, other = np.split(random.random((60, 2)) * [100, 0.01], 2)
    # An empty window between rims of 30 rows, with Anscombe's 3/8 added to each count.
    expected = np.sqrt(2) * (np.sqrt(30.375) - np.sqrt(0.375))
    assert valley_between(one, other + np.array([0, 1])) == pytest.approx(expected)


@pytest.mark.parametrize("d", [2, 30, 80])
def test_the_halves_of_a_cloud_have_no_valley(d):
    X = np.random.default_rng(5).normal(size=(200, d))
    first = mixreg.KMeans(2).fit(X).labels_ == 0
    assert valley_between(X[first], X[~first]) < DEEP


def test_leaving_rows_out_as_noise_digs_no_valley():
    X = np.random.default_rng(5).random((600, 2))
    numbers = np.select([X[:, 0] < 0.4, X[:, 0] > 0.6], [1, 2])
    assert Terrain(X[numbers > 0]).separation(numbers[numbers > 0]).groups == 2
    assert Terrain(X).separation(numbers).groups == 1


def test_nor_does_a_small_cluster_between_two_others():
    X = np.linspace(0, 1, 31)[:, None]
    assert Terrain(X).separation(np.repeat([1, 2, 3], [11, 9, 11])).groups == 1


def test_long_parallel_clusters_are_found():
    X = two_groups(np.random.default_rng(5), [0, 5], [10, 0.5])
    result = mixreg.compare(X, [2, 3])
    assert mixreg.adjusted_rand(result.estimator.fit(X).labels_, np.arange(200) // 100) == 1


def test_far_outliers_do_not_hide_clusters():
    X = np.vstack([[[40, 40], [41, 40]], two_groups(np.random.default_rng(5), [7, 0])])
    result = mixreg.compare(X, 2, methods="kmeans")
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
