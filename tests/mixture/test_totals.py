"""Columns and weights that would call for further classes, and the end of a range."""

import numpy as np
import pandas as pd
import pytest

import mixreg

DRAW, TRUTH = np.random.default_rng(0), np.arange(300) % 2
PARTS = pd.DataFrame({"a": DRAW.normal(20 + 6 * TRUTH), "b": DRAW.normal(20, 1, 300)})


@pytest.mark.parametrize("method", ["Mixture", "LatentProfile"])
def test_a_total_column_changes_no_class(method):
    table = PARTS.assign(total=(PARTS["a"] + PARTS["b"]).round(1))
    fit = getattr(mixreg, method)([1, 2, 3], n_init=5).fit(table)
    assert mixreg.adjusted_rand(fit.labels_, TRUTH) > 0.95
    assert fit.predict(table).tolist() == fit.labels_.tolist()
    assert "determine it: total" in str(fit.summary())
    assert not fit.constant_columns_


def test_a_choice_at_the_end_of_the_range_is_pointed_out():
    assert "more may fit better" in str(mixreg.LatentProfile([1, 2], n_init=5).fit(PARTS).summary())


def test_one_small_weight_does_not_make_counts_of_a_surveys():
    weights = np.r_[9, DRAW.integers(500, 1500, 299)]
    with pytest.raises(mixreg.InputError, match="like a survey's"):
        mixreg.Mclust(1).fit(PARTS, sample_weight=weights)


def test_the_report_on_classes_of_people_draws_every_plot(cli, tmp_path):
    words = ["regressionmixture", "betablocker", "--family", "binomial", "--id", "Center", "-k", 2]
    formula = "cbind(Deaths, Total - Deaths) ~ Treatment"
    status, output, _ = cli("fit", *words, "--formula", formula, "--out", tmp_path)
    assert status == 0
    assert "could not be drawn" not in output
