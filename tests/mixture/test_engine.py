"""The engine's parts, and the packed categorical pass against `Product`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mixreg import InputError, LatentClass, Mixture, datasets
from mixreg.mixture.em import Anderson, em
from mixreg.mixture.errors.information import Uncertainty
from mixreg.mixture.estimators.weights import counted
from mixreg.mixture.model import Model
from mixreg.mixture.product import Product
from mixreg.mixture.search import Cell, Search
from mixreg.mixture.starts import maximise
from mixreg_families.blocks import Poisson


def model_of(fit):
    return fit._refittable()[0][:2]


@pytest.mark.parametrize("covariates", [None, "PARTY"])
def test_the_packed_pass_is_a_product_of_categorical_blocks(covariates):
    election = datasets.load("election").dropna(subset="PARTY")
    table = election[[*election.columns[:5], *filter(None, [covariates])]]
    table = table[table.iloc[:, :5].notna().any(axis=1)]
    given = {"sample_weight": np.linspace(0.5, 1.5, len(table)), "covariates": covariates}
    fast = LatentClass(2, n_init=5).fit(table, **given)
    general = Mixture(2, families="categorical", n_init=5).fit(table, **given)
    assert general.loglik_ == pytest.approx(fast.loglik_, abs=1e-7)
    pd.testing.assert_frame_equal(general.estimates_, fast.estimates_, atol=2e-5)

    (packed, _), (product, _) = model_of(fast), model_of(general)
    point = packed.random_starts(np.random.default_rng(0), 1)[0]
    for ours, theirs in zip(packed.evaluate(point), product.evaluate(point), strict=True):
        assert ours == pytest.approx(theirs, rel=1e-10)
    assert packed.gradient(point) == pytest.approx(product.gradient(point), abs=1e-8)
    steps = [model.m_step(model.e_step(point)[1], point) for model in (packed, product)]
    assert packed.split(steps[0])[0] == pytest.approx(product.split(steps[1])[0])
    if covariates is None:
        outputs, loadings = packed.evaluate(point := fast.parameters_)[2], np.eye(2, len(table))
        numerical = Uncertainty(product, point, outputs).first_step(loadings)
        for model in (packed, product):
            found = model.uncertainty(point, outputs, observed=True).first_step(loadings)
            assert found == pytest.approx(numerical, abs=1e-8)


@pytest.mark.parametrize("covariates", [None, "age"])
def test_louis_information_is_the_second_derivative(customers, strangers, covariates):
    table = customers(5000, gaps=0.1)[0]
    table = table if covariates else table.drop(columns="age")
    fit = Mixture(2, families={"wait": "waiting"}, n_init=2).fit(table, covariates=covariates)
    model, point = model_of(fit)
    outputs = model.evaluate(point)[2]
    louis, numerical = model.information(point, outputs), Model.information(model, point, outputs)
    sizes = np.sqrt(np.outer(louis.diagonal(), louis.diagonal()))
    assert louis / sizes == pytest.approx(numerical / sizes, abs=1e-5)
    for step in 1e-5 * np.eye(model.n_parameters):
        away = model.layout.moved(point, 1e3 * step)
        up, down = (model.evaluate(model.layout.moved(away, s))[0] for s in (step, -step))
        assert model.gradient(away) @ step == pytest.approx((up - down) / 2, rel=1e-4, abs=1e-9)


def test_a_shared_parameter_is_counted_and_estimated_once(customers):
    class Common(Poisson):
        shared = True

        def m_step(self, stats, previous):
            return super().m_step(stats.sum(axis=0) + 0 * stats, previous)

    table = customers()[0][["spend", "visits"]]
    model, _ = model_of(Mixture(2, n_init=1).fit(table))
    model = Product(model.rows, 2, [model.blocks[0], Common({"visits": None})])
    best = maximise(model, model.random_starts(np.random.default_rng(0), 3), 1000, 1e-10)
    errors = model.uncertainty(best.point, model.evaluate(best.point)[2]).errors
    assert model.n_parameters == 6
    assert best.point[4:6] == pytest.approx(table["visits"].mean())
    assert errors[4:6] == pytest.approx(np.sqrt(table["visits"].mean() / 600))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(seed=st.integers(0, 999), k=st.integers(2, 4), spread=st.sampled_from([1, 30]))
def test_an_accelerated_step_never_loses(seed, k, spread):
    generator = np.random.default_rng(seed)
    table = pd.DataFrame({"a": generator.poisson(4, 80), "b": generator.integers(3, size=80)})
    fit = Mixture(1, families={"a": "poisson"}).fit(table, covariates=generator.standard_t(2, 80))
    model = replace(model_of(fit)[0], n_classes=k)
    start = model.random_starts(generator, 1)[0]
    start[-2:] += spread * generator.random(2) / 10
    gains = []
    em(model, start, 60, lambda a, b: gains.append(b.loglik - a.loglik), Anderson(model.layout))
    assert min(gains) > -1e-9 < 0 < gains[0]


def test_the_search_keeps_the_best_fit_and_the_reasons():
    search = Search()
    search.keep([Cell(1, "a", "1a", (5,)), Cell(2, "a", failure="singular")])
    search.keep([Cell(1, "b", "1b", (4, "b")), Cell(2, "b", "2b", (4, "a"))])
    assert (search.winner.fit, search.winners[1].fit) == ("2b", "1b")
    assert search.cells[1, "a"].fit is None
    assert search.failures == {(2, "a"): "singular"}


def test_weights_follow_their_form():
    generator = np.random.default_rng(0)
    measured = pd.DataFrame(generator.normal(size=(300, 2)))
    survey = generator.integers(500, 1500, 300).astype(float)
    with pytest.raises(InputError, match="Set sampling_weights=True if they are"):
        counted(survey, None, measured)
    for weights, setting in ((survey, True), (survey / 7.5, None)):
        scaled, sampling = counted(weights, setting, measured)
        assert sampling
        assert scaled == pytest.approx(survey / survey.mean())
    cross_table = pd.DataFrame(np.ndindex(10, 10, 3))
    for weights, setting, table in (
        (survey, False, measured),
        (survey, None, cross_table),
        (survey % 5, None, measured),
    ):
        kept, sampling = counted(weights, setting, table)
        assert not sampling
        assert (kept == weights).all()
