"""Each way in which the default search differs from R's, on an input where R is wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.metrics import adjusted_rand_score

from mixreg import Mclust
from mixreg_gmm.r.cases import decided_by_rounding, measurements, with_outliers

ORDINARY = ["iris", "faithful", "diabetes", "banknote", "thyroid", "crabs"]


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_data_give_the_cells_of_r_and_vve_is_never_lower(name, from_mclust):
    fit = Mclust(n_init=1).fit(measurements(name))
    assert Mclust().fit(measurements(name)).bic_ == fit.bic_
    r = fit.bic_table_ * np.nan
    r[:] = np.array(from_mclust[name]["bic_table"], float)
    ours, r = (table.mask(decided_by_rounding(fit)) for table in (fit.bic_table_, r))
    assert ours.isna().equals(r.isna())
    assert_allclose(ours.drop(columns="VVE"), r.drop(columns="VVE"), rtol=1e-5)
    assert (ours["VVE"] - r["VVE"]).min() > -1e-3


@pytest.mark.parametrize(("name", "gain"), [("thyroid", 660), ("diabetes", 69)])
def test_vve_goes_on_to_a_maximum(name, gain, from_mclust):
    fit = Mclust(3, "VVE").fit(measurements(name))
    assert fit.bic_ > from_mclust[name]["bic_table"][2][9] + gain
    assert "VVE is run on" in str(fit.summary())


def test_small_units_lose_no_cell(iris, from_mclust):
    r = np.isnan(np.array(from_mclust["iris"]["bic_table"], float))
    assert Mclust(r_compat=True).fit(iris * 1e-4).bic_table_.loc[2].isna().any()
    assert not (Mclust().fit(iris * 1e-4).bic_table_.isna() & ~r).any(axis=None)


def test_large_units_do_not_stop_em_early():
    crabs = measurements("crabs")

    def changed(**options):
        small, large = (Mclust(4, "EEV", **options).fit(crabs * unit) for unit in (1, 1e6))
        return (small.labels_ != large.labels_).sum()

    assert changed(r_compat=True) > 50
    assert changed() <= 1


@pytest.mark.parametrize("name", [*ORDINARY, "acidity"])
def test_units_and_origin_do_not_change_the_clusters(name):
    table = measurements(name)
    labels = Mclust().fit(table).labels_
    for moved in (table * 1e-6, table * 1e6, table + 1e9):
        assert adjusted_rand_score(labels, Mclust().fit(moved).labels_) > 0.97


def likert(seed):
    rng, groups = np.random.default_rng(seed), np.arange(300) % 3
    centres = np.array([[1.5, 1.5, 4.5, 3], [4.5, 3, 1.5, 1.5], [3, 4.5, 3, 4.5]])
    return (centres[groups] + 0.7 * rng.normal(size=(300, 4))).round().clip(1, 5), groups


def test_components_do_not_collapse_onto_rounded_values():
    collapsed_in_r = 0
    for seed in range(4):
        table, groups = likert(seed)
        fit = Mclust().fit(table)
        assert np.diagonal(fit.covariances_, axis1=1, axis2=2).min() >= 1 / 12
        assert fit.n_components_ <= 4
        assert adjusted_rand_score(groups, fit.labels_) > 0.8
        r = Mclust(r_compat=True).fit(table)
        collapsed_in_r += np.diagonal(r.covariances_, axis1=1, axis2=2).min() < 1 / 12
    assert collapsed_in_r


@pytest.mark.parametrize("kind", ["balanced", "rare", "follows the groups", "is a group"])
def test_a_column_with_two_values_does_not_cost_the_clusters(kind, three_groups):
    table, groups = three_groups
    chance = {
        "balanced": 0.5,
        "rare": 0.05,
        "follows the groups": np.where(groups == 0, 0.93, 0.07),
        "is a group": groups == 0,
    }[kind]
    flag = np.random.default_rng(1).random(300) < chance
    fit = Mclust().fit(np.column_stack([table, flag]))
    assert adjusted_rand_score(groups, fit.labels_) > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_tight_groups_on_a_rating_scale_are_not_tiled(seed):
    groups = np.arange(300) % 3
    noise = 0.5 * np.random.default_rng(seed).normal(size=(300, 3))
    fit = Mclust().fit((2 + 3 * np.eye(3)[groups] + noise).round().clip(1, 7))
    assert adjusted_rand_score(groups, fit.labels_) > 0.95


def test_a_prior_keeps_no_empty_component_alive(three_groups):
    table = np.vstack([three_groups[0], [1e3, 1e3]])
    assert Mclust(prior=True).fit(table).weights_.min() * len(table) > 0.01


def test_shared_axes_finish_on_ill_scaled_data():
    fit = Mclust(2, ["EEE", "EVE", "VVE"]).fit(measurements("wdbc"))
    assert fit.bic_table_.loc[2].is_monotonic_increasing
    assert "plane rotations" in str(fit.summary())


@pytest.mark.parametrize("name", ["faithful", "thyroid", "crabs"])
def test_labels_and_likelihood_are_those_of_the_parameters(name):
    table = measurements(name)
    fit, r = Mclust().fit(table), Mclust(r_compat=True).fit(table)
    parts = zip(fit.weights_, fit.means_, fit.covariances_, strict=True)
    terms = np.array([np.log(w) + multivariate_normal(m, c).logpdf(table) for w, m, c in parts])
    assert fit.loglik_ == pytest.approx(logsumexp(terms, axis=0).sum(), rel=1e-12)
    assert_allclose(
        fit.predict_proba(table), np.exp(terms - logsumexp(terms, axis=0)).T, atol=1e-11
    )
    assert (fit.predict(table) == fit.labels_).all()
    assert (r.predict(table) != r.labels_).sum() == 1


@pytest.mark.parametrize("r_compat", [True, False])
def test_a_singular_fit_never_wins_by_rounding(r_compat, iris):
    fit = Mclust(n_init=1, r_compat=r_compat).fit(
        iris.assign(total=iris.iloc[:, 0] + iris.iloc[:, 1])
    )
    assert fit.bic_table_.loc[:, "EEE":].isna().all(axis=None)
    assert "singular" in fit.failures_[1, "VVV"]


@pytest.mark.parametrize(("place", "expected"), [("inside", 3), ("apart", 4)])
def test_a_block_of_identical_rows_adds_no_components(place, expected, three_groups):
    table, groups = three_groups
    table = np.vstack([table, np.tile(table[0] if place == "inside" else [-10, -10], (200, 1))])
    fit = Mclust().fit(table)
    assert fit.n_components_ == expected
    assert fit.clusters_.value_counts().min() >= 99
    assert adjusted_rand_score(groups, fit.labels_[:300]) > 0.98
    assert Mclust(r_compat=True).fit(table).n_components_ > 6


def test_an_outlier_in_a_long_table_does_not_cost_eee_its_fit():
    table = with_outliers()
    fit, r = (
        Mclust(4, ["EII", "EEE"], n_init=1, r_compat=mode).fit(table) for mode in (False, True)
    )
    assert (r.model_name_, list(r.failures_)) == ("EII", [(4, "EEE")])  # As in R.
    assert fit.model_name_ == "EEE"
    assert "EEE is fitted although a group has one row" in str(fit.summary())
    assert sorted(fit.clusters_.value_counts())[0] == 1
