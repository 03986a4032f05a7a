"""The default search against a simulation's truth, on tables where R's one start misses it."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

from mixreg import DensityMclust, Mclust, ModalClust, datasets
from mixreg.data.determined import determined_columns
from mixreg_gmm.r.cases import measurements
from mixreg_gmm.search import FAR_BEHIND


def shifted(seed):
    table = np.random.default_rng(seed).multivariate_normal(np.zeros(5), 0.6 * np.eye(5) + 0.4, 500)
    table[:75, 0] += 3
    return table


def wide(seed):
    r = np.random.default_rng(seed)
    return r.normal(size=(200, 40)) + r.normal(size=(3, 40))[np.arange(200) % 3]


def with_far_few(seed, n=20_000):
    table = np.random.default_rng(seed).normal(size=(n, 2))
    table[n // 2 :, 0] += 6
    table[:15, 1] += 25
    return table


def lattice(count, seed=0):
    groups = np.arange(40 * count) % count
    noise = np.random.default_rng(seed).normal(size=(len(groups), 2))
    return 10 * np.column_stack(np.divmod(groups, 5)) + noise, groups


@pytest.mark.parametrize(
    ("table", "models", "truth", "seeds", "least"),
    [
        (shifted, "EEE", 2, 20, 18),
        (wide, ["EII", "VII", "EEI", "VVI", "EEE"], 3, 10, 9),
        (with_far_few, ["EII", "VII", "EEE", "VVV"], 3, 8, 7),
    ],
)
def test_further_starts_find_what_one_start_misses(table, models, truth, seeds, least):
    def n_right(**options):
        fits = [Mclust(models=models, **options).fit(table(seed)) for seed in range(seeds)]
        return sum(fit.n_components_ == len(set(fit.labels_)) == truth for fit in fits)

    assert n_right() >= least > n_right(n_init=1)


def test_a_single_cell_gets_further_starts_too():
    for seed in range(4):
        fit = Mclust(3, "EII").fit(with_far_few(seed))
        assert np.flatnonzero(fit.labels_ == fit.labels_[0]).tolist() == list(range(15))


@pytest.mark.parametrize("estimator", [Mclust, ModalClust, DensityMclust])
@pytest.mark.parametrize("count", [15, 20])
def test_the_search_rises_until_bic_has_peaked(estimator, count):
    table, groups = lattice(count)
    assert adjusted_rand_score(groups, estimator().fit(table).labels_) == 1


@pytest.mark.parametrize("options", [{"n_init": 1}, {"r_compat": True}])
def test_the_search_of_r_ends_at_nine(options):
    assert list(Mclust(**options).fit(lattice(15)[0]).bic_table_.index) == list(range(1, 10))


def test_a_departure_from_r_is_told():
    assert "Unlike in R, more than nine" in str(Mclust().fit(lattice(15)[0]).summary())
    fit, one = (Mclust(2, "EEE", n_init=n).fit(shifted(0)) for n in (None, 1))
    assert fit.bic_ > one.bic_ + 10
    assert "further starts found a clearly better fit" in str(fit.summary())
    assert fit.maxima_["loglik"].iloc[0] == fit.loglik_
    assert fit.maxima_["starts"].sum() > 1
    assert fit.loglik_ == pytest.approx(
        Mclust(init=fit.labels_, models="EEE", tol=1e-12).fit(shifted(0)).loglik_, abs=0.01
    )


def test_the_maxima_count_the_starts_that_failed():
    maxima = Mclust(6, "VVV", n_init=20).fit(measurements("iris")).maxima_
    assert maxima["starts"].sum() == 20
    assert np.isnan(maxima["loglik"].iloc[-1])


@pytest.mark.parametrize("name", ["crabs", "thyroid", "wine", "banknote"])
def test_the_answer_of_r_stands_against_a_spurious_maximum(name):
    fit, one = (Mclust(n_init=n).fit(measurements(name)) for n in (None, 1))
    assert (fit.bic_, fit.differences_) == (one.bic_, one.differences_)


def test_a_component_that_owns_no_row_is_refused():
    # A fifth of the rows have half the spread, which is too few to outweigh the rest anywhere.
    column = np.random.default_rng(0).normal(size=(20_000, 1))
    column[:4000] /= 2
    options = {"n_components": [1, 2], "models": "V", "tol": 1e-8}
    one = Mclust(n_init=1, **options).fit(column)
    assert (one.n_components_, len(set(one.labels_))) == (2, 1)
    fit = Mclust(**options).fit(column)
    assert fit.n_components_ == 1
    assert "no row" in fit.failures_[2, "V"]


def two_groups(seed):
    values = np.random.default_rng(seed).normal(20, 1, (300, 3))
    values[:150, :2] += 7
    return pd.DataFrame(values, columns=["a", "b", "c"])


@pytest.mark.parametrize("estimator", [Mclust, ModalClust, DensityMclust])
@pytest.mark.parametrize("kind", ["total", "rounded", "first", "shares", "rounded shares"])
def test_a_column_that_the_others_determine_changes_nothing(estimator, kind):
    parts = two_groups(0)
    total = parts.sum(axis=1)
    shares = 100 * parts.div(total, axis=0)
    table, extra = {
        "total": (parts.assign(total=total), "total"),
        "rounded": (parts.assign(total=total.round()), "total"),
        "first": (pd.concat([total.rename("total"), parts], axis=1).round(1), "total"),
        "shares": (shares, "c"),
        "rounded shares": (shares.round(1), "c"),
    }[kind]
    fit, without = estimator().fit(table), estimator().fit(table.drop(columns=extra))
    assert len(set(fit.labels_)) == 2
    assert (fit.labels_ == without.labels_).all()
    assert (fit.predict(table) == fit.labels_).all()
    assert any(extra in note and "determine" in note for note in fit.summary().notes)


def test_an_array_with_a_total_is_predicted_by_position():
    table = two_groups(1).assign(total=lambda t: t.sum(axis=1)).to_numpy()[:, ::-1]
    fit = Mclust(standardize=True).fit(table)
    assert fit.used_columns_.tolist() == [1, 2, 3]
    assert (fit.predict(table) == fit.labels_).all()


def test_columns_that_are_only_correlated_stay():
    for name in ("crabs", "wdbc", "iris", "banknote", "election"):
        assert determined_columns(measurements(name).to_numpy(float)) == []
    assert determined_columns(np.vstack([two_groups(0), [1e9] * 3])) == []


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.sampled_from(["EII", "EEE", "VEI", "VVV", "EEV"]))
def test_the_likelihood_never_falls_as_components_are_added(seed, model):
    criteria = Mclust(models=model).fit(shifted(seed)[:200]).criteria_
    assert criteria["loglik"].diff().min() > -1e-6


def test_a_likelihood_that_falls_from_one_start_is_mended():
    fits = (Mclust(models="EEE", n_init=n).fit(measurements("faithful")) for n in (None, 1))
    mended, plain = (fit.criteria_["loglik"].diff().min() for fit in fits)
    assert plain < 0 <= mended


def test_no_replicate_of_the_bootstrap_test_has_a_negative_ratio():
    def ratios(**options):
        fit = Mclust([1, 2, 3], "EEE", **options).fit(shifted(0)[75:])
        return np.concatenate(fit.bootstrap_test(99, level=1)["replicates"].tolist())

    assert (ratios(r_compat=True) < 0).any()
    assert ratios().min() >= 0
    assert (ratios() > 0).mean() > 0.8


def test_cells_that_are_far_behind_on_a_sample_are_not_finished():
    table, options = with_far_few(0, 100_000)[15:] * [1, 3], {"models": ["EII", "EEI", "VII"]}
    table = np.vstack([table, table[-15:]])
    fit, whole = (Mclust([1, 2, 3], n_init=n, **options).fit(table) for n in (None, 1))
    assert (fit.model_name_, fit.n_components_) == (whole.model_name_, 2) == ("EEI", 2)
    assert fit.failures_[2, "EII"] == FAR_BEHIND
    assert_allclose(fit.bic_, whole.bic_)
    assert list(fit.criteria_.index) == [1, 2, 3]


def test_a_few_far_rows_are_found_although_no_sample_holds_them():
    fit = Mclust([1, 2, 3, 4], ["EII", "VII"]).fit(with_far_few(1, 300_000))
    assert np.bincount(fit.labels_).min() == 15


@pytest.mark.parametrize("seed", range(3))
def test_the_components_of_a_skewed_cloud_are_not_announced_as_clusters(seed):
    fit = Mclust().fit(np.random.default_rng(seed).lognormal(0, 0.6, (1000, 2)))
    assert fit.n_components_ > 2
    assert f"prefers {fit.n_components_} components" in fit.summary().headline
    assert "form 1 mode, so there are no separate clusters" in fit.summary().headline


def test_components_with_modes_of_their_own_are_clusters():
    assert "prefers 2 clusters" in Mclust().fit(two_groups(0)).summary().headline
    geyser = Mclust().fit(datasets.load("faithful")).summary()
    assert (geyser.facts["Components"], geyser.facts["Modes"]) == (3, 2)


@pytest.mark.parametrize("method", ["mclust", "modalclust"])
def test_a_record_from_before_the_open_search_replays_with_nine_components(method, tmp_path, cli):
    pd.DataFrame(lattice(15)[0], columns=["x", "y"]).to_csv(data := tmp_path / "t.csv", index=False)
    assert cli("fit", method, data, "--n-init", 1, "--out", tmp_path / "old")[0] == 0
    record = json.loads((path := tmp_path / "old" / "run.json").read_text())
    place = record["command"].index("--n-init")
    del record["command"][place : place + 2]
    if method == "modalclust":
        del record["settings"]["n_init"]
    path.write_text(json.dumps(record))
    assert cli("replay", path)[0] == 0
