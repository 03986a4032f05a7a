"""Silhouettes, `assess`, `elbow` and the gap statistic take every metric that the trees take."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cityblock, pdist, squareform
from sklearn.metrics import silhouette_samples

import mixreg
from mixreg import PAM, HClust, InputError
from mixreg.distances.cases import mixed_table, with_gaps

GROUPS = np.arange(45) % 3
COUNTS = np.random.default_rng(0).poisson(0.05 + 30 * np.eye(3).repeat(4, axis=1)[GROUPS]) * 1.0
CASES = [
    *((metric.name, COUNTS) for metric in mixreg.registry.metrics),
    (cityblock, COUNTS),
    ("euclidean", with_gaps(COUNTS)),
    ("gower", mixed_table()),
]


@pytest.mark.parametrize(("metric", "table"), CASES)
def test_silhouettes_are_those_of_the_trees_distances(metric, table):
    tree = HClust(3, metric=metric, p=3).fit(table)
    expected = silhouette_samples(tree.dissimilarities(), tree.labels_, metric="precomputed")
    assert_allclose(mixreg.silhouette(table, tree.labels_, metric=metric, p=3), expected)
    assert_allclose(mixreg.assess(tree).silhouettes["silhouette"], expected)
    assert mixreg.elbow(tree, table, [1, 3])["silhouette"][3] == pytest.approx(expected.mean())


@pytest.mark.parametrize(("metric", "table"), CASES[:-1])
def test_the_gap_statistic_finds_three_communities(metric, table):
    tree = HClust(metric=metric, linkage="average")
    assert mixreg.gap_statistic(tree, table, 3, n_references=3).k == 3


def test_any_fit_is_assessed_by_a_metric_that_is_given():
    fit = mixreg.KMeans(3).fit(COUNTS)
    expected = silhouette_samples(COUNTS, fit.labels_, metric="braycurtis")
    assert_allclose(mixreg.assess(fit, metric="bray").silhouettes["silhouette"], expected)
    gap = mixreg.gap_statistic(fit, COUNTS, 3, metric="bray", n_references=3)
    assert (gap.k, gap.n_axes is None) == (3, False)
    with pytest.raises(InputError, match="precomputed"):
        mixreg.assess(fit, metric="precomputed")


def test_scikit_learns_other_names_still_work():
    found = mixreg.silhouette(COUNTS, GROUPS, metric="seuclidean")
    assert_allclose(found, silhouette_samples(COUNTS, GROUPS, metric="seuclidean"))


@pytest.mark.parametrize("form", [np.asarray, squareform])
def test_given_euclidean_distances_are_judged_as_their_table_is(form, iris):
    given, tree = form(pdist(iris)), HClust(3, linkage="ward", metric="precomputed")
    plain = HClust(3, linkage="ward").fit(iris)
    widths = silhouette_samples(iris, plain.labels_)
    assert_allclose(mixreg.silhouette(given, plain.labels_, metric="precomputed"), widths)
    assert mixreg.assess(tree.fit(given), given).silhouette == pytest.approx(widths.mean())
    assert mixreg.elbow(tree, given, [1, 3])["silhouette"][3] == pytest.approx(widths.mean())
    pd.testing.assert_frame_equal(
        mixreg.gap_statistic(tree, given, 4, n_references=3).table,
        mixreg.gap_statistic(plain, iris, 4, n_references=3).table,
    )


@pytest.mark.parametrize(("shapes", "r_compat", "k"), [(3, False, 3), (3, True, 1), (1, False, 1)])
def test_shapes_at_random_levels_are_found_by_correlation_unlike_in_r(shapes, r_compat, k):
    normal, groups = np.random.default_rng(0).normal, np.arange(90) % shapes
    table = normal(0, 1.5, (shapes, 12))[groups] + normal(0, 0.7, (90, 12)) + normal(0, 10, (90, 1))
    fit = PAM(shapes, metric="correlation", r_compat=r_compat).fit(table)
    assert (fit.labels_ == groups).all()
    assert mixreg.gap_statistic(fit, table, 5, n_references=8).k == k
