"""With given settings, scikit-learn is the reference. For the defaults, the simulated truth is."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score

import mixreg
from mixreg import DBSCAN, HDBSCAN, MeanShift, ModalClust
from mixreg_density.dbscan import dbscan_labels
from mixreg_density.hdbscan import hdbscan
from mixreg_validation.session import RSession

quick = settings(max_examples=50, deadline=None, derandomize=True)
METHODS = [DBSCAN, HDBSCAN, MeanShift]


@st.composite
def tables(draw):
    """Overlapping groups: smooth, or rounded so that distances tie and rows repeat."""
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    n, d = draw(st.integers(20, 300)), draw(st.sampled_from([1, 2, 3, 20]))
    x = rng.normal(size=(n, d)) + 4 * rng.normal(size=(3, d))[rng.integers(3, size=n)]
    return draw(st.sampled_from([x, np.round(4 * x) / 4, x.round()]))


def apart(n, d, distance, seed):
    groups = np.arange(n) % 2
    return np.random.default_rng(seed).normal(size=(n, d)) + distance * np.eye(2, d, -1)[groups]


def ring(n, width, seed):
    rng = np.random.default_rng(seed)
    angles = rng.uniform(0, 2 * np.pi, n)
    return np.column_stack([np.cos(angles), np.sin(angles)]) + width * rng.normal(size=(n, 2))


@quick
@given(tables(), st.sampled_from([0.25, 0.5, 1, 2]), st.integers(1, 12))
def test_dbscan_gives_scikit_learns_labels(x, radius, least):
    x, radius = x[np.lexsort(x.T[::-1])], radius * (3 if x.shape[1] > 3 else 1)
    theirs = cluster.DBSCAN(radius, min_samples=least, algorithm="kd_tree").fit_predict(x)
    assert_array_equal(dbscan_labels(x, radius, least, 1), theirs)
    shuffled = np.random.default_rng(0).permutation(len(x))
    assert_array_equal(dbscan_labels(x[shuffled], radius, least, 1), theirs[shuffled])


@quick
@given(tables(), st.integers(2, 25), st.integers(1, 15))
def test_hdbscan_gives_scikit_learns_labels_and_strengths_even_at_ties(x, size, k):
    theirs = cluster.HDBSCAN(size, k, copy=True).fit(x)
    labels, strengths = hdbscan(x, size, k, 1)
    assert_array_equal(labels, theirs.labels_)
    assert_allclose(strengths, theirs.probabilities_, rtol=1e-12)


def test_on_a_long_table_hdbscan_differs_only_in_rows_that_tie_between_clusters():
    x = np.vstack([apart(3000, 2, 5, 0), apart(2000, 2, 6, 1) + 9])
    ours, theirs = HDBSCAN(200, min_samples=10).fit(x), cluster.HDBSCAN(200, 10, copy=True).fit(x)
    assert ours.n_clusters_ == theirs.labels_.max() + 1 == 4
    assert adjusted_rand_score(ours.labels_, theirs.labels_) > 0.998


@pytest.mark.parametrize("d", [1, 2, 5])
def test_mean_shift_finds_scikit_learns_modes_from_the_same_seeds(d):
    x = np.unique(apart(300, d, 4, d), axis=0)
    cells = np.round((x - np.median(x, axis=0)) / 1.7)
    seeds = x[np.unique(cells, axis=0, return_index=True)[1]]
    ours, theirs = MeanShift(1.7).fit(x), cluster.MeanShift(bandwidth=1.7, seeds=seeds).fit(x)
    assert_allclose(ours.cluster_centers_[ours.labels_], theirs.cluster_centers_[theirs.labels_])


def test_dbscan_lists_no_neighbours_and_takes_any_number_of_rows():
    x = np.random.default_rng(0).random((250_000, 2))
    DBSCAN(10).fit(x[:99])
    tracemalloc.start()
    fit = DBSCAN(10).fit(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not fit.labels_.any()
    assert peak < 20 * x.nbytes


@pytest.mark.parametrize("method", METHODS)
def test_results_do_not_depend_on_the_threads(method):
    x = apart(6000, 3, 5, 0).round(1)
    assert_array_equal(method(n_jobs=1).fit_predict(x), method(n_jobs=3).fit_predict(x))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("cloud", ["uniform", "normal", "lognormal", "ratings"])
def test_a_cloud_is_one_cluster(method, cloud):
    found = []
    for seed, (n, d) in enumerate([(n, d) for n in (80, 400, 1500) for d in (2, 3, 6)]):
        rng = np.random.default_rng(seed)
        x = getattr(rng, cloud.replace("ratings", "normal"))(size=(n, d))
        found.append(method().fit(x.round().clip(-2, 2) if cloud == "ratings" else x).n_clusters_)
    assert found == [1] * 9


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n", [300, 1000, 5000])
@pytest.mark.parametrize("d", [1, 2, 3])
def test_groups_five_deviations_apart_are_kept_apart(method, n, d):
    for seed in range(2):
        x = apart(n, d, 5, seed)
        fit = method().fit(x)
        placed = fit.labels_ >= 0
        assert (fit.labels_ > 1).mean() < 0.01  # At one radius, a tail can shed a fragment.
        assert placed.mean() > 0.75
        assert adjusted_rand_score(np.arange(n)[placed] % 2, fit.labels_[placed]) > 0.9


@pytest.mark.parametrize(("n", "d"), [(400, 6), (3000, 3), (20_000, 4)])
def test_hdbscan_finds_groups_in_ratings_and_keeps_copies_together(n, d):
    groups = np.arange(n) % 2
    x = (2 + 2 * groups[:, None] + 0.6 * np.random.default_rng(0).normal(size=(n, d))).round()
    labels = HDBSCAN().fit_predict(x := x.clip(1, 5))
    assert labels.max() == 1
    assert adjusted_rand_score(groups, labels) > 0.75
    assert len(np.unique(np.column_stack([x, labels]), axis=0)) == len(np.unique(x, axis=0))


@pytest.mark.parametrize("method", [HDBSCAN, MeanShift])
def test_many_groups_are_all_found(method):
    groups = np.arange(2500) % 25
    x = 9 * np.column_stack(np.divmod(groups, 5)) + np.random.default_rng(0).normal(size=(2500, 2))
    assert adjusted_rand_score(groups, method().fit_predict(x)) > 0.97


def test_mean_shift_predicts_by_every_mode_of_a_cluster(tmp_path):
    x = np.vstack([ring(600, 0.04, 0), 0.4 * ring(400, 0.1, 1)])
    fit = MeanShift().fit(x)
    assert adjusted_rand_score(np.arange(1000) >= 600, fit.labels_) > 0.98
    fit.save(tmp_path / "rings.mixreg")
    assert_array_equal(mixreg.load(tmp_path / "rings.mixreg").predict(x), fit.labels_)


@pytest.mark.parametrize(("n", "width"), [(150, 0.1), (300, 0.02), (300, 0.05), (600, 0.02)])
def test_a_ring_is_one_hill(n, width):
    fit = ModalClust(range(5, 15), "EEV", n_init=1).fit(ring(n, width, 0))
    assert fit.n_clusters_ == 1


@pytest.mark.parametrize("d", [2, 20])
def test_extreme_radii_join_all_rows_or_none(d):
    x = np.repeat(apart(40, d, 5, 0), 3, axis=0)
    assert DBSCAN(1e300).fit(x).n_clusters_ == MeanShift(1e300).fit(x).n_clusters_ == 1
    assert DBSCAN(1e-300).fit(x).n_clusters_ == 0
    assert MeanShift(1e-30).fit(x).n_clusters_ == 40


def test_on_long_ratings_hdbscan_takes_ties_in_scikit_learns_order():
    x = apart(4500, 4, 3, 0).round()
    assert_array_equal(
        hdbscan(x, 200, 15, 1)[0], cluster.HDBSCAN(200, 15, copy=True).fit_predict(x)
    )


@pytest.mark.parametrize("method", METHODS)
def test_small_groups_with_empty_space_between_them_are_found(method):
    groups = np.arange(72) % 4
    for seed in range(3):
        noise = np.random.default_rng(seed).normal(size=(72, 2))
        labels = method().fit_predict(9 * np.column_stack(np.divmod(groups, 2)) + noise)
        assert adjusted_rand_score(groups, labels) > 0.9


@pytest.mark.r
def test_hdbscan_finds_the_four_groups_of_ruspini():
    with RSession(["cluster"]) as r:
        points = np.column_stack([r.run(f"cluster::ruspini${axis}") for axis in "xy"])
    known = np.repeat(range(4), [20, 23, 17, 15])
    assert mixreg.adjusted_rand(known, mixreg.HDBSCAN().fit(points).labels_) == 1
