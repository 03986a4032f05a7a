"""Every route to a tree gives the same one, and strangers' linkages and metrics take them too."""

import runpy
import subprocess
import sys
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import mixreg
from mixreg import Diana, HClust, InputError, Linkage, Metric, PluginError, registry
from mixreg.distances import compiling
from mixreg.distances.cases import likert
from mixreg.distances.condensed import row_offsets
from mixreg.distances.table import TableDistances
from mixreg.references import resolve
from mixreg_hclust import routes
from mixreg_hclust.linkages import LINKAGES
from mixreg_hclust.stored_data.centroid import centroid
from mixreg_hclust.stored_matrix import agglomeration, division
from mixreg_hclust.stored_matrix.nn_chain import nn_chain
from mixreg_hclust.stored_matrix.triangles import Triangle

SEEDS = st.integers(0, 2**32)


def rounded_table(seed, most_rows=150):
    random = np.random.default_rng(seed)
    shape = random.integers(4, most_rows), random.integers(1, 6)
    table = random.integers(0, random.choice([2, 5, 30, 1000]), shape) * random.choice([1, 0.1])
    table[0] = -1
    return table


def plugin(linkages=(), metrics=()):
    return registry.registered(
        SimpleNamespace(
            mixreg_linkages=mixreg.hookimpl(lambda: list(linkages)),
            mixreg_metrics=mixreg.hookimpl(lambda: list(metrics)),
        )
    )


@settings(max_examples=240)
@given(
    SEEDS,
    st.sampled_from(["single", "ward", "centroid", "median"]),
    st.sampled_from(["euclidean", "sqeuclidean"]),
)
def test_routes_without_a_matrix_break_ties_as_the_matrix_does(seed, linkage, metric):
    table = rounded_table(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(routes, "SMALL", 0)
        fit = HClust(linkage=linkage, metric=metric).fit(table)
    exact = HClust(linkage=linkage, metric=metric).fit(table)
    assert_array_equal(fit.merge_, exact.merge_)
    assert_allclose(fit.height_, exact.height_, rtol=1e-12)
    assert fit.n_tied_ == exact.n_tied_


@settings(max_examples=240)
@given(
    SEEDS,
    st.sampled_from([each.name for each in LINKAGES if each.any_order]),
    st.sampled_from(["table", "gaps", "condensed", "square", "lower half"]),
)
def test_chains_give_the_same_tree_with_early_late_or_no_ties(seed, linkage, form):
    random = np.random.default_rng(seed)
    table = random.normal(size=(random.integers(4, 200), 3)).round(random.integers(1, 8))
    square = squareform(pdist(table, "cityblock"))
    metric, data = {
        "table": ("manhattan", table),
        "gaps": ("manhattan", np.where(table * [1, 0, 0] > 1, np.nan, table)),
        "condensed": ("precomputed", squareform(square)),
        "square": ("precomputed", square),
        "lower half": ("precomputed", np.where(np.tri(len(table)), square, np.nan)),
    }[form]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(routes, "SMALL", 0)
        fit = HClust(linkage=linkage, metric=metric).fit(data)
    exact = HClust(linkage=linkage, metric=metric, r_compat=True).fit(data)
    assert_array_equal(fit.merge_, exact.merge_)
    assert_allclose(fit.height_, exact.height_, rtol=1e-13)
    assert fit.n_tied_ == exact.n_tied_


@pytest.mark.parametrize("d", [1, 3, 30])
def test_the_quick_routes_finish_by_themselves_when_nothing_ties(d):
    table = np.random.default_rng(d).normal(size=(1200, d))
    rows = TableDistances(table, pd.RangeIndex(1200), registry.metrics["euclidean"])
    average, upper = registry.linkages["average"], Triangle(pdist(table), row_offsets(1200))
    for name, merges in (
        ("average", nn_chain(rows, average, False)),
        ("average", nn_chain(upper, average, False)),
        ("average", nn_chain(upper, average, False, upper.mirrored(2))),
        ("centroid", centroid(rows, True)),
    ):
        assert_allclose(merges.heights, hierarchy.linkage(table, name)[:, 2], rtol=1e-9)


@given(SEEDS, st.sampled_from([linkage.name for linkage in LINKAGES]))
def test_the_length_of_a_kernel_call_changes_no_tie(seed, linkage):
    table = rounded_table(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(agglomeration, "_UPDATES_AT_ONCE", 500)
        fit = HClust(linkage=linkage).fit(table)
    whole = HClust(linkage=linkage).fit(table)
    assert_array_equal(fit.linkage_matrix_, whole.linkage_matrix_)
    assert fit.n_tied_ == whole.n_tied_


def test_a_chain_through_every_row_falls_back_on_the_matrix():
    table = np.sqrt(np.arange(1200.0))[::-1, None]  # Each gap is wider than the one before.
    assert_allclose(HClust().fit(table).height_, hierarchy.linkage(table, "complete")[:, 2])


@pytest.mark.parametrize("value", [-1, np.nan, np.inf])
def test_an_unusable_distance_in_a_large_matrix_is_named(value):
    distances = pdist(np.random.default_rng(0).normal(size=(1200, 2)))
    distances[1199] = value
    with pytest.raises(InputError, match="row 2 and row 3"):
        HClust(metric="precomputed").fit(distances)


@pytest.mark.parametrize("linkage", ["single", "ward"])
@pytest.mark.parametrize("offset", [0, 1e5])
def test_large_trees_need_no_matrix(linkage, offset):
    table = np.random.default_rng(0).normal(size=(3000, 4))
    table[::2] += offset
    table[[7, 90, 2000]] = table[41]
    exact = HClust(linkage=linkage, r_compat=True).fit(table)
    HClust(linkage=linkage).fit(table)
    tracemalloc.start()
    fit = HClust(linkage=linkage).fit(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000**2 * 4 / 10
    assert_array_equal(fit.merge_, exact.merge_)
    assert_allclose(fit.height_, exact.height_, rtol=1e-13)


def test_ward_beyond_the_reach_of_r_says_that_ties_may_differ(monkeypatch):
    monkeypatch.setattr(routes, "MOST_ROWS_IN_R", 1000)
    table = likert(1500)
    fit = HClust(linkage="ward").fit(table)
    assert "may not come in R's order" in str(fit.summary())
    # Whatever the ties, a merge adds half its squared height to the sum of squares.
    for k in (1, 7, 400):
        labels = fit.cut(k).to_numpy()
        within = sum(
            table[labels == c].var(axis=0).sum() * (labels == c).sum() for c in set(labels)
        )
        assert (fit.height_[: 1500 - k] ** 2).sum() / 2 == pytest.approx(within)


@pytest.mark.parametrize("model", [HClust(), HClust(linkage="average"), Diana()])
def test_a_matrix_that_cannot_fit_is_refused(model):
    with pytest.raises(InputError, match=r"4,000.0 GB.*ward.*KMeans"):
        model.fit(np.arange(1e6)[:, None])


@given(SEEDS, st.sampled_from([linkage.name for linkage in LINKAGES]))
def test_cuts_are_nested_and_have_exactly_k_groups(seed, linkage):
    table = rounded_table(seed, 40)
    fit = HClust(linkage=linkage).fit(table)
    cuts = fit.cut(range(1, len(table) + 1)).to_numpy(int)
    for k in range(1, len(table)):
        assert list(dict.fromkeys(cuts[:, k])) == list(range(1, k + 2))
        assert len(set(zip(cuts[:, k - 1], cuts[:, k], strict=True))) == k + 1
    assert_array_equal(hierarchy.leaves_list(fit.linkage_matrix_), fit.order_)
    assert_array_equal(hierarchy.cophenet(fit.linkage_matrix_), fit.cophenetic())


def divide_by_definition(square, members):
    """The order and banner of DIANA, with every sum taken afresh."""
    if len(members) == 1:
        return members, []

    def total(i, group):
        return square[i, sorted(group)].cumsum()[-1]

    def gain(i):
        return total(i, rest) / (len(rest) - 1) - total(i, splinter) / len(splinter)

    splinter = [max(members, key=lambda i: total(i, members))]
    rest = [i for i in members if i not in splinter]
    while len(rest) > 1 and gain(mover := max(rest, key=gain)) > 0:
        splinter.append(mover)
        rest.remove(mover)
    left, right = (divide_by_definition(square, part) for part in sorted([sorted(splinter), rest]))
    return left[0] + right[0], [*left[1], square[np.ix_(members, members)].max(), *right[1]]


@given(SEEDS)
def test_diana_with_running_totals_follows_its_definition(seed):
    table = rounded_table(seed, 60)
    order, banner = divide_by_definition(squareform(pdist(table)), list(range(len(table))))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(division, "_PAIRS_AT_ONCE", [1, 100, 10**6][seed % 3])
        fit = Diana().fit(table)
    assert (fit.order_.tolist(), fit.banner_.tolist()) == (order, banner)


def test_threads_change_nothing():
    table = np.random.default_rng(0).normal(size=(2500, 3))
    one, three = (HClust(linkage="average", n_jobs=n).fit(table) for n in (1, 3))
    assert_array_equal(one.linkage_matrix_, three.linkage_matrix_)
    assert one.cophenetic_correlation() == three.cophenetic_correlation()


def flexible(d_ik, d_jk, d_ij, n_i, n_j, n_k):
    return 0.625 * (d_ik + d_jk) - 0.25 * d_ij


def bray_curtis(x, y):
    return np.abs(x - y).sum() / (x + y).sum()


def test_a_strangers_linkage_and_metric(from_r, arrests):
    with plugin([Linkage("flexible", flexible)], [Metric("bray-curtis", bray_curtis)]):
        fit = HClust(linkage="flexible").fit(arrests)
        assert_allclose(fit.height_, np.array(from_r["flexible"], float), rtol=1e-13)
        assert "flexible linkage" in fit.summary().methods
        distances = Diana(metric="bray-curtis").fit(arrests).dissimilarities()
        assert_allclose(squareform(distances), pdist(arrests, "braycurtis"))


@pytest.mark.parametrize(
    ("update", "message"),
    [
        (lambda a, b, c, i, j, k: a / (c - c), "not a finite number"),
        (lambda a, b: a, "cannot be compiled"),
        (lambda a, b, c, i, j, k: sys.exit(), "cannot be compiled"),
        (max, "cannot be compiled"),
    ],
)
def test_a_faulty_linkage_is_named(arrests, update, message):
    with plugin([Linkage("odd", update)]), pytest.raises(PluginError, match=f"'odd'.*{message}"):
        HClust(linkage="odd").fit(arrests)


def test_an_error_in_a_strangers_metric_stops_the_fit(arrests):
    def raising(x, y):
        if x[0] > 17:
            raise ValueError("too large")
        return abs(x[0] - y[0])

    with plugin(metrics=[Metric("picky", raising)]), pytest.raises(ValueError, match="too large"):
        HClust(metric="picky").fit(arrests)


def test_a_faulty_linkage_is_named_in_chains_too():
    odd = Linkage("odd", lambda a, b, c, i, j, k: a / (c - c), any_order=True)
    with plugin([odd]), pytest.raises(PluginError, match="not a finite number"):
        HClust(linkage="odd").fit(np.random.default_rng(0).normal(size=(1500, 2)))


def test_an_edited_linkage_takes_effect(tmp_path):
    for factor in (2, 3):
        (tmp_path / "mine.py").write_text(
            f"def stretched(a, b, c, i, j, k):\n    return {factor} * max(a, b)\n"
        )
        script = (
            "import sys, mixreg, mine\n"
            "mixreg_linkages = mixreg.hookimpl(lambda: [mixreg.Linkage('mine', mine.stretched)])\n"
            "mixreg.registry.register(sys.modules[__name__])\n"
            "print(mixreg.HClust(linkage='mine').fit([[0], [1], [5]]).height_[-1])\n"
        )
        command = [sys.executable, "-B", "-c", script]
        assert float(subprocess.check_output(command, cwd=tmp_path)) == 5 * factor


def test_a_function_that_cannot_be_imported_is_not_cached(tmp_path):
    (tmp_path / "loose.py").write_text("def distance(x, y):\n    return abs(x[0] - y[0])\n")
    assert not compiling._can_be_cached(runpy.run_path(str(tmp_path / "loose.py"))["distance"])


def test_a_second_process_compiles_nothing_and_sees_a_linkages_new_setting(tmp_path):
    script = tmp_path / "shifted.py"
    script.write_text(
        "import sys, numpy, mixreg\n"
        "SHIFT = float(sys.argv[1])\n"
        "def shifted(a, b, c, i, j, k):\n"
        "    return max(a, b) + SHIFT\n"
        "@mixreg.hookimpl\n"
        "def mixreg_linkages():\n"
        "    return [mixreg.Linkage('shifted', shifted)]\n"
        "mixreg.registry.register(sys.modules[__name__])\n"
        "table = numpy.random.default_rng(0).normal(size=(1100, 2))\n"
        "for name in ('single', 'ward', 'average', 'centroid'):\n"
        "    mixreg.HClust(linkage=name).fit(table).summary()\n"
        "mixreg.Diana().fit(table[:20])\n"
        "print(mixreg.HClust(linkage='shifted').fit([[0], [1], [5]]).height_[-1])\n"
    )
    first, second = (
        subprocess.run([sys.executable, script, shift], capture_output=True, text=True, check=True)
        for shift in "12"
    )
    assert (first.stdout, second.stdout, second.stderr) == ("6.0\n", "7.0\n", "")


@pytest.mark.parametrize("metric", list(registry.metrics), ids=lambda metric: metric.name)
def test_built_in_metrics_are_cached(metric):
    functions = [resolve(each) for each in (metric.distance, metric.sweep) if each]
    assert all(map(compiling._can_be_cached, functions))
