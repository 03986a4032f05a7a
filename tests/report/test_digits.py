"""The expected text is worked by hand from the rules in docs/reports.md."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mixreg.report.digits import written, written_table


@pytest.mark.parametrize(
    ("value", "about", "text"),
    [
        (0.0972867, "Expected share misplaced", "0.097"),
        (-10236.0412, "BIC (higher is better)", "-10236.04"),
        (3.6e-9, "LMR_p", "<0.001"),
        (0.29758, "p", "0.298"),
        (105.5308, "Calinski-Harabasz", "106"),
        (118483.3, "Total sum of squares", "118483"),
        (1.2345e-9, "", "1.23e-09"),
        (-0.0001, "Adjusted Rand", "0.000"),
        (np.int64(1_000_000), "Rows", "1,000,000"),
        (1980, "", "1980"),
        (np.True_, "identified", "yes"),
        (np.nan, "", ""),
        (np.inf, "p", "inf"),
    ],
)
def test_one_number(value, about, text):
    assert written(value, about) == text


def test_an_estimate_stops_at_the_second_digit_of_its_error():
    table = pd.DataFrame(
        {"estimate": [251.412, 0.0013612, 5e-12], "se": [6.6323, 0.00022089, np.nan]}
    )
    estimates, errors = written_table("Regressions", table, None, {})
    assert (estimates, errors) == (["251.4", "0.00136", "5.00e-12"], ["6.6", "0.00022", ""])


def test_errors_join_their_estimates():
    table, errors = pd.DataFrame({1: [0.04623, 0.0]}), pd.DataFrame({1: [0.0153, 0.0]})
    cells = written_table("Item probabilities", table, errors, {})
    assert cells == [["0.046 (0.015)", "0.000 (0.000)"]]


def test_no_digit_is_made_up_or_kept_past_the_error():
    table, errors = pd.DataFrame({1: [1980.2, 101490.0]}), pd.DataFrame({1: [0.0031234, 9639.7]})
    assert written_table("Estimates", table, errors, {}) == [["1980.2 (0.0031)", "101500 (9600)"]]


def test_an_odds_ratio_is_not_rounded_to_nothing():
    table = pd.DataFrame({"odds_ratio": [5.1234], "lower": [0.31234], "upper": [84.123]})
    assert written_table("Odds ratios", table, None, {}) == [["5.12"], ["0.312"], ["84.1"]]
    table = pd.DataFrame({"estimate": [-6.2146], "se": [0.5123], "odds_ratio": [0.0020012]})
    assert written_table("Log-odds", table, None, {}) == [["-6.21"], ["0.51"], ["0.00200"]]


def test_means_have_the_digits_of_their_variable():
    table = pd.DataFrame({1: [45.123456, 3694.987]}, ["latitude", "mass"])
    errors = {"latitude": 0.0004, "mass": 44.0}
    assert written_table("Means", table, None, errors) == [["45.12346", "3695"]]
    assert written_table("Means", table.T, None, errors) == [["45.12346"], ["3695"]]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.floats(-1e14, 1e14), st.floats(1e-100, 1e14))
def test_rounding_moves_an_estimate_by_less_than_its_error(estimate, error):
    table = pd.DataFrame({"estimate": [estimate], "se": [error]})
    [text], [of_error] = written_table("Estimates", table, None, {})
    assert abs(float(text) - estimate) <= max(error, 1e-8 * abs(estimate))
    assert float(of_error) == pytest.approx(error, rel=0.05)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(st.floats(), min_size=6, max_size=6),
    st.sampled_from(["Means", "Shares", "Estimates"]),
    st.sampled_from([["estimate", "se"], ["lower", "upper"], ["BIC", "p"]]),
)
def test_any_float_can_be_written(numbers, title, names):
    table = pd.DataFrame(np.reshape(numbers, (3, 2)), columns=names)
    for errors in (None, table[::-1]):
        cells = np.array(written_table(title, table, errors, {0: abs(numbers[0])})).T
        assert ((cells == "") == table.isna()).all(axis=None)
