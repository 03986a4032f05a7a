import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform
from sklearn import cluster
from sklearn.metrics import silhouette_samples, silhouette_score

import mixreg
from mixreg import InputError
from mixreg.assessment import dispersion

R = json.loads(Path(__file__).with_name("expected.json").read_text())
ARRESTS = mixreg.datasets.load("USArrests")
Z = (ARRESTS - ARRESTS.mean()) / ARRESTS.std()


@pytest.fixture(scope="module")
def ward():
    return mixreg.HClust(4, linkage="ward.D2", standardize=True).fit(ARRESTS)


def test_silhouettes_are_rs(ward):
    assert_allclose(mixreg.silhouette(Z, ward.clusters_), R["silhouette"], atol=1e-12)
    assert_allclose(mixreg.silhouette(Z + 1e6, ward.clusters_), R["silhouette"], atol=1e-8)
    manhattan = mixreg.silhouette(Z, ward.clusters_, metric="manhattan")
    assert_allclose(manhattan, R["manhattan"], atol=1e-12)


@given(seed=st.integers(0, 99), apart=st.sampled_from([1, 1e3, 1e9]))
def test_silhouettes_keep_their_digits_among_close_and_repeated_rows(seed, apart):
    rng, codes = np.random.default_rng(seed), np.arange(150) % 5
    rows = rng.normal(size=(150, 3)).round() / 3 + apart * (codes[:, None] > 2)
    exact = silhouette_samples(squareform(pdist(rows)), codes, metric="precomputed")
    assert_allclose(mixreg.silhouette(rows, codes), exact, rtol=0, atol=1e-12)


def test_an_assessment_measures_in_the_fits_units_and_profiles_in_the_datas(ward):
    result = mixreg.assess(ward)
    assert_allclose(result.silhouettes["silhouette"], R["silhouette"], atol=1e-12)
    assert_allclose(result.calinski_harabasz, R["calinski_harabasz"])
    assert_allclose(result.profiles.means, R["means"])
    assert_allclose(result.profiles.spreads, R["spreads"])
    assert_allclose(result.profiles.separation[ARRESTS.columns], R["separation"])


def test_given_distances_are_used():
    square = squareform(pdist(Z))
    fit = mixreg.HClust(4, linkage="ward.D2", metric="precomputed").fit(square)
    assert_allclose(
        mixreg.assess(fit, square).silhouettes["silhouette"], R["silhouette"], atol=1e-12
    )


@pytest.mark.parametrize("ours", [True, False])
def test_elbow_and_gap_are_rs_for_any_estimator(ours, ward):
    estimator, X = (ward, ARRESTS) if ours else (cluster.AgglomerativeClustering(), Z)
    assert_allclose(mixreg.elbow(estimator, X, range(1, 5))["within_ss"], [49 * 4, *R["within"]])
    gap = mixreg.gap_statistic(estimator, X, 5, n_references=8, random_state=7)
    assert_allclose(gap.table, R["gap"], rtol=1e-10)
    assert gap.k == R["gap_k"]


def test_k_means_and_the_references_share_one_stream_as_in_r():
    gap = mixreg.gap_statistic(mixreg.KMeans(r_compat=True), Z, 5, n_references=8, random_state=7)
    assert_allclose(gap.table, R["gap_kmeans"], rtol=1e-10)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_stability_is_that_of_the_same_samples_in_r(ward, n_jobs):
    table = mixreg.stability(ward, ARRESTS, n_resamples=12, random_state=7, n_jobs=n_jobs)
    assert_allclose(table["jaccard"], R["jaccard"])


def test_stability_from_given_distances_is_that_from_the_table():
    distances = mixreg.HClust(4, metric="precomputed"), squareform(pdist(Z))
    tables = [mixreg.stability(*each, n_resamples=5) for each in (distances, (mixreg.HClust(4), Z))]
    assert_allclose(*tables)


def test_agreement_with_known_labels_is_rs(iris):
    species = mixreg.datasets.load("iris")["Species"]
    clusters = mixreg.HClust(3, linkage="average").fit(iris).clusters_
    table = mixreg.cross_table(species, clusters)
    assert table.errors == R["errors"]
    assert table.matching == {1: "setosa", 2: "versicolor", 3: "virginica"}
    assert_allclose(
        [table.adjusted_rand, mixreg.adjusted_rand(species, clusters)], R["adjusted_rand"]
    )


def test_the_matching_is_best_overall_and_noise_matches_nothing():
    # Giving cluster 1 its largest label, a, would get 3 rows right; giving it b gets 4.
    labels = [*"aaabb", *"aa", *"ccc", None]
    table = mixreg.cross_table(labels, [1] * 5 + [2] * 2 + [0] * 3 + [1], noise=0)
    assert (table.matching, table.errors, table.n_rows) == ({1: "b", 2: "a"}, 6, 10)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30))
def test_the_tables_rand_index_is_scikit_learns(pairs):
    first, second = zip(*pairs, strict=True)
    assert_allclose(
        mixreg.cross_table(first, second).adjusted_rand,
        mixreg.adjusted_rand(first, second),
        atol=1e-12,
    )


@given(st.lists(st.integers(1, 3), min_size=12, max_size=12))
def test_a_weight_of_two_is_two_rows(weights):
    table = ARRESTS.iloc[:12].assign(answer=list("aabc") * 3)
    clusters = np.arange(12) % 3
    weighted = mixreg.profiles(table, clusters, sample_weight=weights)
    repeated = mixreg.profiles(table.loc[table.index.repeat(weights)], clusters.repeat(weights))
    for part in ("sizes", "means", "spreads", "shares"):
        assert_allclose(getattr(weighted, part), getattr(repeated, part))


def test_profiles_skip_gaps_and_count_categories():
    table = pd.DataFrame({"x": [1, 3, np.nan, 10], "answer": ["a", "a", "b", "b"]})
    result = mixreg.profiles(table, [1, 1, 2, 2])
    assert result.means.loc["x"].tolist() == [2, 10]
    assert result.shares.loc["answer"].to_numpy().tolist() == [[1, 0], [0, 1]]
    assert result.separation["answer"] == 1


def test_noise_has_no_silhouette():
    X = np.array([[0.0], [1], [10], [11], [50]])
    result = mixreg.assess(cluster.DBSCAN(eps=2, min_samples=2).fit(X), X)
    assert_allclose(result.silhouettes["silhouette"], [19 / 21, 17 / 19, 17 / 19, 19 / 21])


def test_many_rows_are_sampled_and_the_summary_says_so():
    X = np.random.default_rng(0).normal(size=(6000, 2))
    assert "a random 5,000 of 6,000 rows" in str(mixreg.assess(mixreg.KMeans(2).fit(X)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mixreg.silhouette(Z, [1] * 50), "at least two clusters"),
        (lambda: mixreg.silhouette(Z, [1, 2]), "each of 50 rows"),
        (lambda: mixreg.adjusted_rand([1, None], [1, 2]), "Row 2 has no label"),
        (lambda: mixreg.assess(mixreg.KMeans()), "Fit the KMeans first"),
        (lambda: mixreg.elbow(cluster.DBSCAN(), Z), "no setting for the number"),
        (lambda: mixreg.gap_statistic(mixreg.KMeans(), Z[:6]), "distinct rows"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("method", [mixreg.KMeans(3), mixreg.LatentClass(2, n_init=2)])
def test_stability_repeats_the_weights_of_a_fit(iris, method):
    table = iris if isinstance(method, mixreg.KMeans) else iris > iris.median()
    weights = np.where(np.arange(150) < 50, 0.01, np.arange(150) % 7 + 1)
    fit = method.fit(table, sample_weight=weights)
    given = mixreg.stability(fit, table, n_resamples=4, sample_weight=weights)
    assert mixreg.stability(fit, table, n_resamples=4).equals(given)
    assert not mixreg.stability(fit, table, n_resamples=4, sample_weight=np.ones(150)).equals(given)


def test_stability_asks_for_the_covariates_of_a_fit(iris):
    items = iris > iris.median()
    fit = mixreg.LatentClass(2, n_init=1, covariate_method="one-step")
    fit.fit(items, covariates=pd.DataFrame({"turn": np.arange(150) % 5}))
    with pytest.raises(mixreg.InputError, match="covariates"):
        mixreg.stability(fit, items)


def test_the_elbow_of_a_tree_uses_its_metric(iris):
    fit = mixreg.HClust(3, metric="correlation").fit(iris)
    expected = silhouette_score(iris, fit.labels_, metric="correlation")
    assert mixreg.elbow(fit, iris, [3])["silhouette"][3] == pytest.approx(expected)


@pytest.mark.parametrize("power", [0.5, 1, 2, 3])
def test_dispersion_follows_its_definition(power, monkeypatch):
    monkeypatch.setattr(dispersion, "_TERMS_AT_ONCE", 10)
    values, numbers = np.array([[0.0, 0], [9, 9], [3, 4], [6, 8]]), np.array([[1, 2, 1, 1]])
    expected = (2 * 5**power + 10**power) / 3 / 2
    assert dispersion.dispersions(values, numbers, power) == pytest.approx([expected])
