"""A stranger's method can use the core's distances."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform

import mixreg
from mixreg.distances.condensed import square


class Measuring(mixreg.DistanceClusterer):
    def __init__(self, metric="euclidean"):
        self.metric = metric

    def fit(self, X, y=None):
        self.square_ = square(self.read_distances(X))
        return self


@pytest.mark.parametrize("metric", ["cityblock", "minkowski"])
def test_a_table_and_its_distances_give_the_same_matrix(iris, metric):
    expected = squareform(pdist(iris, metric))
    fit = Measuring(metric).fit(iris)
    assert_allclose(fit.square_, expected)
    assert_allclose(fit.dissimilarities([7, 3]), expected[np.ix_([7, 3], [7, 3])])
    assert_allclose(Measuring("precomputed").fit(pdist(iris, metric)).square_, expected)


def test_mixed_columns_with_gaps():
    table = pd.DataFrame({"age": [20, 30, 60], "town": ["a", None, "b"]})
    assert_allclose(squareform(Measuring("gower").fit(table).square_), [1 / 4, 1, 3 / 4])
