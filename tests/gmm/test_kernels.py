"""The shortcuts inside EM, against the plain formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, ortho_group

from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import padded
from mixreg.mixture.em import NoFit
from mixreg_gmm.covariance.models import R_MODELS
from mixreg_gmm.covariance.polar import IDENTITY, SPARE, polar
from mixreg_gmm.em import Control, e_step, mixture_of, run_each
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.r.cases import simulated

seeds = st.integers(1, 10**6)


@pytest.mark.parametrize("d", [3, 8])
@given(seed=seeds, n=st.integers(40, 2500), apart=st.sampled_from([1, 8, 30]), weigh=st.booleans())
def test_a_pass_that_skips_far_components_gives_the_full_sums(d, seed, n, apart, weigh):
    rng = np.random.default_rng(seed)
    means, weights = apart * rng.normal(size=(4, d)), rng.uniform(0.5, 2, n) if weigh else None
    table = means[rng.integers(4, size=n)] + rng.normal(size=(n, d))
    covariances = np.array([np.cov(rng.normal(size=(d, 4 * d))) for _ in means])
    rows, mixture = Strips(table, weights), mixture_of(np.full(4, 0.25), means, covariances)
    rows.gather_around(means)
    moments = e_step(rows, mixture)

    normals = map(multivariate_normal, means, covariances)
    terms = np.log(0.25) + np.array([normal.logpdf(table) for normal in normals])
    densities, weights = logsumexp(terms, axis=0), np.ones(n) if weights is None else weights
    z, centred = np.exp(terms - densities), table - means[:, None]
    scores = [weights @ densities, weights @ np.log(z.max(axis=0))]
    assert_allclose(moments.scores, scores, rtol=1e-12, atol=1e-10)
    assert_allclose(moments.sizes[:4], z @ weights, rtol=1e-12, atol=1e-13)
    products = np.einsum("ki,kia,kib->kab", z * weights, centred, centred)
    assert_allclose(moments.products, np.tril(products), rtol=1e-11, atol=1e-10)
    assert_allclose(rows.evaluate(mixture).posteriors[:, :4], z.T, rtol=1e-9, atol=1e-290)


@kernel()
def polar_from_python(matrix, rows, columns, factor, work):
    polar(matrix, rows, columns, factor, work)


@given(seed=seeds, d=st.integers(2, 18), spread=st.sampled_from([1, 1e3]), null=st.booleans())
def test_polar_factors_of_a_drifting_matrix(seed, d, spread, null):
    rng, room = np.random.default_rng(seed), padded(d)
    rows, columns, factor, matrix = (np.eye(d, room) for _ in range(4))
    work = np.zeros((SPARE, d, room))
    work[IDENTITY] = np.eye(d, room)
    scales = np.geomspace(1, 2 * spread, d) * (np.arange(d) >= null)
    turn = ortho_group.rvs(d, random_state=rng)
    for size in (0, 1e-2, 1e-3, 1e-4, 1e-6, 1e-3, 0.1):
        turn = turn + size * rng.normal(size=(d, d)) / d
        matrix[:, :d] = turn * scales
        polar_from_python(matrix, rows, columns, factor, work)
        left, _, right = np.linalg.svd(matrix[:, :d])
        # A null column's sign is free.
        assert_allclose(factor[:, null:d], (left @ right)[:, null:], atol=1e-10)
        assert_allclose(factor[:, :d].T @ factor[:, :d], np.eye(d), atol=1e-10)


@pytest.mark.parametrize("structure", ["diagonal", "full"])
@given(seed=seeds, g=st.integers(2, 9))
def test_a_batch_gives_each_model_its_own_fit(structure, seed, g):
    models = [model for model in R_MODELS.values() if model.structure == structure]
    rows = Strips(simulated(60, 3, 3, seed))
    start = rows.partition_moments(np.arange(60) % g, np.zeros(g + 1), 3)
    for model, fit in zip(models, run_each(models, rows, start, Control()), strict=True):
        [alone] = run_each([model], rows, start, Control())
        assert type(fit) is type(alone)
        if not isinstance(fit, NoFit):
            assert (fit.loglik, fit.n_iter) == (alone.loglik, alone.n_iter)
            assert_array_equal(fit.mixture.covariances, alone.mixture.covariances)
