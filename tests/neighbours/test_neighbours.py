import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import linkage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist, squareform

import mixreg
from mixreg.neighbours import kdtree, spanning
from mixreg.neighbours.kdtree import kd_tree
from mixreg.neighbours.nearest import core_squares, nearest_rows
from mixreg.neighbours.spanning import spanning_tree

quick = settings(max_examples=60, deadline=None, derandomize=True)


@st.composite
def tables(draw):
    """Smooth, tied, repeated, sorted or far-flung rows, in numbers around the size of a leaf."""
    n = draw(st.sampled_from([2, 3, 31, 32, 33, 64, 65, 129, 300, 700]))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    x = rng.normal(size=(n, draw(st.sampled_from([1, 2, 3, 7]))))
    kinds = [x, x.round(1), x.round(), 0 * x, np.sort(x, axis=0), np.exp(9 * x), x + 50 * (x > 0)]
    return kinds[draw(st.integers(0, len(kinds) - 1))]


def assert_is_minimal(tree, distances, k):
    cores = np.sort(distances, axis=1)[:, k - 1]
    costs = np.maximum(distances, np.maximum.outer(cores, cores))
    assert_allclose(tree.cores, cores, rtol=1e-13)
    assert_allclose(tree.lengths, costs[*tree.ends.T], rtol=1e-13)
    assert_allclose(tree.lengths, linkage(squareform(costs, checks=False))[:, 2], rtol=1e-13)
    links = coo_array((np.ones(len(tree.ends)), tree.ends.T), costs.shape)
    assert connected_components(links, directed=False)[0] == 1


@quick
@given(tables(), st.integers(1, 80), st.booleans())
def test_the_nearest_rows_are_those_of_a_full_search(x, k, own):
    k, queries = min(k, len(x)), None if own else 1.5 * x[::2] + 0.25
    every = cdist(x if own else queries, x)
    distances, rows = nearest_rows(kd_tree(x), k, queries)
    assert_allclose(distances, np.sort(every, axis=1)[:, :k], rtol=1e-13)
    assert_allclose(distances, np.take_along_axis(every, rows, 1), rtol=1e-13)
    assert np.diff(np.sort(rows, axis=1)).all()
    assert_array_equal(np.sqrt(core_squares(kd_tree(x), k, queries)), distances[:, -1])


@quick
@given(tables(), st.sampled_from([1, 2, 5, 40]), st.booleans())
def test_both_algorithms_find_a_minimum_spanning_tree(x, k, by_tree):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spanning, "tree_helps", lambda n, d: by_tree)
        assert_is_minimal(spanning_tree(x, min(k, len(x))), cdist(x, x), min(k, len(x)))


@pytest.mark.parametrize("k", [1, 4])
@pytest.mark.parametrize("metric", ["manhattan", "canberra", "gower", "gaps", "precomputed"])
def test_any_distances_have_a_spanning_tree(metric, k):
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 4)))
    if metric == "gaps":
        metric, x.iloc[::7, 1] = "euclidean", np.nan
    model = mixreg.HClust(metric=metric)
    if metric == "precomputed":
        x = distances = cdist(x, x, "chebyshev")
    else:
        distances = model.fit(x).dissimilarities()
    assert_is_minimal(spanning_tree(model.read_distances(x), k), distances, k)


@pytest.mark.parametrize("k", [1, 6])
def test_tied_links_do_not_depend_on_the_threads(k):
    x = np.random.default_rng(0).normal(size=(20_000, 3)).round(1)
    assert_array_equal(spanning_tree(x, k, 1).ends, spanning_tree(x, k, 3).ends)


def test_a_search_that_pauses_for_ctrl_c_goes_on_where_it_stopped(monkeypatch):
    x, search, calls = np.random.default_rng(0).normal(size=(5000, 2)), kdtree.search, []

    def one_at_a_time(walker, queries, n_jobs):
        def paused(walk, first, last):
            walk[kdtree._WORK] = kdtree._WORK_AT_ONCE
            calls.append(first)
            return walker(walk, first, last)

        search(paused, queries, n_jobs)

    whole = spanning_tree(x, 5).lengths
    monkeypatch.setattr(kdtree, "search", one_at_a_time)
    assert_array_equal(spanning_tree(x, 5).lengths, whole)
    assert len(set(calls)) == len(kd_tree(x).strips)


@settings(quick, max_examples=150)
@given(tables().filter(lambda x: np.ptp(x) > 0))
def test_single_linkage_on_the_tree_breaks_ties_as_the_matrix_does(x):
    exact = mixreg.HClust(linkage="single").fit(x)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mixreg_hclust.routes.SMALL", 0)
        patch.setattr(spanning, "tree_helps", lambda n, d: True)
        fit = mixreg.HClust(linkage="single").fit(x)
    assert_array_equal(fit.merge_, exact.merge_)
    assert_array_equal(fit.height_, exact.height_)
    assert fit.n_tied_ == exact.n_tied_
