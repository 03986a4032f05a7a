"""Tests, errors, merging and projection, against R and by simulation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mixreg import InputError, Mclust
from mixreg_gmm.r.cases import measurements


@pytest.fixture
def r(from_mclust):
    return from_mclust["analyses"]


def test_merging_and_projection_equal_r(r):
    fit = Mclust(7, "EEE", r_compat=True).fit(measurements("crabs"))
    merged, reduced = fit.merge_components(), fit.reduction()
    assert_allclose(merged.steps["entropy"][::-1], r["entropies"], atol=1e-8)
    assert merged.suggested == r["bend"]
    assert merged.clusters[2].tolist() == r["two_clusters"]
    assert_allclose(reduced.eigenvalues, r["eigenvalues"], rtol=1e-8)
    assert_allclose(reduced.directions.iloc[:, 0].abs(), np.abs(r["first_direction"]), rtol=1e-8)
    assert_allclose(fit.projection(), reduced.scores.iloc[:, :2], atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "tolerance"),
    [("nonparametric", 1e-8), ("jackknife", 1e-8), ("parametric", 0.15), ("weighted", 0.15)],
)
def test_standard_errors_equal_r(kind, tolerance, r):
    """R's draws can be repeated for the first two; the others agree in distribution."""
    fit = Mclust(3, "VVV", r_compat=True).fit(measurements("diabetes"))
    table = fit.resample(kind).table()
    assert_allclose(table.loc[["proportion", "mean"], "se"], r[kind], rtol=tolerance)
    assert (table["lower"] < table["upper"]).all()


def test_the_jackknife_error_of_a_mean_is_the_textbook_one(iris):
    fit = Mclust(1, standardize=True).fit(iris, sample_weight=np.full(150, 2))
    errors = fit.resample("jackknife").table()["se"].xs("mean")
    assert_allclose(errors, pd.concat([iris, iris]).sem())


def test_the_likelihood_ratio_test_agrees_with_r(r):
    test = Mclust(models="VVV", r_compat=True).fit(measurements("faithful")).bootstrap_test()
    assert_allclose(test["statistic"], r["statistics"], rtol=1e-8)
    assert_allclose(test["p"], r["p"], atol=0.07)  # Three standard errors of a difference.
    assert_allclose(test["replicates"].map(np.mean), r["replicate_means"], rtol=0.1)


def test_resampling_takes_gaps_and_ignores_the_threads(three_groups):
    table = three_groups[0]
    table[::7, 0] = np.nan
    one, two = (Mclust(range(1, 5), "EEE", n_jobs=n).fit(table) for n in (1, 2))
    assert one.resample(n_replicates=40).replicates.equals(two.resample(n_replicates=40).replicates)
    tests = [fit.bootstrap_test(39) for fit in (one, two)]
    assert_array_equal(*(np.concatenate(test["replicates"].tolist()) for test in tests))
    assert (tests[0]["p"] <= 0.05).tolist() == [True, True, False]


def test_the_criteria_table_by_hand(iris):
    fit = Mclust().fit(iris)
    criteria, z = fit.criteria_, fit.predict_proba(iris)
    assert_allclose(criteria["BIC"], fit.bic_table_.max(axis=1))
    assert criteria.loc[2, "AIC"] == pytest.approx(2 * fit.loglik_ - 52)
    entropy = -(z * np.log(z + 1e-300)).sum() / (150 * np.log(2))
    assert criteria.loc[2, "entropy"] == pytest.approx(1 - entropy)


@pytest.mark.parametrize("model", ["VVI", "EEE", "VEV"])
def test_the_first_step_influence_is_the_effect_of_one_more_row(model):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(300, 2)) + 2 * (np.arange(300) % 2)[:, None]
    loadings, options = (
        rng.normal(size=(300, 2)),
        {"init": np.arange(300) % 2, "tol": 1e-15, "sampling_weights": False},
    )
    influence = Mclust(2, model, **options).fit(table).three_step().first_step(loadings)
    for row in (0, 1, 2):
        nudge = 0.05 * (np.arange(300) == row)
        more, less = (
            Mclust(2, model, **options).fit(table, sample_weight=1 + change).predict_proba(table)
            for change in (nudge, -nudge)
        )
        assert influence[row] == pytest.approx(((more - less) * loadings).sum() / 0.1, abs=2e-4)


def test_three_step_outcomes_are_not_shrunk_by_misclassification(cli, tmp_path):
    rng, groups = np.random.default_rng(0), np.arange(6000) % 2
    table = pd.DataFrame(rng.normal(size=(6000, 2)) + 1.6 * groups[:, None], columns=["a", "b"])
    outcome = pd.Series(groups + rng.normal(size=6000), name="score")
    fit = Mclust(2, "EII").fit(table)
    means = fit.three_step().outcomes(outcome).estimates["estimate"]
    assert np.ptp(outcome.groupby(fit.labels_).mean()) < 0.8
    assert np.ptp(means) == pytest.approx(1, abs=0.08)
    table.assign(score=outcome).head(300).to_csv(path := tmp_path / "profiles.csv", index=False)
    status, printed, _ = cli(
        "fit", "mclust", path, "-k", 2, "--outcomes", "score", "--bootstrap", 19
    )
    assert status == 0
    assert "Outcomes by cluster" in printed
    assert "1 against 2" in printed


def test_analyses_refuse_noise_clearly(iris):
    fit = Mclust(2, "VEV", noise=True).fit(iris)
    for analysis in (fit.merge_components, fit.three_step, fit.bootstrap_test, fit.sample):
        with pytest.raises(InputError, match="noise component"):
            analysis()


def test_the_methods_paragraph_cites_the_analyses():
    flowers = measurements("iris")
    fit = Mclust(2, "EEE", bootstrap=5).fit(flowers.iloc[:, :3], outcomes=flowers.iloc[:, 3])
    summary = fit.summary()
    assert "three-step BCH" in summary.methods
    assert "covariates" not in summary.methods
    for author in ("McLachlan", "Bolck", "Vermunt"):
        assert author in summary.methods
        assert any(work.startswith(author) for work in summary.references)


def test_a_level_in_percent_is_refused():
    with pytest.raises(InputError, match="level must lie"):
        Mclust(2, "EEE").fit(measurements("faithful")).bootstrap_test(5, level=5)


def test_two_shares_have_one_standard_error_although_em_stops_early():
    first, second = Mclust(2, "VVV").fit(measurements("hemophilia")).weight_errors_
    assert first == pytest.approx(second, rel=1e-3)
