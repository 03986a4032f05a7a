"""What `Mclust` has in common with every mixture: errors, weights and columns by name."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from mixreg import InputError, Mclust, Mixture
from mixreg.cli.fit import parse
from mixreg.mixture.product import Product, Table
from mixreg_families.blocks import Normal
from mixreg_gmm.covariance.models import R_MODELS
from mixreg_gmm.em import Control, mixture_of
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.model import Gaussians


def errors_of(fit, parameter):
    table = fit.estimates_
    return table.loc[table["parameter"] == parameter, "se"].to_numpy()


def two_groups(n, d=2, apart=3.0):
    rng, groups = np.random.default_rng(0), np.arange(n) % 3 == 0
    spreads = np.where(groups[:, None], np.linspace(1.5, 0.6, d), np.linspace(0.7, 1.2, d))
    turn = np.linalg.qr(rng.normal(size=(d, d)))[0]
    return (rng.normal(size=(n, d)) * spreads) @ turn + apart * groups[:, None]


@given(seed=st.integers(0, 10**6), n=st.integers(40, 300), g=st.integers(1, 4), gaps=st.booleans())
def test_the_fused_pass_takes_the_steps_of_the_general_model(seed, n, g, gaps):
    rng = np.random.default_rng(seed)
    X, w = rng.normal(size=(n, 3)), rng.uniform(0.5, 2, n)
    X[rng.random(X.shape) < 0.1 * gaps] = np.nan
    shares, means = rng.dirichlet(np.full(g, 9)), rng.normal(0, 0.5, (g, 3))
    variances, block = rng.uniform(0.5, 2, (g, 3)), Normal({j: [0.0, 1.0] for j in range(3)})
    rows = Table(w, np.empty((n, 0)), (block.prepare(pd.DataFrame(X), True),), ~np.isnan(X))
    general, point = Product(rows, g, [block]), np.append(np.hstack([means, variances]), shares)
    fused = Gaussians(Strips(X, w), R_MODELS["VVI"], g, Control())

    loglik, stats = general.e_step(point)
    found, moments = fused.e_step(mixture_of(shares, means, variances))
    assert found == pytest.approx(loglik, rel=1e-12)
    expected, step = general.m_step(stats, point), fused.m_step(moments)
    assert_allclose(step.proportions[:g], expected[-g:], rtol=1e-10)
    if not gaps:  # The one fills gaps in, and the other skips them; only their maxima agree.
        both = np.hstack([step.means, step.covariances[:, :, 0]])
        assert_allclose(both.ravel(), expected[:-g], atol=1e-10)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_diagonal_fit_has_the_general_models_estimates_and_errors(weighted):
    X, start = pd.DataFrame(two_groups(400), columns=["a", "b"]), np.arange(400) % 3 == 0
    X.loc[::9, "a"] = np.nan
    w = np.random.default_rng(0).uniform(0.5, 2, 400) if weighted else None
    fits = Mclust(2, "VVI", init=start, tol=1e-14), Mixture(2, families="normal", init=start)
    ours, general = (
        fit.fit(X, sample_weight=w).estimates_.set_index(["class", "variable", "parameter"])
        for fit in fits
    )
    assert_allclose(ours, general.loc[ours.index], rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("standardize", [False, True])
def test_one_normal_has_the_textbook_errors(iris, standardize):
    fit, s = Mclust(1, "VVV", standardize=standardize).fit(iris), np.cov(iris.T, ddof=0)
    first, second = np.triu_indices(4, 1)
    products = s[first, second] ** 2 + s[first, first] * s[second, second]
    assert_allclose(errors_of(fit, "mean"), np.sqrt(s.diagonal() / 150), rtol=1e-4)
    assert_allclose(errors_of(fit, "variance"), s.diagonal() * np.sqrt(2 / 150), rtol=1e-4)
    assert_allclose(errors_of(fit, "covariance"), np.sqrt(products / 150), rtol=1e-4)
    assert list(fit.estimates_) == [
        "class",
        "variable",
        "parameter",
        "estimate",
        "se",
        "lower",
        "upper",
    ]


@pytest.mark.parametrize("noise", [False, True])
def test_errors_invert_the_likelihoods_curvature_with_gaps(noise):
    X = two_groups(500)
    X[::5, 0] = X[1::7, 1] = np.nan
    X[2:40:5] = np.random.default_rng(1).uniform(-12, 12, (8, 2))
    fit = Mclust(2, "VVI", tol=1e-13, noise=noise).fit(X)

    def loglik(p):
        outliers = p[9] if noise else 0
        logs = norm.logpdf(X[:, None], p[1:5].reshape(2, 2), np.sqrt(p[5:9]).reshape(2, 2))
        density = np.exp(np.nansum(logs, axis=2)) @ [p[0], 1 - p[0] - outliers]
        return np.log(density + outliers / (fit.noise_volume_ or 1))[some].sum()

    some = ~np.isnan(X).all(axis=1)
    at = np.r_[fit.weights_[0], fit.means_.ravel(), fit.variances_.ravel()]
    at = np.append(at, fit.noise_weight_) if noise else at
    steps = 1e-4 * np.eye(len(at))
    hessian = [
        [sum(i * j * loglik(at + i * a + j * b) for i in (1, -1) for j in (1, -1)) for a in steps]
        for b in steps
    ]
    expected = np.sqrt(np.linalg.inv(-np.array(hessian) / 4e-8).diagonal())
    assert_allclose(fit.estimates_["se"].drop(1), expected[:9], rtol=2e-3)
    assert fit.weight_errors_[0] == pytest.approx(expected[0], rel=2e-3)


@pytest.mark.parametrize("model", ["EII", "VEI", "EVI", "EEE", "VEE", "EVE", "VVE", "VEV", "EVV"])
def test_errors_under_constraints_match_the_parametric_bootstrap(model):
    rows = Mclust(2, model).fit(two_groups(3000, 3, 2.2)).sample(3000)[0]
    fit = Mclust(2, model, tol=1e-9).fit(rows)
    # 400 replicates give an error to 3.5%, and one sample's information varies about as much.
    assert_allclose(fit.estimates_["se"], fit.resample("parametric", 400).table()["se"], rtol=0.2)


def test_a_saddle_has_no_errors():
    """Two components that start alike stay alike, astride two groups."""
    X = np.repeat(two_groups(100, apart=6), 2, axis=0)
    fit = Mclust(2, "VVV", init=np.arange(200) % 2).fit(X)
    assert fit.estimates_["se"].isna().all()


def test_sampling_weights_give_the_sandwich_whatever_their_scale(iris):
    w = np.random.default_rng(0).uniform(0.2, 3, 150)
    fit = Mclust(1, "VVV").fit(iris, sample_weight=1000 * w)
    residuals = iris - np.average(iris, axis=0, weights=w)
    assert_allclose(errors_of(fit, "mean"), np.sqrt(w**2 @ residuals**2) / w.sum(), rtol=1e-4)
    assert fit.bic_ == pytest.approx(Mclust(1, "VVV").fit(iris, sample_weight=w / 7).bic_)
    with pytest.raises(InputError, match="sampling_weights=False"):
        fit.bootstrap_test(5)


def test_whole_survey_weights_do_not_split_one_cloud():
    rng = np.random.default_rng(0)
    X, w = rng.normal(size=(300, 2)), rng.integers(500, 1500, 300)
    with pytest.raises(InputError, match="sampling_weights=True"):
        Mclust().fit(X, sample_weight=w)
    assert Mclust(sampling_weights=True).fit(X, sample_weight=w).n_components_ == 1


def test_columns_can_be_named():
    table = pd.DataFrame(two_groups(200), columns=["a", "b"])
    extras = pd.DataFrame({"w": 1 + np.arange(200) % 2, "age": np.arange(200.0)})
    by_value = Mclust(2).fit(table, sample_weight=extras["w"], covariates=extras[["age"]])
    by_name = Mclust(2).fit(table.join(extras), sample_weight="w", covariates=["age"])
    assert str(by_name.summary()) == str(by_value.summary())
    assert_array_equal(by_name.predict(table.join(extras)), by_value.labels_)


def test_a_code_for_gaps_in_an_outcome_is_refused():
    score = np.where(np.arange(200) % 20, np.random.default_rng(0).normal(size=200), -999)
    with pytest.raises(InputError, match="-999"):
        Mclust(2).fit(two_groups(200), outcomes=score)


def test_posteriors_and_entropy():
    fit = Mclust(2, "VVV").fit(X := two_groups(200, apart=2))
    assert_allclose(fit.posteriors_, z := fit.predict_proba(X))
    assert fit.entropy_ == pytest.approx(1 + (z * np.log(z)).sum() / (200 * np.log(2)))


@pytest.mark.parametrize("method", ["mclust", "latentclass"])
def test_sampling_weights_are_a_flag_on_the_command_line(method):
    flags = {"--sampling-weights": True, "--no-sampling-weights": False}
    for flag, expected in flags.items():
        assert parse([method, "iris", flag])[1].sampling_weights is expected
