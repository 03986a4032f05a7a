import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import norm

from mixreg import InputError
from mixreg.inference import ThreeStep

METHODS = ["BCH", "ML"]


def blurred(n, seed=0):
    """Two equal classes, seen through one normal measurement, with the true posteriors."""
    generator = np.random.default_rng(seed)
    x = generator.normal(size=n)
    second = generator.random(n) < expit(x)
    posterior = expit(2 * (2 * second - 1 + generator.normal(size=n)))
    table = pd.DataFrame({"x": x, "z": 3 * second + generator.normal(size=n)})
    table["vote"] = np.where(generator.random(n) < 0.2 + 0.5 * second, "yes", "no")
    return np.column_stack([1 - posterior, posterior]), table


@pytest.mark.parametrize("method", METHODS)
def test_certain_classes_give_the_textbook_formulas(method):
    second = np.repeat([0, 1, 0, 1], [30, 10, 15, 45])
    group = np.repeat(["a", "b"], [40, 60])
    analysis = ThreeStep(np.eye(2)[second])
    effect = analysis.covariates({"g": group}, method).estimates.loc[2, "g: b"]
    assert effect["odds_ratio"] == pytest.approx(9)
    assert effect["se"] == pytest.approx(np.sqrt(1 / 30 + 1 / 10 + 1 / 15 + 1 / 45))
    z = np.arange(100.0) ** 0.5
    means = analysis.outcomes({"z": z}, method).estimates
    parts = z[second == 0], z[second == 1]
    assert means["estimate"].tolist() == pytest.approx([part.mean() for part in parts])
    assert means["se"].tolist() == pytest.approx([part.std() / len(part) ** 0.5 for part in parts])
    shares = analysis.outcomes({"g": group}, method)
    variance = 2 / 9 / 45 + 18 / 121 / 55
    assert shares.tests.loc["g", "Wald"] == pytest.approx((2 / 3 - 2 / 11) ** 2 / variance)


@pytest.mark.parametrize("method", METHODS)
def test_misclassification_is_corrected(method):
    posteriors, table = blurred(20_000)
    analysis = ThreeStep(posteriors)
    effects = analysis.covariates(table["x"], method).estimates["estimate"]
    assert effects.tolist() == pytest.approx([0, 1], abs=0.08)
    found = analysis.outcomes(table[["z", "vote"]], method).estimates["estimate"]
    assert found.tolist() == pytest.approx([0, 3, 0.8, 0.3, 0.2, 0.7], abs=0.05)


@pytest.mark.parametrize("method", METHODS)
def test_weights_repeat_rows_and_units_do_not_matter(method):
    posteriors, table = blurred(300)
    weights = np.arange(300) % 3
    rows = np.repeat(np.arange(300), weights)
    weighted, repeated = ThreeStep(posteriors, weights.astype(float)), ThreeStep(posteriors[rows])
    for step in (ThreeStep.covariates, ThreeStep.outcomes):
        ours = step(weighted, table[["x", "vote"]], method)
        theirs = step(repeated, table[["x", "vote"]].iloc[rows], method)
        np.testing.assert_allclose(ours.estimates, theirs.estimates, rtol=1e-5)
        rescaled = step(weighted, table["x"] * 1e7 + 1e10, method).tests["Wald"].item()
        assert rescaled == pytest.approx(step(weighted, table["x"], method).tests["Wald"].item())


def test_ml_means_maximise_the_third_steps_likelihood():
    posteriors, table = blurred(300)
    assigned = posteriors.argmax(axis=1)
    rates = posteriors.T @ np.eye(2)[assigned] / posteriors.sum(axis=0)[:, None]

    def loss(point):
        densities = norm.pdf(table[["z"]].to_numpy(), point[:2], np.exp(point[2:4]))
        return -np.log((densities * rates.T[assigned]) @ expit([-point[4], point[4]])).sum()

    found = ThreeStep(posteriors).outcomes(table["z"], "ML").estimates["estimate"]
    assert found.tolist() == pytest.approx(minimize(loss, [0, 3, 0, 0, 0]).x[:2], abs=1e-5)


def test_the_scale_of_sampling_weights_does_not_matter():
    posteriors, table = blurred(300)
    plain = ThreeStep(posteriors).outcomes(table["z"])
    scaled = ThreeStep(posteriors, np.full(300, 50.0), sampling_weights=True).outcomes(table["z"])
    np.testing.assert_allclose(scaled.estimates, plain.estimates)


def test_rows_are_matched_by_label_and_gaps_are_counted():
    posteriors, table = blurred(200)
    table.loc[:9, "z"] = np.nan
    analysis = ThreeStep(posteriors)
    result = analysis.outcomes(table["z"])
    assert result.tests["rows"].item() == 190
    assert result.estimates.equals(analysis.outcomes(table["z"][::-1]).estimates)


def test_an_unbounded_effect_has_no_standard_error():
    second = np.repeat([0, 1, 0], [30, 10, 15])
    result = ThreeStep(np.eye(2)[second]).covariates({"g": np.repeat(["a", "b"], [40, 15])})
    assert result.estimates["se"].isna().tolist() == [False, True]
    assert "g: b" in result.notes[0]


def test_unusable_variables_are_named():
    posteriors, table = blurred(100)
    analysis = ThreeStep(posteriors)
    with pytest.raises(InputError, match="'twice' is determined"):
        analysis.covariates(table.assign(twice=2 * table["x"]))
    with pytest.raises(InputError, match="'one' has one value"):
        analysis.covariates(table.assign(one=1))
    with pytest.raises(InputError, match="has 5 rows"):
        analysis.outcomes(table.head())
    with pytest.raises(InputError, match="Class 2 is the most probable class of no row"):
        ThreeStep(np.tile([0.9, 0.1], (5, 1)))
