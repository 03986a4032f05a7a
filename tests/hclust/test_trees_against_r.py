"""Values from R (see expected.R) and from textbooks."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import squareform

from mixreg import Diana, HClust, datasets, registry
from mixreg.distances.cases import likert, with_gaps
from mixreg_hclust.linkages import LINKAGES

FEW = np.array(
    [[0, 1.5, -2, 7], [0, 0, 3.25, 7], [np.nan, 2, 0.1, 7], [4, -1, np.nan, 7], [1, 0, 0, 7]]
)


def floats(digits):
    return np.array(digits, dtype=np.float64)


@pytest.mark.parametrize("method", [*(linkage.name for linkage in LINKAGES), "diana"])
@pytest.mark.parametrize("name", ["likert", "survey", "iris", "gaps"])
def test_tree_is_identical(from_r, iris, arrests, name, method):
    table = {"iris": iris, "gaps": with_gaps(arrests.to_numpy(float))}.get(name, likert())
    model = Diana() if method == "diana" else HClust(linkage=method)
    model.set_params(standardize=name in ("survey", "iris"))
    model.set_params(r_compat=method in ("centroid", "median"))
    fit, theirs = model.fit(table), from_r["trees"][name][method]
    assert_array_equal(fit.merge_, theirs["merge"])
    assert_array_equal(fit.height_, floats(theirs["height"]))
    assert_array_equal(fit.order_ + 1, theirs["order"])
    assert_array_equal(fit.cut([2, 5, 9]), theirs["cuts"])
    assert_allclose(fit.cophenetic_correlation(), floats(theirs["correlation"]), rtol=1e-12)


@pytest.mark.parametrize("linkage", ["single", "ward.D2"])
def test_large_table_with_ties_is_identical(from_r, linkage):
    assert_array_equal(HClust(linkage=linkage).fit(likert(1200)).merge_, from_r["large"][linkage])


# These need tables of their own: see `test_gower`, and test_metrics_and_support.py.
ELSEWHERE = ("gower", "spearman", "cosine", "hellinger", "bray", "ruzicka")


@pytest.mark.parametrize("metric", [m.name for m in registry.metrics if m.name not in ELSEWHERE])
def test_distances(from_r, metric):
    ours = squareform(HClust(metric=metric, p=3).fit(FEW).dissimilarities())
    tolerance = {"correlation": 1e-14, "minkowski": 1e-15}.get(metric, 0)  # pow varies by platform.
    assert_allclose(ours, floats(from_r["distances"][metric]), rtol=tolerance, atol=tolerance)


def test_gower(from_r):
    grades = ["low", "top", "mid", "low", "top"]
    table = pd.DataFrame(
        {
            "age": [20, 35, None, 61, 44],
            "town": ["b", "a", "a", None, "c"],
            "grade": pd.Categorical(grades, ["low", "mid", "high", "top"], ordered=True),
            "smokes": [True, False, False, True, False],
            "wave": 1,
        }
    )
    ours = squareform(HClust(metric="gower").fit(table).dissimilarities())
    assert_array_equal(ours, floats(from_r["gower"]))


@pytest.mark.parametrize("linkage", ["centroid", "median"])
def test_centroid_and_median_square_the_distances_once(from_r, arrests, linkage):
    expected = floats(from_r["squared"][linkage])
    fit = HClust(linkage=linkage).fit(arrests)
    assert_array_equal(fit.height_, expected)
    assert "Unlike R" in str(fit.summary())
    given_squares = HClust(linkage=linkage, metric="sqeuclidean").fit(arrests)
    assert_array_equal(np.sqrt(given_squares.height_), expected)


def test_r_misplaces_a_centroid():
    """The midpoint of (0, 0) and (2, 0) is 3 from (1, 3). R's answer is √10 − 1/2."""
    points = [[0, 0], [2, 0], [1, 3]]
    assert HClust(linkage="centroid").fit(points).height_[-1] == pytest.approx(3)
    as_in_r = HClust(linkage="centroid", r_compat=True).fit(points)
    assert as_in_r.height_[-1] == pytest.approx(10**0.5 - 0.5)


def test_cophenetic_distances_with_inversions(from_r, arrests):
    fit = HClust(linkage="centroid", r_compat=True).fit(arrests[:12])
    assert_array_equal(fit.cophenetic(), floats(from_r["cophenetic"]))


def test_air_pollution():
    cities = datasets.load("USairpollution")
    last = HClust(linkage="nearest neighbour", standardize=True).fit(cities).schedule().iloc[-1]
    assert (last["cluster 2"], last["2 made at"], round(last["height"], 4)) == (
        "Chicago",
        0,
        4.3079,
    )
    fit = HClust(3, linkage="furthest neighbour", standardize=True).fit(cities)
    assert sorted(fit.clusters_.value_counts()) == [1, 8, 32]
    assert fit.clusters_[["St. Louis", "Wichita", "Chicago"]].tolist() == [1, 2, 3]
    assert fit.height_[-3:].round(4).tolist() == [5.7419, 7.7887, 10.2490]
    stages = HClust(linkage="between-groups", standardize=True).fit(cities).schedule()
    joined = stages[stages["cluster 1"] == "Chicago"].iloc[0]
    assert (joined["cluster 2"], joined["size"]) == ("Philadelphia", 2)


def test_pottery():
    pots = datasets.load("pottery")
    fit = HClust(linkage="average", height=4).fit(pots.drop(columns="kiln"))
    by_kiln = pd.crosstab(fit.clusters_, pots["kiln"]).to_numpy().tolist()
    assert by_kiln == [[21, 0, 0, 0, 0], [0, 12, 2, 0, 0], [0, 0, 0, 5, 5]]


def test_arrests(arrests):
    assert np.bincount(HClust(3).fit(arrests).labels_).tolist() == [16, 14, 20]
    assert np.bincount(HClust(3, standardize=True).fit(arrests).labels_).tolist() == [8, 11, 31]


def test_agriculture():
    countries = datasets.load("agriculture")
    fit = Diana().fit(countries)
    assert round(fit.coefficient_, 6) == 0.871106
    assert " ".join(countries.index[fit.order_]) == "B NL D UK F I DK L GR P E IRL"
    banner = [1.64924, 2.43516, 4.85077, 6.72309, 2.77308, 8.05295, 2.22036, 24.03539, 5.16236]
    assert fit.banner_.round(5).tolist() == [*banner, 12.56742, 3.14006]
    agnes = HClust(linkage="average").fit(countries)
    assert (round(agnes.coefficient_, 6), round(agnes.height_[-1], 5)) == (0.781893, 14.77963)
