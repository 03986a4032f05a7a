"""What users see: cuts, tables, messages and plots."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from scipy.spatial.distance import pdist, squareform
from sklearn.utils.estimator_checks import check_estimator

from mixreg import Diana, HClust, InputError, datasets, from_r
from mixreg.distances.cases import likert, mixed_table, with_gaps

LINE = pd.DataFrame({"x": [0.0, 10, 1, 13, 30]}, index=list("abcde"))


@pytest.mark.parametrize("model", [HClust(), Diana()])
def test_scikit_learn_protocol(model):
    results = check_estimator(model, on_skip=None, on_fail=None)
    failed = {
        each["check_name"]: each["exception"] for each in results if each["status"] == "failed"
    }
    # That check's random gaps leave two rows without a distance, which R refuses too.
    assert "no usable column in common" in str(failed.pop("check_estimators_pickle"))
    assert not failed
    fit = model.fit(with_gaps(likert(30)))
    assert str(pickle.loads(pickle.dumps(fit)).summary()) == str(fit.summary())


def test_schedule():
    assert HClust().fit(LINE).schedule().to_numpy().tolist() == [
        ["a", "c", 1, 2, 0, 0, 3, 4],
        ["b", "d", 3, 2, 0, 0, 3, 3],
        ["a", "b", 13, 4, 1, 2, 4, 2],
        ["a", "e", 30, 5, 3, 0, 0, 1],
    ]


def test_cuts():
    fit = HClust([3, 2]).fit(LINE)
    pd.testing.assert_series_equal(fit.cut(k=2), fit.clusters_)
    assert fit.cut(height=3).to_dict() == {"a": 1, "b": 2, "c": 1, "d": 2, "e": 3}
    assert fit.cut(height=[0.5, 2.9, 99]).astype(int).max().tolist() == [5, 4, 1]
    assert fit.memberships_.loc["e"].to_dict() == {2: 2, 3: 3}
    assert list(fit.row_results()) == ["cluster", "cluster_k_2", "cluster_k_3"]


def test_a_tree_with_inversions_is_not_cut_by_height(iris):
    fit = HClust(linkage="centroid").fit(iris)
    assert "Inversions (a merge lower than the one before): 7." in str(fit.summary())
    with pytest.raises(InputError, match="inversions"):
        fit.cut(height=1)


def test_the_summary_tells_of_ties():
    assert not HClust().fit(LINE).summary().notes
    assert "Ties decided 1 of the 2 merges" in str(HClust().fit([[0], [1], [2]]).summary())
    assert "equal height" in str(HClust(3).fit([[0], [1], [5], [6]]).summary())
    assert "Ties decided how 1 of the 2 splits" in str(Diana().fit([[0], [1], [2]]).summary())


def test_ward_on_squared_distances_is_still_wards_criterion(arrests):
    plain = HClust(linkage="Ward").fit(arrests)
    squared = HClust(linkage="Ward", metric="sqeuclidean").fit(arrests)
    assert_array_equal(np.sqrt(squared.height_), plain.height_)


def test_variables(arrests):
    fit = HClust(variables=True, metric="correlation").fit(arrests)
    assert fit.clusters_.to_dict() == {"Murder": 1, "Assault": 1, "UrbanPop": 2, "Rape": 1}
    assert fit.height_[0] == pytest.approx(1 - arrests["Murder"].corr(arrests["Assault"]))


def test_a_constant_column_is_left_out(arrests):
    fit = HClust().fit(arrests.assign(year=1973))
    assert fit.constant_columns_ == ["year"]
    assert_array_equal(fit.height_, HClust().fit(arrests).height_)


def matrices(table):
    square = pd.DataFrame(squareform(pdist(table)), table.index, table.index)
    lower = np.tri(len(table), dtype=bool)
    return [square, square.to_numpy(), square.where(lower), square.where(lower.T)]


def test_given_distances_in_every_shape(arrests):
    expected, shapes = HClust().fit(arrests), matrices(arrests)
    for distances in (*shapes, shapes[0].iloc[:, ::-1], pdist(arrests), list(pdist(arrests))):
        before = np.array(distances)
        fit = HClust(metric="precomputed").fit(distances)
        assert_array_equal(fit.linkage_matrix_, expected.linkage_matrix_)
        assert fit.cophenetic_correlation() == expected.cophenetic_correlation()
        assert_array_equal(distances, before)
    assert HClust(metric="precomputed").fit(shapes[0]).clusters_.equals(expected.clusters_)


@pytest.mark.parametrize("model", [HClust(), Diana()])
def test_distances_are_refused_as_observations(arrests, model):
    for distances in (*matrices(arrests), pdist(arrests)):
        with pytest.raises(InputError, match='metric="precomputed"'):
            model.fit(distances)


def test_a_fit_keeps_no_distances():
    square = squareform(pdist(likert(600)))
    assert len(pickle.dumps(HClust(metric="precomputed").fit(square))) < square.nbytes / 20


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({"n_clusters": 6}, LINE, "only 5 objects"),
        ({"n_clusters": 2.5}, LINE, "whole number"),
        ({"height": "tall"}, LINE, "height must be a number"),
        ({"linkage": "best"}, LINE, "Choose from: single"),
        ({"metric": "best"}, LINE, "gower, precomputed"),
        ({"metric": "minkowski", "p": 0}, LINE, "p must be"),
        ({"variables": True, "n_clusters": 1}, LINE, "at least 2 columns"),
        ({}, LINE.assign(town="x"), "'town' holds text"),
        ({}, [[1, 2], [np.nan, 3], [4, np.nan]], "row 2 and row 3.*no usable column"),
        ({}, [[1, 2], [np.inf, 3]], "finite"),
        ({}, LINE * 1e-170, "too little to square"),
        ({"metric": "minkowski", "p": 50}, LINE * 1e-9, "power 50"),
        ({"metric": "correlation"}, [[1, 2], [3, 3], [4, 1]], "row 2 do not vary"),
        ({"metric": "precomputed"}, LINE, "square"),
        ({"metric": "precomputed"}, [1, 2, 3, 4], "4 is no such number"),
        ({"metric": "precomputed"}, [1, -2, 3], "row 1 and row 3 is -2"),
        ({"metric": "precomputed"}, [[1, 0.5], [0.5, 1]], "diagonal"),
        ({"metric": "precomputed"}, [[0, 1], [2, 0]], "back again 2"),
        ({"metric": "precomputed", "standardize": True}, [1, 2, 3], "need a table"),
    ],
)
def test_bad_input(options, data, message):
    with pytest.raises(InputError, match=message):
        HClust(**options).fit(data)


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (HClust(), [[0], [1]]),
        (HClust(1, linkage="median"), with_gaps(likert(40))),
        (HClust(variables=True), likert(600)),
        (Diana(12, metric="gower"), mixed_table()),
        (Diana(metric="precomputed"), [0, 0, 0]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_every_plot_and_summary_of_awkward_fits(model, data):
    fit = model.fit(data)
    assert fit.summary().headline
    for kind in fit.plot_kinds():
        figure = fit.plot(kind, figure=Figure())
        figure.savefig(io.BytesIO(), dpi=30)
        assert figure.axes[0].has_data()


def test_dendrogram_has_labels_colours_and_the_cut():
    fit = HClust(3).fit(LINE.rename(index={"e": "$e^$"}))
    axes = fit.plot(figure=Figure()).axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == [r"\$e^\$", *"acbd"]
    assert axes.lines[0].get_ydata()[0] == (3 + 13) / 2
    assert len(np.unique(axes.collections[0].get_colors(), axis=0)) == 3 + 1


def test_a_large_dendrogram_shows_its_top_branches():
    fit = HClust(4, linkage="ward").fit(np.random.default_rng(0).normal(size=(5000, 3)))
    labels = fit.plot(figure=Figure()).axes[0].get_xticklabels()
    sizes = [int(label.get_text().strip("()")) for label in labels]
    assert sorted(sizes) == sorted(fit.cut(50).value_counts())


def test_heat_map_follows_the_tree():
    figure = HClust().fit(LINE).plot("heatmap", figure=Figure(), z_scores=False)
    assert figure.axes[2].images[0].get_array().ravel().tolist() == [30, 0, 1, 10, 13]


def test_command_line(cli, tmp_path):
    words = "fit", "hclust", "pottery", "--linkage", "between-groups", "--height", 4, "--json"
    assert json.loads(cli(*words)[1])["sizes"] == [21, 14, 10]
    path = tmp_path / "distances.csv"
    matrices(datasets.load("agriculture"))[0].to_csv(path)
    assert cli("fit", "diana", path)[0] == 2
    assert "0.8711062" in cli("fit", "diana", path, "--metric", "precomputed", "-k", "2-4")[1]


def test_a_tree_from_r_with_a_method_that_we_lack_has_a_summary(arrests):
    assert "diana linkage" in from_r(Diana(3).fit(arrests).to_r()).summary().methods
