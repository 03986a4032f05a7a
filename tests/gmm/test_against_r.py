"""``r_compat=True`` against the numbers that R wrote."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mixreg import Mclust
from mixreg_gmm.r.cases import decided_by_rounding, measurements, simulated

BUNDLED = ["iris", "faithful", "diabetes", "banknote", "thyroid", "acidity", "crabs", "wine"]
SIMULATED = {"wide": (12, 15, 3, 1), "long": (2300, 3, 3, 2), "line": (2500, 1, 3, 3)}


def assert_same_search(fit, r):
    table, compared = np.array(r["bic_table"], float), ~decided_by_rounding(fit)
    assert list(fit.bic_table_.columns) == list(np.atleast_1d(r["models"]))
    assert_allclose(fit.bic_table_.to_numpy()[compared], table[compared], rtol=1e-8)
    assert (fit.model_name_, fit.n_components_) == (r["model_name"], r["n_components"])
    assert "".join(map(str, fit.clusters_)) == r["clusters"]
    assert fit.n_parameters_ == r["n_parameters"]
    assert_allclose([fit.loglik_, fit.icl_], [r["loglik"], r["icl"]], rtol=1e-8)
    assert_allclose(fit.means_, r["means"], rtol=1e-8)
    # A covariance near 0 has no relative accuracy: its scale is that of the two variances.
    theirs = np.reshape(r["covariances"], fit.covariances_.shape)
    spreads = np.sqrt(np.diagonal(theirs, axis1=1, axis2=2))
    assert (abs(fit.covariances_ - theirs) <= 1e-8 * spreads[:, None] * spreads[:, :, None]).all()
    if not fit.equal_proportions:
        weights = np.atleast_1d(r["weights"])[: fit.n_components_]
        assert_allclose(fit.weights_, weights, rtol=1e-8)
    assert set(fit.failures_) == {key for key, gap in fit.bic_table_.isna().stack().items() if gap}


@pytest.mark.parametrize("name", BUNDLED)
def test_the_whole_search(name, from_mclust):
    assert_same_search(Mclust(r_compat=True).fit(measurements(name)), from_mclust[name])


@pytest.mark.parametrize("name", SIMULATED)
def test_more_columns_than_rows_and_the_random_subset(name, from_mclust):
    assert_same_search(Mclust(r_compat=True).fit(simulated(*SIMULATED[name])), from_mclust[name])


@pytest.mark.parametrize("name", ["diabetes", "faithful", "wine"])
def test_the_start_from_raw_variables(name, from_mclust):
    fit = Mclust(init="VARS", r_compat=True).fit(measurements(name))
    assert_same_search(fit, from_mclust[f"{name} VARS"])


@pytest.mark.parametrize("r_compat", [True, False])
def test_a_float32_embedding_gets_the_labels_of_a_seeded_r(r_compat, from_mclust):
    embedding = simulated(3500, 20, 7, 4).astype(np.float32)
    fit = Mclust(7, "EEE", random_state=2020, r_compat=r_compat).fit(embedding)
    assert "".join(map(str, fit.clusters_)) == from_mclust["embedding"]["clusters"]


@pytest.mark.parametrize("name", ["iris", "diabetes", "acidity"])
def test_the_prior_and_the_noise_component(name, from_mclust):
    table = measurements(name)
    assert_same_search(Mclust(prior=True, r_compat=True).fit(table), from_mclust[f"{name} prior"])
    fit = Mclust(noise=range(0, len(table), 10), r_compat=True).fit(table)
    assert_same_search(fit, from_mclust[f"{name} noise"])


def test_equal_proportions_where_r_is_sound(iris, from_mclust):
    r = from_mclust["iris equal"]
    assert_same_search(
        Mclust(None, r["models"], equal_proportions=True, r_compat=True).fit(iris), r
    )


def test_few_cells_are_exempt():
    counts = [decided_by_rounding(Mclust().fit(measurements(name))).sum() for name in BUNDLED[:7]]
    assert counts == [0, 0, 0, 3, 1, 0, 0]  # Group sizes in R's trees: banknote 9, thyroid 9.


@pytest.mark.parametrize(
    ("name", "g", "model", "count"), [("iris", 2, "VEV", 3), ("faithful", 3, "EEE", 18)]
)
def test_iteration_counts(name, g, model, count):
    assert Mclust(g, model, r_compat=True).fit(measurements(name)).n_iter_ == count


def assert_same_table(fit, from_r):
    assert_allclose(fit.bic_table_.to_numpy().ravel(), from_r, rtol=1e-8)


def test_one_normal_beside_noise_cannot_collapse():
    table = simulated(60, 3, 1, 2)
    table[20:, 0] = 2.5
    fit = Mclust(1, ["EII", "VEV"], noise=range(12), r_compat=True).fit(table)
    assert_same_table(fit, [-417.3953704274348, np.nan])


def test_repeated_rows_in_large_units_start_as_in_r():
    table = simulated(40, 6, 2, 7) * 1000
    table[30:] = table[:10]
    fit = Mclust([2, 3], "EII", init="VARS", r_compat=True).fit(table)
    assert_same_table(fit, [-4058.607604412536, -4084.429949819212])


@pytest.mark.parametrize("r_compat", [True, False])
def test_large_units_do_not_hide_a_singular_group_from_eve(r_compat):
    table = simulated(30, 6, 2, 8) * 1e6
    table[:4] += 2e7
    fit = Mclust(2, ["EII", "EVE"], r_compat=r_compat).fit(table)
    assert_same_table(fit, [-5892.673241750333, np.nan])


def test_a_long_table_in_small_units_has_no_eve_in_r():
    fit = Mclust(3, ["EEE", "EVE"], r_compat=True).fit(simulated(2300, 3, 3, 2) * 5e-5)
    assert_same_table(fit, [115696.67092750159, np.nan])
