import json
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.spatial import distance
from scipy.spatial.distance import pdist, squareform

import mixreg
from mixreg import Diana, HClust, InputError, datasets
from mixreg.distances.cases import likert, with_gaps
from mixreg_hclust.support.sums import FORMULAS, Sums

FROM_R = json.loads(Path(__file__).with_name("support_expected.json").read_text())
GAPS = with_gaps(likert(40, 9))
COUNTS = np.maximum(GAPS[:8] - 2, 0)
CRABS = datasets.load("crabs").iloc[:, 3:]
RARE = CRABS.assign(rare=np.eye(200)[0])
AS_PVCLUST = {"variables": True, "metric": "correlation", "linkage": "average"}


@pytest.mark.parametrize("metric", ["bray", "ruzicka", "hellinger", "spearman"])
def test_distances_are_rs(metric):
    found = HClust(metric=metric).fit(COUNTS).dissimilarities()
    assert_allclose(squareform(found), FROM_R[metric], atol=1e-14)


def test_cosine_in_any_units(arrests):
    found = HClust(metric="cosine").fit(arrests * 1e-100).dissimilarities()
    assert_allclose(squareform(found), pdist(arrests, "cosine"), atol=1e-14)


@pytest.mark.parametrize(
    ("settings", "table", "message"),
    [
        ({"metric": "bray"}, [[1, 2], [3, -1]], "'V2' holds -1 in row 2"),
        ({"metric": "hellinger", "standardize": True}, COUNTS, "z-scores"),
        ({"metric": "ruzicka"}, [[0, 0], [1, 2], [0, 0]], "row 1 and row 3"),
        ({"metric": "cosine"}, [[1, 2], [0, 0]], "row 2 are all 0"),
        ({"metric": lambda x, y: -1}, COUNTS, "not negative"),
    ],
)
def test_refusals(settings, table, message):
    with pytest.raises(InputError, match=message):
        HClust(**settings).fit(table)


@pytest.mark.parametrize(
    "function", [distance.canberra, numba.njit(lambda x, y: (np.abs(x - y) / (x + y)).sum())]
)
def test_a_function_is_a_metric_that_no_file_holds(function, arrests, tmp_path):
    fit = HClust(3, metric=function).fit(arrests)
    assert_allclose(fit.height_, HClust(3, metric="canberra").fit(arrests).height_)
    assert f"the function {function.__name__}()" in fit.summary().methods
    mixreg.write_report(fit, tmp_path / "report.html")
    with pytest.raises(mixreg.MixregError, match="register a metric"):
        fit.save(tmp_path / "tree.mixreg")
    assert not (tmp_path / "tree.mixreg").exists()


@pytest.mark.parametrize(
    ("name", "table", "settings"),
    [
        ("gaps", GAPS, AS_PVCLUST),
        ("ward", CRABS, {"variables": True, "linkage": "ward.D2"}),
        ("rare", RARE, {**AS_PVCLUST, "r_compat": True}),
    ],
)
def test_support_is_pvclusts(name, table, settings):
    support, r = HClust(**settings).fit(table).bootstrap(100), FROM_R[name]
    assert support.counts.to_numpy().ravel("F").tolist() == r["counts"]
    assert_allclose(support.table.to_numpy().ravel("F"), r["table"], atol=1e-9)
    assert list(support.clusters()) == r["picked"]


def test_a_sample_without_a_tree_counts_against_no_branch_unlike_in_r():
    # The five measurements all grow with the crab, so they are a branch in every tree.
    support = HClust(**AS_PVCLUST).fit(RARE).bootstrap(100)
    assert set(support.members(4)) == set(CRABS)
    assert support.table["bp"][4] == 1
    assert np.reshape(FROM_R["rare"]["table"], (8, 4))[1, 3] < 0.7
    assert "left out" in support.summary().notes[0]


@pytest.mark.parametrize("metric", FORMULAS)
@pytest.mark.parametrize("table", [likert(8, 20) - 1, with_gaps(likert(8, 20) - 1)])
def test_sums_give_the_metric_of_the_sample(metric, table):
    counts = np.arange(20) % 3
    values = HClust(metric=metric).fit(table).training_distances().values
    expected = HClust(metric=metric).fit(table.repeat(counts, axis=1)).dissimilarities()
    with np.errstate(invalid="ignore"):
        found = FORMULAS[metric](Sums(values, counts[None] * 1.0))[0]
    assert_allclose(found, squareform(expected))


@pytest.mark.parametrize("method", [HClust, Diana])
def test_support_is_the_same_by_any_route_and_on_any_threads(method):
    table = np.random.default_rng(0).normal(size=(7, 12))
    quick = method(metric="manhattan", n_jobs=2).fit(table).bootstrap(10)
    plain = method(metric=distance.cityblock, n_jobs=1).fit(table).bootstrap(10)
    assert quick.counts.equals(plain.counts)


def test_the_dendrogram_shows_the_support():
    support = HClust(**AS_PVCLUST).fit(GAPS).bootstrap(100)
    texts = [text.get_text() for text in support.plot(figure=Figure()).axes[0].texts]
    in_r = np.reshape(FROM_R["gaps"]["table"], (8, -1))[:2].T
    assert texts == [*(f"{100 * p:.0f}" for p in in_r.ravel()), "AU", "BP"]
    with pytest.raises(InputError, match="another tree"):
        HClust().fit(GAPS).plot(support=support, figure=Figure())


def pictures(figure):
    """Each image by its shape."""
    return {image.get_array().shape: image for axes in figure.axes for image in axes.images}


def test_a_heat_map_follows_both_trees_and_matches_annotations_by_name(arrests):
    rows, columns = HClust(3).fit(arrests), HClust(variables=True).fit(arrests)
    urban = (arrests["UrbanPop"] > 70).rename("$urban$")
    figure = rows.plot(
        "heatmap",
        figure=Figure(),
        z_scores=False,
        across=columns,
        row_annotations=urban[::-1],
        column_annotations={"crime": ["yes", "yes", "no", "yes"], "mean": arrests.mean()},
    )
    figure.draw_without_rendering()
    found = pictures(figure)
    assert (found[50, 4].get_array() == arrests.to_numpy()[rows.order_][:, columns.order_]).all()
    red = found[50, 2, 4].get_array()[:, 1, 0]
    assert (pd.factorize(red)[0] == pd.factorize(urban.iloc[rows.order_])[0]).all()
    red = found[3, 4, 4].get_array()[1, :, 0]
    assert (pd.factorize(red)[0] == pd.factorize(columns.order_ == 2)[0]).all()
    for options, message in (
        ({"row_annotations": urban[1:]}, "lacks Alabama"),
        ({"column_annotations": [1, 2]}, "2 entries"),
        ({"across": rows}, "variables=True"),
    ):
        with pytest.raises(InputError, match=message):
            rows.plot("heatmap", figure=Figure(), **options)


def test_a_list_annotates_by_position_whatever_the_index():
    table = pd.DataFrame({"a": [0, 1, 10], "b": [0, 1, 10]}, index=[2, 0, 1])
    fit = HClust().fit(table)
    figure = fit.plot("heatmap", figure=Figure(), row_annotations=["near", "near", "far"])
    red = pictures(figure)[3, 2, 4].get_array()[:, 1, 0]
    assert (pd.factorize(red)[0] == pd.factorize(fit.labels_[fit.order_])[0]).all()


def test_a_heat_map_puts_like_columns_together_unasked():
    a, b, *noise = np.random.default_rng(0).normal(size=(6, 30))
    table = pd.DataFrame({"a1": a, "b1": b, "a2": 1000 * a, "b2": b}) + 0.1 * np.transpose(noise)
    cells = pictures(HClust().fit(table).plot("heatmap", figure=Figure()))[30, 4].axes
    assert "".join(label.get_text()[0] for label in cells.get_xticklabels()) in ("aabb", "bbaa")
