"""Gaps, weights, noise, equal proportions and other starts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.metrics import adjusted_rand_score

from mixreg import Mclust
from mixreg.mixture.em import NoFit
from mixreg_gmm.covariance.models import R_MODELS
from mixreg_gmm.em import Control, continue_em, run_each, width_of
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.r.cases import measurements, simulated

MODELS = [name for name in R_MODELS if len(name) == 3]


def with_gaps(table, share, seed=0):
    return np.where(np.random.default_rng(seed).random(np.shape(table)) < share, np.nan, table)


def test_gaps_by_hand():
    table = pd.DataFrame({"x": [0, 2, 4], "y": [0, 2, None]})
    fit = Mclust(1, "VVI", tol=1e-14).fit(table)
    assert_allclose(fit.means_, [[2, 1]])
    assert_allclose(fit.covariances_[0], [[8 / 3, 0], [0, 1]], atol=1e-6)
    assert fit.impute(table).to_dict("list") == {"x": [0, 2, 4], "y": [0, 2, pytest.approx(1)]}
    assert table["y"].isna().iloc[2]


@pytest.mark.parametrize("model", ["VVI", "VVV"])
def test_gaps_use_the_marginal_density_and_the_conditional_mean(model, iris):
    table = with_gaps(iris, 0.25)
    table[7] = np.nan
    fit = Mclust(2, model).fit(table)
    logs, filled = np.zeros(150), table.copy()
    for i, row in enumerate(table):
        seen, terms, guesses = ~np.isnan(row), np.log(fit.weights_), fit.means_.copy()
        for k, (mean, covariance) in enumerate(zip(fit.means_, fit.covariances_, strict=True)):
            if seen.any():
                known = covariance[np.ix_(seen, seen)]
                terms[k] += multivariate_normal(mean[seen], known).logpdf(row[seen])
                guesses[k] += covariance[:, seen] @ np.linalg.solve(known, (row - mean)[seen])
        logs[i] = logsumexp(terms)
        filled[i] = np.exp(terms - logs[i]) @ guesses
    assert_allclose(fit.score_samples(table), logs, atol=1e-10)
    assert fit.loglik_ == pytest.approx(logs.sum())
    assert_allclose(fit.impute(table), filled, rtol=1e-10)
    assert_array_equal(fit.predict(table), fit.labels_)


def test_gaps_give_the_closed_form_maximum_for_one_normal():
    """Anderson (1957): with x complete, regress y on x in the complete rows."""
    x, y = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 200).T
    seen = x < 0.5
    slope, intercept = np.polyfit(x[seen], y[seen], 1)
    residual = np.var(y[seen] - slope * x[seen])
    fit = Mclust(1, "VVV", tol=1e-15).fit(np.column_stack([x, np.where(seen, y, np.nan)]))
    assert fit.means_[0, 1] == pytest.approx(intercept + slope * x.mean(), abs=1e-6)
    assert_allclose(fit.covariances_[0, 1], [slope * x.var(), residual + slope**2 * x.var()], 1e-5)


def test_gaps_at_random_bias_the_means_less_than_dropping_rows():
    errors = []
    for seed in range(10):
        rng, centres = np.random.default_rng(seed), np.array([[0, 0], [8, 8]])
        noise = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 400)
        table = noise + centres[np.arange(400) % 2]
        table[(noise[:, 0] > 0) & (rng.random(400) < 0.7), 1] = np.nan
        fits = (Mclust(2, "EEE", r_compat=drops).fit(table) for drops in (False, True))
        errors.append([(np.sort(fit.means_, axis=0) - centres).mean() for fit in fits])
    using, dropping = np.abs(np.mean(errors, axis=0))
    assert using < 0.05 < 0.3 < dropping


def test_r_compat_leaves_incomplete_rows_out_and_says_so(iris):
    iris.iloc[3, 1] = np.nan
    fit = Mclust(r_compat=True).fit(iris)
    assert fit.bic_table_.equals(Mclust(r_compat=True).fit(iris.dropna()).bic_table_)
    assert len(fit.clusters_) == 150
    assert "leaves them out" in str(fit.summary())


@pytest.mark.parametrize("name", MODELS)
@given(seed=st.integers(1, 10**6), share=st.sampled_from([0, 0.15]), equal=st.booleans())
def test_the_likelihood_never_falls(name, seed, share, equal):
    model, table = R_MODELS[name].exact or R_MODELS[name], simulated(90, 3, 3, seed)
    start = Strips(table).partition_moments(np.arange(90) % 3, np.zeros(4), width_of(model, 3))
    rows = Strips(with_gaps(table, share, seed), np.random.default_rng(seed).uniform(0.5, 2, 90))
    fit = run_each([model], rows, start, Control(max_iter=1, equal_proportions=equal))[0]
    for step in range(2, 12):
        try:
            after = continue_em(model, rows, fit, Control(max_iter=step, equal_proportions=equal))
        except NoFit:
            break
        assert after.loglik > fit.loglik - 1e-5
        fit = after


@pytest.mark.parametrize("most", [4, 40], ids=["all rows start", "a subset starts"])
@pytest.mark.parametrize("options", [{}, {"standardize": True}, {"prior": True}], ids=str)
def test_whole_weights_equal_repeated_rows(most, options):
    table = simulated(150, 3, 3, 1)
    weights = np.random.default_rng(0).integers(most, size=150)
    weighted = Mclust(range(1, 5), **options).fit(table, sample_weight=weights)
    repeated = Mclust(range(1, 5), **options).fit(table.repeat(weights, axis=0))
    assert_allclose(weighted.bic_table_, repeated.bic_table_, rtol=1e-8)
    assert weighted.loglik_ == pytest.approx(repeated.loglik_, rel=1e-9)
    assert_array_equal(weighted.labels_.repeat(weights), repeated.labels_)


def test_fractional_weights_give_the_weighted_mean(iris):
    weights = np.linspace(0.1, 2.3, 150)
    fit = Mclust(1).fit(iris, sample_weight=weights)
    assert_allclose(fit.means_[0], np.average(iris, axis=0, weights=weights))
    assert_allclose(fit.covariances_[0], np.cov(iris.T, aweights=weights, ddof=0))


def test_noise_starts_unaided(three_groups):
    table, groups = three_groups
    outliers = np.random.default_rng(1).uniform(-20, 30, (60, 2))
    fit = Mclust(noise=True).fit(np.vstack([table, outliers]))
    assert fit.n_components_ == 3
    assert adjusted_rand_score(groups, fit.labels_[:300]) > 0.95
    assert (fit.clusters_[300:] == 0).mean() > 0.85
    assert_allclose(fit.predict_proba(outliers).sum(axis=1), 1)


def test_uniform_data_are_all_noise():
    table = np.random.default_rng(0).random((200, 2))
    fit = Mclust(noise=True).fit(table)
    assert (fit.n_components_, set(fit.predict(table))) == (0, {-1})
    assert fit.bic_ == pytest.approx(-400 * np.log(np.ptp(table, axis=0).prod()) - np.log(200))
    assert "0 clusters and noise" in str(fit.summary())


@pytest.mark.parametrize("model", MODELS)
def test_equal_proportions_are_a_restriction_of_every_model(model, three_groups):
    table, groups = (each[np.arange(300) % 9 > 0] for each in three_groups)
    free, equal = (Mclust(3, model, equal_proportions=e).fit(table) for e in (False, True))
    assert_allclose(equal.weights_, 1 / 3)
    assert equal.n_parameters_ == free.n_parameters_ - 2
    sizes = np.bincount(groups)
    assert free.loglik_ - equal.loglik_ == pytest.approx(
        sizes @ np.log(3 * sizes / len(table)), abs=0.01
    )


@pytest.mark.parametrize("init", ["kmeans", "random", np.array(list("abc") * 100)])
def test_other_starts_find_clear_groups(init, three_groups):
    table, groups = three_groups
    fit = Mclust(models="EII", init=init, n_init=5).fit(table)
    assert adjusted_rand_score(groups, fit.labels_) == 1
    assert fit.maxima_["starts"].sum() == 5


def test_more_starts_are_never_worse():
    crabs = measurements("crabs")
    one, many = (Mclust(range(1, 6), n_init=n).fit(crabs).bic_table_ for n in (1, 6))
    assert (many >= one).all(axis=None)
    assert (many > one + 10).any(axis=None)
