"""The default algorithm, weights, settings and bad input."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from mixreg import InputError, KMeans
from mixreg_kmeans.default import passes
from mixreg_kmeans.default.lloyd_hartigan import lloyd_hartigan
from mixreg_kmeans.starts import drawing


def noise(n, d, seed=0):
    return np.random.default_rng(seed).normal(size=(n, d))


def assert_no_move_helps(fit, x, weights):
    """Checks the means, the sums of squares, and Hartigan's criterion for every row and cluster."""
    labels, k = fit.labels_, fit.n_clusters
    sizes = np.bincount(labels, weights, k)
    means = np.array([np.average(x[labels == c], 0, weights[labels == c]) for c in range(k)])
    assert_allclose(fit.cluster_centers_, means[:, fit.used_columns_], atol=1e-9)
    squares = ((x[:, None] - means) ** 2).sum(axis=2)
    own = squares[np.arange(len(x)), labels]
    assert_allclose(fit.withinss_, np.bincount(labels, weights * own, k), atol=1e-9)
    assert fit.totss_ == pytest.approx(weights @ ((x - np.average(x, 0, weights)) ** 2).sum(axis=1))
    costs = squares * sizes / (sizes + weights[:, None])
    costs[np.arange(len(x)), labels] = np.inf
    left = sizes[labels] - weights
    movable = (left > 1e-9) & (weights > 0)
    savings = (own * sizes[labels])[movable] / left[movable]
    assert (costs.min(axis=1)[movable] >= savings * (1 - 1e-9) - 1e-20).all()
    assert fit.converged_


@given(
    st.integers(0, 10**6),
    st.sampled_from([20, 33, 300, 3000]),
    st.integers(1, 12),
    st.integers(1, 15),
    st.booleans(),
    st.sampled_from([None, "random"]),
)
def test_no_single_move_improves_the_result(seed, n, d, k, rounded, init):
    x = np.round(2 * noise(n, d, seed)) if rounded else noise(n, d, seed) ** 3
    k = min(k, len(np.unique(x, axis=0)))
    for weights in (np.ones(n), np.exp(2 * noise(n, 1, seed + 1)[:, 0])):
        fit = KMeans(k, n_init=2, init=init, random_state=seed).fit(x, sample_weight=weights)
        assert_no_move_helps(fit, x, weights)
        assert_array_equal(fit.predict(x), fit.labels_)
        assert fit.score(x, sample_weight=weights) == pytest.approx(-fit.inertia_)


def test_it_leaves_a_fixed_point_of_lloyd():
    # {0, 4} and {7} cost 8 and each row is nearest its own mean, yet {0} and {4, 7} cost 4.5.
    x, start = [[0], [4], [7]], [[2], [7]]
    assert KMeans(2, init=start, algorithm="Lloyd").fit(x).inertia_ == 8
    assert KMeans(2, init=start).fit(x).inertia_ == 4.5


def test_named_algorithms_run_until_they_converge():
    x = noise(3000, 6)
    assert_no_move_helps(KMeans(8, algorithm="hartigan-wong", n_init=1).fit(x), x, np.ones(3000))
    macqueen = KMeans(8, algorithm="MacQueen", n_init=1).fit(x)
    assert_array_equal(macqueen.predict(x), macqueen.labels_)
    ours = KMeans(8, algorithm="Forgy", init=x[:8]).fit(x)
    assert_array_equal(ours.labels_, cluster.KMeans(8, init=x[:8], tol=0).fit(x).labels_)


def test_hartigan_wong_goes_on_where_r_gives_up():
    x = np.arange(1.0, 5001)[:, None]
    assert_no_move_helps(KMeans(12, algorithm="Hartigan-Wong", init=x[:12]).fit(x), x, x[:, 0] ** 0)


def test_seeding_finds_small_distant_groups():
    x = np.vstack([noise(5000, 2), *(noise(3, 2) + 3000 * i for i in range(1, 5))])
    assert np.bincount(KMeans(5, n_init=1).fit(x).labels_).tolist() == [5000, 3, 3, 3, 3]


def test_starts_that_settle_on_a_sample_keep_small_distant_groups():
    x = np.vstack([noise(100_000, 2), *(noise(3, 2) + 30_000 * i for i in range(1, 4))])
    assert np.bincount(KMeans(4, n_init=1).fit(x).labels_).tolist() == [100_000, 3, 3, 3]


def test_a_long_table_ends_where_no_move_helps_on_any_threads():
    x, weights = noise(70_000, 3) ** 3, np.exp(noise(70_000, 1, 1)[:, 0])
    one, three = (KMeans(3, n_jobs=n_jobs).fit(x, sample_weight=weights) for n_jobs in (1, 3))
    assert_no_move_helps(one, x, weights)
    assert_array_equal(one.cluster_centers_, three.cluster_centers_)


def test_seeding_a_few_starts_at_a_time_changes_no_bit(monkeypatch):
    together = KMeans(6).fit(x := noise(500, 6))
    monkeypatch.setattr(drawing, "_MOST_DISTANCES", 1)
    assert_array_equal(KMeans(6).fit(x).initial_centers_, together.initial_centers_)


@pytest.mark.parametrize("options", [{"n_init": 1}, {"n_init": 12}, {"algorithm": "MacQueen"}])
def test_threads_change_no_bit(options, monkeypatch):
    monkeypatch.setattr(passes, "_STEPS_PER_BLOCK", 2**16)
    monkeypatch.setattr(passes, "_BLOCKS_AT_ONCE", 3)
    x = noise(3000, 5)
    one, three = (KMeans(7, n_jobs=n_jobs, **options).fit(x) for n_jobs in (1, 3))
    assert_array_equal(one.cluster_centers_, three.cluster_centers_)
    assert_array_equal(one.labels_, three.labels_)


def test_the_loop_runs_on_surveys_of_chunks(iris):
    x = iris.to_numpy()
    chunks = [passes.WeightedRows.of(part, np.ones(len(part))) for part in np.array_split(x, 4)]

    def survey(centres, sizes):
        return passes.combine(chunk.lloyd_pass(centres, sizes) for chunk in chunks)

    run, _ = lloyd_hartigan(survey, np.ascontiguousarray(x[::50]), 150.0, 100)
    assert run.inertia == pytest.approx(78.8514414261)


@pytest.mark.parametrize("standardize", [False, True])
def test_a_weight_of_two_counts_as_two_rows(standardize):
    x, weights = noise(400, 3), np.arange(400) % 4
    weighted = KMeans(6, standardize=standardize).fit(x, sample_weight=weights)
    copies = KMeans(6, standardize=standardize).fit(x.repeat(weights, axis=0))
    assert_allclose(weighted.cluster_centers_, copies.cluster_centers_, atol=1e-12)
    assert_array_equal(weighted.labels_, copies.predict(x))
    assert weighted.summary().tables["Clusters"]["weight"].sum() == 600


@pytest.mark.parametrize(("factor", "offset"), [(1e-100, 0), (1e100, 0), (1, 1e9)])
def test_units_and_origin_do_not_matter(factor, offset, iris):
    moved = KMeans(3).fit(iris * factor + offset)
    assert_array_equal(moved.labels_, KMeans(3).fit(iris).labels_)
    assert moved.inertia_ / factor**2 == pytest.approx(78.8514414261)


def test_ties_far_from_the_origin_come_to_an_end():
    grid = np.indices((9, 9)).reshape(2, -1).T + 1e13
    assert all(KMeans(k).fit(grid).converged_ for k in range(2, 30))


def test_given_centres_are_matched_by_name_and_keep_their_order(iris):
    start = iris.iloc[[100, 0, 50], ::-1]
    fit = KMeans(3, init=start, standardize=True).fit(iris)
    assert_allclose(fit.to_data_units(fit.initial_centers_), iris.iloc[[100, 0, 50]])
    assert (fit.labels_[:50] == 1).all()
    means = fit.summary().tables["Cluster means"]
    assert_allclose(means, iris.groupby(fit.labels_).mean())


def test_empty_clusters_are_refilled(iris):
    x = iris.to_numpy()
    assert_no_move_helps(KMeans(4, init=x[:4] + 100).fit(x), x, np.ones(150))


def test_distinct_rows_whose_squared_distance_underflows_are_refused():
    with pytest.raises(InputError, match="differ by too little"):
        KMeans(3).fit([[0.0], [1e-200], [1.0]])


@pytest.mark.parametrize("d", [3, 4, 7, 30, 150])
@pytest.mark.parametrize("layout", ["C", "F", "strided"])
def test_rows_of_any_width_and_layout_go_to_their_nearest_centre(d, layout):
    table = np.random.default_rng(d).normal(size=(101, d))
    fit = KMeans(5, n_init=2).fit(table)
    given = table.repeat(2, axis=1)[:, ::2] if layout == "strided" else table.copy(layout)
    squares = ((table[:, None] - fit.cluster_centers_) ** 2).sum(axis=2)
    assert fit.predict(given).tolist() == fit.labels_.tolist() == squares.argmin(axis=1).tolist()
    assert fit.inertia_ == pytest.approx(squares.min(axis=1).sum())


@pytest.mark.parametrize("settings", [{}, {"standardize": True}, {"r_compat": True, "n_init": 4}])
def test_a_labeller_gives_the_labels_of_fits_and_leaves_the_model_unfitted(iris, settings):
    labels_for = (model := KMeans(**settings)).labeller(iris)
    for k in (2, 5, 3):
        assert labels_for(k).tolist() == KMeans(k, **settings).fit(iris).labels_.tolist()
    assert not hasattr(model, "data_")


def test_as_many_clusters_as_distinct_rows():
    fit = KMeans(3).fit([[0.0], [-0.0], [5], [5], [5], [9]])
    assert (fit.labels_.tolist(), fit.inertia_) == ([1, 1, 0, 0, 0, 2], 0)


def test_a_run_that_is_cut_short_warns_and_is_consistent():
    x = noise(3000, 6)
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        fit = KMeans(8, max_iter=1).fit(x)
    assert_allclose(fit.cluster_centers_, pd.DataFrame(x).groupby(fit.labels_).mean())
    assert fit.inertia_ == pytest.approx(((x - fit.cluster_centers_[fit.labels_]) ** 2).sum())


def test_inputs_are_not_modified():
    x, weights, start = noise(100, 2), np.full(100, 2.0), noise(3, 2)
    for algorithm in (None, "Hartigan-Wong", "Lloyd", "MacQueen"):
        KMeans(3, init=start, algorithm=algorithm).fit(x, sample_weight=weights)
    assert_array_equal(np.vstack([x, start]), np.vstack([noise(100, 2), noise(3, 2)]))
    assert (weights == 2).all()


@pytest.mark.parametrize(
    ("options", "weights", "message"),
    [
        ({"n_clusters": 0}, None, "n_clusters must be a whole number"),
        ({"n_clusters": 5}, None, "5 clusters from 4 distinct rows"),
        ({"n_clusters": 3}, [1, 1, 0, 0], "2 distinct rows with a weight above zero"),
        ({"n_clusters": 4, "r_compat": True}, None, "fewer clusters than rows"),
        ({"algorithm": "Elkan"}, None, "Hartigan-Wong, Lloyd"),
        ({"init": "first"}, None, "init must be one of"),
        ({"init": [[1], [2], [3]]}, None, "set n_clusters=3"),
        ({"init": [[1], [1]]}, None, "are the same"),
        ({"init": [[1, 2], [3, 4]]}, None, "starting centres cannot be used"),
        ({"init": [[1], [99]], "r_compat": True}, None, "nearest to starting centre 2"),
        ({"init": [[1], [99]], "algorithm": "MacQueen"}, None, "nearest to starting centre 2"),
        ({"r_compat": True}, [1, 0.5, 1, 1], "0.5 in row 2"),
        ({"r_compat": True}, [1, 1e15, 1, 1], "Repeating the rows needs"),
        ({"n_init": 10**13}, None, "n_init must be at most"),
        ({}, [4e307] * 4, "overflows"),
    ],
)
@pytest.mark.filterwarnings("ignore:overflow")
def test_bad_settings_are_explained(options, weights, message):
    with pytest.raises(InputError, match=message):
        KMeans(**options).fit([[0], [10], [20], [40]], sample_weight=weights)


def test_distances_that_underflow_are_explained(iris):
    with pytest.raises(InputError, match="too little to square"):
        KMeans(3).fit(iris * 1e-200)


def test_summary(iris):
    summary = KMeans(3).fit(iris).summary()
    assert summary.headline.startswith("3 clusters of 62, 50 and 38 rows account for 88.4%")
    assert "best of 10 runs" in summary.methods
    assert [work.split(",")[0] for work in summary.references] == ["Arthur", "Hartigan", "Lloyd"]
    assert ["r_compat=True" in note for note in summary.notes] == [True]


def test_command_line(cli):
    status, out, _ = cli("fit", "kmeans", "iris", "-k", 3, "--r-compat", "--seed", 3, "--json")
    assert (status, json.loads(out)["sizes"]) == (0, [33, 96, 21])


@parametrize_with_checks([KMeans()])
def test_scikit_learn_protocol(estimator, check):
    check(estimator)


@pytest.mark.parametrize("r_compat", [False, True])
def test_predict_in_any_layout_finds_the_nearest_centre_and_any_bad_cell(r_compat):
    table = np.random.default_rng(0).normal(size=(101, 3))
    fit = KMeans(4, r_compat=r_compat).fit(table)
    nearest = ((table[:, None] - fit.cluster_centers_) ** 2).sum(axis=2).argmin(axis=1)
    for rows_given in (table, np.asfortranarray(table), table.repeat(2, axis=1)[:, ::2]):
        assert fit.predict(rows_given).tolist() == nearest.tolist()
    for row, value in ((0, np.nan), (100, np.nan), (64, -np.inf), (31, 1e150)):
        spoilt = table.copy()
        spoilt[row, 2] = value
        with pytest.raises(InputError, match=f"'V3'.*row {row + 1}"):
            fit.predict(spoilt)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_long_table_with_heavy_tails_is_clustered_as_well_as_by_scikit_learn(seed):
    table = np.random.default_rng(6).standard_t(2, (200_000, 2))
    # sklearn.cluster.KMeans(5, n_init=10, random_state=0) reaches 3.283e6.
    assert KMeans(5, random_state=seed).fit(table).inertia_ < 1.002 * 3.283e6
