"""DBSCAN, HDBSCAN and mean shift, against scikit-learn and against their definitions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import single
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist, squareform
from sklearn import cluster

import mixreg
from mixreg_density import kdtree
from mixreg_density.neighbours import reach, sums_within


@st.composite
def tables(draw):
    """Three groups, perhaps on a grid, with row counts on both sides of a leaf's size."""
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    n, d = draw(st.sampled_from([20, 32, 33, 65, 150, 400])), draw(st.integers(1, 5))
    table = rng.normal(size=(n, d)) + 3 * rng.normal(size=(3, d))[rng.integers(3, size=n)]
    return (2 * table).round() / 2 if draw(st.booleans()) else table


def partition(labels):
    return np.where(labels < 0, -1, pd.factorize(labels)[0]).tolist()


@given(tables(), st.integers(1, 20))
def test_searches_equal_brute_force(table, count):
    tree, queries = kdtree.build(table), table[::2] + 0.5
    assert_array_equal(tree.in_table_order(tree.points), table)
    squares = cdist(queries, tree.points, "sqeuclidean")
    assert_allclose(reach(tree, queries, count, 2), np.sort(squares)[:, count - 1])
    sums = sums_within(tree, tree.points, queries, 2.25, 2)
    assert_allclose(sums, (squares <= 2.25) @ tree.points, atol=1e-10)


@given(tables(), st.sampled_from([0.1, 0.5, 1.0, 1e300]), st.integers(1, 12))
def test_dbscan_equals_scikit_learns_on_sorted_rows(table, eps, least):
    table = table[np.lexsort(table.T[::-1])]
    theirs = cluster.DBSCAN(min(eps, 1e3), min_samples=least).fit(table).labels_
    assert partition(mixreg.DBSCAN(eps, min_samples=least).fit(table).labels_) == partition(theirs)


def hdbscan_by_definition(table, least_size, least):
    """Campello et al. (2013), algorithms 2 and 3, on the whole graph of mutual reachability."""
    distances = cdist(table, table)
    cores = np.sort(distances)[:, least - 1]
    costs = np.maximum(distances, np.maximum.outer(cores, cores))

    def best(rows, born):
        members, mass, parts = rows, 0.0, [rows]
        # Nothing parts except at the heights of single linkage.
        heights = single(squareform(costs[np.ix_(rows, rows)], checks=False))[:, 2]
        for cost in np.unique(heights)[::-1]:
            _, pieces = connected_components(costs[np.ix_(rows, rows)] < cost, directed=False)
            parts = [rows[pieces == k] for k in np.flatnonzero(np.bincount(pieces) >= least_size)]
            level, staying = 1 / cost if cost else np.inf, len(parts[0]) if len(parts) == 1 else 0
            mass += (len(rows) - staying) * (level - born)
            if len(parts) != 1:
                break
            rows = parts[0]
        below = [best(part, level) for part in parts]
        total = sum(each for each, _ in below)
        if born and mass >= total:
            return mass, [members]
        return total, [each for _, chosen in below for each in chosen]

    labels = np.full(len(table), -1)
    for number, rows in enumerate(best(np.arange(len(table)), 0)[1]):
        labels[rows] = number
    return labels


@given(tables(), st.integers(2, 12), st.integers(1, 8))
def test_hdbscan_follows_its_definition_in_any_units(table, least_size, least):
    table = table[:150]
    fit = mixreg.HDBSCAN(least_size, min_samples=least).fit(0.3 * table + 7)
    assert partition(fit.labels_) == partition(hdbscan_by_definition(table, least_size, least))


@pytest.mark.parametrize("d", [2, 7])
def test_hdbscan_equals_scikit_learns_where_no_links_tie(d):
    table = np.random.default_rng(d).normal(size=(3000, d)) + 3 * np.eye(d)[np.arange(3000) % d]
    ours, theirs = (kind(8, min_samples=1) for kind in (mixreg.HDBSCAN, cluster.HDBSCAN))
    ours.fit(table), theirs.set_params(copy=True).fit(table)
    assert ours.n_clusters_ > 1
    assert partition(ours.labels_) == partition(theirs.labels_)
    assert_allclose(ours.probabilities_, theirs.probabilities_)


@pytest.mark.parametrize("bandwidth", [0.8, 2.0])
def test_mean_shift_equals_scikit_learns_from_the_same_seeds(bandwidth, three_groups):
    table = three_groups[0] - np.median(three_groups[0], axis=0)
    table = table[table[:, 0].argsort()]
    seeds = table[np.unique((table / bandwidth).round(), axis=0, return_index=True)[1]]
    theirs = cluster.MeanShift(bandwidth=bandwidth, seeds=seeds).fit(table)
    ours = mixreg.MeanShift(bandwidth).fit(table)
    assert_allclose(ours.cluster_centers_[ours.labels_], theirs.cluster_centers_[theirs.labels_])
    assert_array_equal(ours.predict(table), ours.labels_)


@pytest.mark.parametrize("name", ["DBSCAN", "HDBSCAN"])
def test_threads_and_the_order_of_rows_change_nothing(name):
    table = np.random.default_rng(0).normal(size=(20_000, 2)).round(2)
    one = getattr(mixreg, name)(0.03 if name == "DBSCAN" else 30, n_jobs=1).fit(table)
    labels = one.labels_
    assert one.n_clusters_ > 1
    assert_array_equal(one.set_params(n_jobs=3).fit(table).labels_, labels)
    assert partition(one.fit(table[::-1]).labels_[::-1]) == partition(labels)
