"""The interface that all mixtures share, in one study with every role."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mixreg
from mixreg.mixture.analyses import lmr
from mixreg.mixture.analyses.resampling import likelihood_ratio_test
from mixreg.mixture.estimators.base import BaseMixture
from mixreg.references import resolve

N = 400
ROLES = {"covariates": "age", "outcomes": "pay", "group": "sex"}
DESIGN = {"sample_weight": "weight", "strata": "region", "psu": "town"}
WAVES = ["a_1", "b_1", "a_2", "b_2"]
FEW = {"n_init": 2, "tol": 1e-6}
MIXTURES = {
    "Mclust": (WAVES, {"models": "EEI"}),
    "LatentClass": ([*"ABCDE"], FEW),
    "LatentTransition": (WAVES, FEW | {"families": "normal"}),
    "Mixture": (["a_1", "b_1", "A"], FEW),
    "LatentProfile": (WAVES, FEW),
    "RegressionMixture": (["a_1", "dose"], FEW | {"formula": "a_1 ~ dose"}),
    "GrowthMixture": (WAVES, FEW | {"random": None}),
}


@pytest.fixture(scope="module")
def people():
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(N, 2)), columns=["age", "dose"])
    second = generator.logistic(size=N) < table["age"] - 1
    table[WAVES] = generator.normal(size=(N, 4)) + np.outer(second, [5, 5, 5, 5])
    table[[*"ABCDE"]] = generator.random((N, 5)) < np.where(second, 0.9, 0.1)[:, None]
    return table.assign(
        pay=generator.normal(second),
        sex=generator.choice(["f", "m"], N),
        weight=generator.uniform(1, 3, N),
        region=np.arange(N) % 4,
        town=np.arange(N) % 40,
    )


def fitted(name, people, roles, **more):
    columns, settings = MIXTURES[name]
    table = people[[*columns, *roles.values()]]
    return getattr(mixreg, name)(2, **settings, **more).fit(table, **roles), table


def test_no_mixture_is_left_out():
    classes = {method.name: resolve(method.estimator) for method in mixreg.registry.methods}
    mixtures = {name for name, own in classes.items() if issubclass(own, BaseMixture)}
    assert {name for name in mixtures if not issubclass(classes[name], mixreg.Mclust)} < {*MIXTURES}


@pytest.mark.parametrize("name", MIXTURES)
def test_results_and_methods(name, people):
    fit, table = fitted(name, people, {})
    assert fit.n_components_ == 2
    assert abs(fit.bic_) == pytest.approx(fit.n_parameters_ * np.log(N) - 2 * fit.loglik_)
    assert fit.criteria_.at[2, "entropy"] == pytest.approx(fit.entropy_)
    assert fit.maxima_["loglik"].max() == pytest.approx(fit.loglik_, abs=0.01)
    assert [*fit.estimates_] == [
        "class",
        "variable",
        "parameter",
        "estimate",
        "se",
        "lower",
        "upper",
    ]
    shares = fit.estimates_.query("parameter == 'share'")
    assert shares["estimate"].tolist() == pytest.approx(fit.weights_, abs=1e-4)
    assert shares["se"].tolist() == pytest.approx(fit.weight_errors_)
    assert fit.weight_errors_ == pytest.approx(np.sqrt(fit.weights_.prod() / N), rel=0.1)
    assert (fit.predict_proba(table).argmax(axis=1) == fit.labels_).all()
    assert fit.predict_proba(table) == pytest.approx(fit.posteriors_.reshape(N, -1)[:, :2])
    assert fit.score_samples(table).sum() == pytest.approx(fit.loglik_, abs=0.01)
    assert len(fit.predict(table)) == N
    assert len(fit.sample(7)[0]) == 7
    assert fit.bootstrap_test(1, level=0)["p"].tolist() == [0.5]
    assert fit.resample(n_replicates=3).replicates.shape == (3, len(fit.estimates_))
    gap = fit.three_step().outcomes(people["pay"]).pairs.iloc[0]
    assert abs(gap["estimate"]) == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("name", MIXTURES)
def test_a_survey_with_groups_gets_what_reviewers_ask_for(name, people, monkeypatch):
    monkeypatch.setattr(lmr, "likelihood_ratio_test", one_replicate)
    fit, table = fitted(name, people, ROLES | DESIGN, lmr=True, reference_class=2)
    assert fit.survey_df_ == 36
    assert (fit.predict_proba(table).argmax(axis=1) == fit.labels_).all()
    odds = fit.odds_ratios().loc[1, "age"]
    assert abs(np.log(odds["odds_ratio"])) == pytest.approx(1, abs=0.4)
    for pairs in (fit.outcome_pairs_, fit.adjusted_pairs_):
        assert abs(pairs["estimate"].iloc[0]) == pytest.approx(1, abs=0.3)
    assert fit.group_test_["p"].iloc[1] > 0.001
    assert fit.group_shares_["se"].between(0.02, 0.06).all()
    assert fit.group_estimates_.query("parameter == 'share'")["se"].between(0.02, 0.06).all()
    assert 0.7 < fit.lmr_tests_["scaling"].iloc[0] < 1.5
    assert fit.lmr_tests_["p"].iloc[0] == 0.5
    errors = np.sqrt(np.diag(fit.estimate_covariance()))
    assert errors == pytest.approx(fit.estimates_["se"], rel=1e-3, abs=1e-9, nan_ok=True)
    summary = fit.summary()
    titles = " ".join([*summary.tables, *summary.appendix])
    for part in (
        *("Lo-Mendell", "Average posteriors", "odds ratios against class 2", "Outcomes adjusted"),
        *("differences between", "Covariance of", "Groups: test", "Groups: class", "Groups: est"),
    ):
        assert part in titles


def one_replicate(null, larger, effort):
    return likelihood_ratio_test(null, larger, replace(effort, n_replicates=1))
