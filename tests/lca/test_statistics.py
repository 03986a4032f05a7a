"""Tests and intervals behave as they claim to, and three-step estimates are StepMix's."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest
from stepmix.stepmix import StepMix

from mixreg import LatentClass, LatentTransition

REPLICATES = 200


def covers(table, truth):
    return (table["lower"].to_numpy() <= truth) & (truth <= table["upper"].to_numpy())


def assert_nominal(hits):
    """With 200 samples one interval's coverage has a standard error of 0.015."""
    for name, each in pd.DataFrame(hits).items():
        assert 0.92 <= np.mean(each.tolist()) <= 0.98, (name, np.mean(each.tolist()))


def test_one_step_intervals_cover(survey):
    hits = []
    for seed in range(2 * REPLICATES):
        items, others = survey(1000, seed)
        fit = LatentClass(2, n_init=1).fit(items, covariates=others["x"])
        yes = fit.item_intervals().xs(1, level="answer")
        effects = covers(fit.coefficients_, survey.coefficients)
        hits.append({"items": covers(yes, survey.yes.T.ravel()), "coefficients": effects})
    assert_nominal(hits)


def test_three_step_intervals_cover(survey):
    hits = []
    for seed in range(REPLICATES):
        items, others = survey(1000, seed)
        steps, found = LatentClass(2, n_init=1).fit(items).three_step(), {}
        for method in ("BCH", "ML"):
            effects = steps.covariates(others["x"], method).estimates
            means = steps.outcomes(others["z"], method).estimates
            found[f"{method} coefficients"] = covers(effects, survey.coefficients)
            found[f"{method} means"] = covers(means, survey.means)
        hits.append(found)
    assert_nominal(hits)


def test_intervals_cover_under_unequal_sampling(survey):
    hits = []
    for seed in range(REPLICATES):
        items, others = survey(4000, seed)
        chances = np.where(items["A"] == 1, 0.8, 0.15)
        drawn = np.random.default_rng([seed, 1]).random(4000) < chances
        fit = LatentClass(2, n_init=1, sampling_weights=True)
        fit.fit(items[drawn], sample_weight=1 / chances[drawn], outcomes=others["z"][drawn])
        yes = fit.item_intervals().xs(1, level="answer")
        hits.append(
            {"items": covers(yes, survey.yes.T.ravel()), "z": covers(fit.outcomes_, survey.means)}
        )
    assert_nominal(hits)


def test_transition_intervals_cover_with_gaps_and_drop_out(panel):
    hits = []
    for seed in range(REPLICATES):
        fit = LatentTransition(2, n_init=1).fit(panel(600, seed, gaps=0.1))
        yes = fit.item_intervals().xs(1, level="answer")
        hits.append(
            {
                "items": covers(yes, panel.yes.T.ravel()),
                "transitions": covers(fit.transition_intervals(), panel.transitions.ravel()),
            }
        )
    assert_nominal(hits)


@pytest.mark.parametrize("method", ["BCH", "ML"])
@pytest.mark.filterwarnings("ignore")
def test_three_step_estimates_are_stepmixs(survey, method):
    items, others = survey(1000)
    others["vote"] = (others["z"] + others["x"] > 1).astype(int)
    fit = LatentClass(2, covariate_method=method, outcome_method=method)
    fit.fit(items, covariates=others["x"], outcomes=others[["z", "vote"]])

    def stepmix(structural, column, **parameters):
        model = StepMix(
            2,
            n_steps=3,
            measurement="binary",
            structural=structural,
            structural_params=parameters,
            correction=method,
            abs_tol=1e-13,
            random_state=0,
            progress_bar=0,
        )
        found = model.fit(items.to_numpy(), others[[column]].to_numpy()).get_parameters()
        return found["structural"], np.argsort(found["measurement"]["pis"][:, 0])

    found, order = stepmix("covariate", "x", lr=1, max_iter=20, tol=1e-10)
    assert fit.coefficients_["estimate"].tolist() == pytest.approx(
        found["beta"][order[1]] - found["beta"][order[0]], abs=1e-4
    )
    found, order = stepmix("gaussian_diag", "z")
    means = fit.outcomes_["estimate"]
    # StepMix's ML keeps the first step's class shares, which we estimate again.
    allowed = 1e-4 if method == "BCH" else fit.outcomes_["se"]["z"].min() / 10
    assert means["z"].tolist() == pytest.approx(found["means"][order, 0], abs=allowed)
    found, order = stepmix("binary", "vote")
    assert means["vote"]["1"].tolist() == pytest.approx(found["pis"][order, 0], abs=1e-4)


def test_first_step_influence_is_what_one_more_row_does(survey):
    """The outer product of scores stands in for the curvature, so agreement is approximate."""
    items = survey(20_000)[0]
    items = items.mask(np.random.default_rng(1).random(items.shape) < 0.1).dropna(how="all")
    fit = LatentClass(2, n_init=1).fit(items)
    loadings = np.column_stack([items["A"] == 1, items["B"] == 0]) * 1.0
    influence = fit.three_step().first_step(loadings)
    changes = []
    for row in range(6):
        weights = np.where(np.arange(len(items)) == row, 2, 1)
        moved = LatentClass(2, n_init=1).fit(items, sample_weight=weights).posteriors_
        changes.append((loadings * (moved - fit.posteriors_)).sum())
    assert influence[:6] == pytest.approx(changes, abs=0.05 * np.abs(changes).max())


def test_the_bootstrap_test_finds_carcinomas_three_classes(carcinoma):
    one, two = (LatentClass([3, 4], bootstrap=39, n_jobs=n).fit(carcinoma) for n in (1, 2))
    assert one.criteria_.equals(two.criteria_)
    published = [2 * (317.2568 - 293.705), 2 * (293.705 - 289.2858)]
    assert one.criteria_["LR"].tolist() == pytest.approx(published, abs=1e-3)
    assert one.criteria_.loc[3, "bootstrap_p"] == 1 / 40
    assert one.criteria_.loc[4, "bootstrap_p"] > 0.05


def test_bootstrap_p_values_are_uniform_under_the_null():
    found = []
    for seed in range(60):
        generator = np.random.default_rng(seed)
        table = pd.DataFrame(generator.random((200, 4)) < [0.3, 0.4, 0.5, 0.6]) * 1.0
        table = table.mask(generator.random(table.shape) < 0.1)
        fit = LatentClass(2, n_init=20, bootstrap=9, random_state=seed).fit(table)
        found.append(fit.criteria_["bootstrap_p"].item() - generator.random() / 10)
    assert kstest(found, "uniform").pvalue > 0.01


def test_the_bootstrap_test_with_covariates_and_over_waves(survey, panel):
    items, others = survey(400)
    settings = {"n_classes": [2, 3], "n_init": 20, "bootstrap": 19}
    for fit in (
        LatentClass(**settings).fit(items, covariates=others["x"] * 1e4 + 1e6),
        LatentTransition(**settings).fit(panel(300, gaps=0.1)),
    ):
        assert fit.criteria_.loc[2, "bootstrap_p"] == 0.05
        assert fit.criteria_.loc[3, "bootstrap_p"] > 0.05
