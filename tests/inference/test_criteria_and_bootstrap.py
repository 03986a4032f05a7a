import math

import numpy as np
import pytest
from scipy import stats

from mixreg import InputError
from mixreg.inference import bootstrap_lrt, criteria_row, criteria_table, relative_entropy


def test_entropy_by_hand():
    assert relative_entropy(np.tile([0.9, 0.1], (7, 1))) == pytest.approx(0.531, abs=5e-4)
    assert relative_entropy(np.eye(3)) == 1
    assert relative_entropy(np.full((4, 3), 1 / 3)) == pytest.approx(0, abs=1e-15)
    assert math.isnan(relative_entropy(np.ones((4, 1))))


def test_criteria_by_hand_with_either_sign():
    posteriors, weights = np.array([[1.0, 0], [0, 1]]), np.array([16.0, 6])
    row = criteria_row(-50, 3, posteriors, weights)
    assert row == pytest.approx(
        {
            "loglik": -50,
            "parameters": 3,
            "AIC": 106,
            "BIC": 109.273127,
            "SABIC": 100,
            "CAIC": 112.273127,
            "entropy": 1,
            "smallest": 6 / 22,
        }
    )
    assert criteria_row(-50, 3, posteriors, weights, higher_is_better=True)["BIC"] == -row["BIC"]
    assert criteria_table({3: row, 2: row}).index.tolist() == [2, 3]


def normal_mean(generator):
    """Tests that a normal mean is 0, for which the statistic is chi-squared on 1 df."""
    sample = generator.normal(size=10)
    return -(sample**2).sum() / 2, -((sample - sample.mean()) ** 2).sum() / 2


def test_bootstrap_finds_a_known_distribution_on_any_number_of_threads():
    one, two = (bootstrap_lrt(-3, -1, normal_mean, 1999, n_jobs=n) for n in (1, 2))
    assert one.statistic == 4
    assert one.p_value == pytest.approx(stats.chi2.sf(4, 1), abs=0.015)
    assert (one.replicates == two.replicates).all()
    assert bootstrap_lrt(-300, -1, normal_mean, 99).p_value == 0.01


def test_failed_replicates_are_redrawn_but_not_for_ever():
    test = bootstrap_lrt(0, 1, lambda g: (0, 2 if g.random() < 0.5 else np.nan), 40)
    assert test.replicates.tolist() == [4] * 40
    with pytest.raises(InputError, match="could not be fitted"):
        bootstrap_lrt(0, 1, lambda g: (0, np.nan), 5)
