"""The Lo-Mendell-Rubin test. benchmarks/calibration.py measures how often it rejects."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mixreg
from mixreg import GrowthMixture, InputError, LatentClass, Mclust, Mixture
from mixreg.mixture.analyses.lmr import upper_tail
from mixreg.mixture.model import Model


@pytest.mark.parametrize("x", [0, 0.5, 6, 6.0001, 15, 80])
def test_the_tail_of_weighted_chi_squares(x):
    assert upper_tail(np.full(6, 2.0), 2 * x) == pytest.approx(stats.chi2.sf(x, 6), rel=0.03)
    weights = np.array([4, 2, 1, 1, 0.5, -1, -1.5])
    sums = np.random.default_rng(0).chisquare(1, (100_000, 7)) @ weights
    assert upper_tail(weights, x) == pytest.approx((sums > x).mean(), abs=0.02)


def test_two_classes_are_found(study):
    items, _, others = study(400)
    fit = LatentClass(range(1, 4)).fit(items, covariates=others["x"])
    table = fit.lmr_test(19)
    assert table["LR"].tolist() == pytest.approx(2 * np.diff(fit.criteria_["loglik"]))
    assert table["adjusted"].tolist() == pytest.approx(table["LR"] / (1 + 1 / (8 * np.log(400))))
    assert table["p"].iloc[0] == 0.05 < table["p"].iloc[1]
    alone = LatentClass(2).fit(items, covariates=others["x"]).lmr_test(19)
    pd.testing.assert_frame_equal(alone, table.iloc[:1])


def test_mpluss_form_is_the_same_in_either_engine(study):
    scores = study(400)[1]
    general = Mixture(2, families="normal", n_init=2).fit(scores).lmr_test(mplus=True)
    gaussian = Mclust(2, "VVI").fit(scores).lmr_test(mplus=True)
    pd.testing.assert_frame_equal(gaussian.iloc[:1], general, rtol=0.01, atol=1e-9)


def test_copies_within_a_unit_change_nothing(study):
    table = study(300)[0].assign(person=range(300))
    fits = [
        LatentClass(3).fit(pd.concat([table] * n, ignore_index=True), psu="person") for n in (1, 2)
    ]
    once, twice = (fit.lmr_test(1).iloc[0] for fit in fits)
    assert once["scaling"] == pytest.approx(300 / 299, rel=1e-4)
    assert twice[["LR", "scaling"]].tolist() == pytest.approx(2 * once[["LR", "scaling"]], rel=1e-4)
    with pytest.raises(InputError, match="no strata or psu"):
        fits[0].lmr_test(mplus=True)


def test_true_models_have_uniform_p_values_under_unequal_weights():
    found = []
    for generator in map(np.random.default_rng, range(30)):
        items, weights = generator.random((300, 5)) < 0.4, generator.lognormal(0, 0.8, 300)
        fit = LatentClass(2, n_init=20).fit(items, sample_weight=weights)
        found.append(fit.lmr_test(9, random_state=len(found))["p"].iloc[0])
    assert np.mean(found) == pytest.approx(0.55, abs=0.15)


def test_a_large_ratio_is_significant_whatever_the_sandwich():
    """Mplus's reference distribution has a mean of 1,229 here, for a ratio of 262."""
    chicks = mixreg.datasets.load("ChickWeight")
    fit = GrowthMixture(2, degree=2, n_init=5).fit(
        chicks, outcome="weight", id="Chick", time="Time"
    )
    assert fit.lmr_test(4)["p"].tolist() == [0.2]


def test_saving_computes_no_test_and_no_information(study, tmp_path, monkeypatch):
    fit = LatentClass(range(1, 4)).fit(study(400)[0])
    expected = fit.estimates_["se"]
    for name in ("uncertainty", "refit"):
        monkeypatch.delattr(Model, name)
    fit.save(tmp_path / "model")
    (matrix,) = mixreg.load(tmp_path / "model").summary().appendix.values()
    assert np.sqrt(np.diag(matrix)) == pytest.approx(expected, rel=1e-4, abs=1e-6)


def test_one_class_alone_gets_a_note(study):
    assert "no Lo-Mendell-Rubin" in str(LatentClass(1, lmr=True).fit(study(100)[0]).summary())
