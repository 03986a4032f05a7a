import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from mixreg import KNN
from mixreg_classify.screening import clear_neighbours


def shares_by_sorting(train, labels, k, new=None):
    """Every row as near as the k-th votes. Right for whole numbers, where ties are exact."""
    squares = cdist(train if new is None else new, train, "sqeuclidean")
    if new is None:
        np.fill_diagonal(squares, np.inf)
    voters = squares <= np.sort(squares, axis=1)[:, k - 1 : k]
    return voters @ np.eye(3)[labels] / voters.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("n", "d", "levels", "k"),
    [(2100, 3, 30, 1), (300, 2, 2, 3), (300, 20, 6, 5), (90, 120, 4, 4), (90, 120, 4, 89)],
    ids=["tree", "masses of ties", "lanes", "products", "all"],
)
@pytest.mark.parametrize("offset", [0, 1e9])
def test_every_search_finds_the_same_voters(n, d, levels, k, offset):
    rng = np.random.default_rng(0)
    train, new = offset + rng.integers(levels, size=(2, n, d))
    labels = rng.integers(3, size=n)
    fit = KNN(k).fit(train, labels)
    assert_array_equal(fit.predict_proba(new), shares_by_sorting(train, labels, k, new))
    assert_array_equal(fit.leave_one_out().iloc[:, 1:], shares_by_sorting(train, labels, k))


def test_a_tied_vote_goes_to_the_nearest_voter():
    fit = KNN(2).fit([[0.0], [1.0]], ["a", "b"])
    assert list(fit.predict([[0.4], [0.6]])) == ["a", "b"]


def test_changing_the_input_later_changes_nothing():
    train = np.array([[0.0], [1.0]])
    fit = KNN().fit(train, ["a", "b"])
    train[:] = [[1.0], [0.0]]
    assert list(fit.predict([[0.0]])) == ["a"]


@pytest.mark.parametrize("unit", [2.0**-200, 2.0**-70, 1, 2.0**62, 2.0**150])
def test_single_precision_never_decides_a_close_call(unit):
    rng = np.random.default_rng(0)
    sites = 100 * rng.normal(size=(20, 150))
    train, new = sites[rng.integers(20, size=(2, 100))] + 1e-2 * rng.normal(size=(2, 100, 150))
    labels, squares = rng.integers(3, size=100), cdist(new, train, "sqeuclidean")
    voters = squares <= squares.min(axis=1, keepdims=True) * (1 + 1e-4)
    alone = voters.sum(axis=1) == 1
    found = KNN().fit(train * unit, labels).predict(new * unit)
    assert_array_equal(found[alone], labels[squares.argmin(axis=1)][alone])


@pytest.mark.parametrize("n_jobs", [1, 2, 3])
@pytest.mark.parametrize("spread", [1, 1e-2])
def test_threads_that_share_the_columns_find_the_nearest(n_jobs, spread):
    rng = np.random.default_rng(0)
    sites = rng.normal(size=(20, 1601))
    train, new = sites[rng.integers(20, size=(2, 150))] + spread * rng.normal(size=(2, 150, 1601))
    order = cdist(new, train).argsort(axis=1)
    blocks = clear_neighbours(train, new, 3, 1.0, n_jobs)
    assert sum(len(rows) for rows, _ in blocks) == 150
    for rows, nearest in blocks:
        assert_array_equal(nearest, order[rows, :3])
