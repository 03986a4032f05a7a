"""Strata, clusters and groups."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

import mixreg
from mixreg import InputError, LatentClass, Mclust, Mixture

FROM_R = json.loads(Path(__file__).with_name("survey_expected.json").read_text())
DESIGNS = {
    "both": {"strata": "stratum", "psu": "psu"},
    "psu": {"psu": "psu"},
    "strata": {"strata": "stratum"},
}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(
    ("estimator", "parameters"),
    [
        (
            Mixture(1, families={"score": "normal", "visits": "poisson"}),
            {"score": "mean", "visits": "rate", "answer": "P(1)"},
        ),
        (LatentClass(1), {"answer": "P(1)", "other": "P(1)"}),
        (Mclust(1, "VVV"), {"score": "mean", "visits": "mean"}),
    ],
)
def test_one_class_has_the_errors_of_rs_survey(estimator, parameters, design):
    data, r, roles = pd.DataFrame(FROM_R["data"]), FROM_R[design], DESIGNS[design]
    fit = estimator.fit(
        data[[*parameters, "weight", *roles.values()]], sample_weight="weight", **roles
    )
    labels = [(1, *each) for each in parameters.items()]
    places = [["score", "visits", "answer", "other"].index(name) for name in parameters]
    covariance = np.array(r["covariance"])[np.ix_(places, places)]
    table = fit.estimates_.set_index(["class", "variable", "parameter"]).loc[labels]
    assert table["estimate"].tolist() == pytest.approx(np.take(r["means"], places), rel=1e-7)
    assert table["se"].tolist() == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-5)
    assert fit.estimate_covariance().loc[labels, labels].to_numpy() == pytest.approx(
        covariance, rel=1e-4
    )
    assert fit.survey_df_ == r["df"]
    if "score" in parameters:
        assert table["lower"].iloc[0] == pytest.approx(r["lower"], rel=1e-5)


def test_intervals_cover_in_a_cluster_sample(study):
    hits = []
    for seed in range(100):
        items, _, others = study(seed=seed, school_sd=1.5)
        truth = 0.604  # The mean of 1 / (1 + exp(v)), for v normal about −0.7 with variance 3.25.
        fits = [
            LatentClass(2, n_init=1).fit(items, **roles)
            for roles in ({"psu": others["school"], "strata": others["region"]}, {})
        ]
        low = [fit.item_probabilities_["A"][1].argmin() for fit in fits]
        tables = [fit.estimates_.iloc[k - 2] for fit, k in zip(fits, low, strict=True)]
        hits.append([table["lower"] < truth < table["upper"] for table in tables])
    with_design, without = np.mean(hits, axis=0)
    assert 0.9 <= with_design <= 0.99
    assert without < 0.75


def test_copies_within_a_unit_add_no_precision(study):
    items, _, others = study(300)
    table = items.join(others[["x", "z"]]).assign(person=range(300))
    once, thrice = (
        LatentClass(2, n_init=2).fit(
            table.loc[table.index.repeat(n)].reset_index(drop=True),
            covariates="x",
            outcomes="z",
            psu="person",
        )
        for n in (1, 3)
    )
    for name in ("estimates_", "covariate_tests_", "outcome_pairs_", "adjusted_outcomes_"):
        pd.testing.assert_frame_equal(getattr(once, name), getattr(thrice, name), rtol=1e-3)
    pd.testing.assert_frame_equal(
        once.bivariate_residuals(), thrice.bivariate_residuals(), atol=1e-3
    )
    errors = thrice.resample(n_replicates=200).table()["se"]
    assert errors.to_numpy() == pytest.approx(once.estimates_["se"], rel=0.3)


@pytest.mark.parametrize(("estimator", "part"), [(LatentClass(2), 0), (Mclust(2, "EII"), 1)])
def test_a_tiny_group_gets_no_fit_of_its_own(estimator, part, study):
    fit = estimator.fit(study(300)[part], group=np.where(np.arange(300) < 3, "few", "many"))
    assert fit.group_test_ is fit.group_estimates_ is None
    assert "few has too few rows" in str(fit.summary())


def test_resampled_units_give_mclust_its_sandwich_errors(study):
    _, scores, others = study(school_sd=1.5)
    fit = Mclust(2, "EII").fit(scores, psu=others["school"], strata=others["region"])
    errors = fit.resample(n_replicates=300).table()["se"].to_numpy()
    assert errors == pytest.approx(fit.estimates_["se"], rel=0.2)
    assert errors[0] > 2 * Mclust(2, "EII").fit(scores).weight_errors_[0]


def test_bad_designs(study):
    items, _, others = study(100)
    for roles, message in [
        ({"strata": others["school"], "psu": others["school"]}, "Stratum 0 has one primary"),
        ({"psu": others["school"].where(others.index != 3)}, "'school', which is empty in"),
        ({"psu": others[["school", "region"]]}, "must be one column"),
        ({"group": np.ones(100)}, "has one value"),
    ]:
        with pytest.raises(InputError, match=message):
            LatentClass(2, n_init=1).fit(items, **roles)
    with pytest.raises(InputError, match="simple random sample"):
        LatentClass(2, bootstrap=9).fit(items, psu=others["school"])
    with pytest.raises(InputError, match="need sampling weights"):
        LatentClass(2, sampling_weights=False).fit(items, psu=others["school"])
    with pytest.raises(InputError, match="draws whole units"):
        LatentClass(2).fit(items, psu=others["school"]).resample("jackknife")


@pytest.mark.parametrize(
    ("estimator", "part", "df"),
    [
        (LatentClass(2, n_init=2), 0, 12),
        (Mixture(2, families="normal", n_init=6), 1, 8),
        (Mclust(2, "VVI"), 1, 8),
    ],
)
def test_groups_are_tested_for_the_same_classes(estimator, part, df, study, tmp_path):
    table, group = (made := study(shift=0.18))[part], made[2]["group"]
    apart = sum(estimator.fit(table[group == name]).loglik_ for name in "ab")
    same = Mixture(2, n_init=6, families=["categorical", "normal"][part]).fit(
        table, covariates=group
    )
    fit = estimator.fit(table.join(group), group="group")
    test = fit.group_test_.iloc[1]
    assert fit.group_test_["loglik"].tolist() == pytest.approx([same.loglik_, apart], abs=0.05)
    assert (test["df"], test["p"]) == (df, pytest.approx(chi2.sf(test["LR"], df)))
    assert test["p"] < 0.01
    shares = fit.group_shares_["share"].groupby("group").min()
    assert shares.tolist() == pytest.approx(
        made[2].groupby("group")["second"].mean().tolist(), abs=0.04
    )
    assert "the classes are the same in each" in str(fit.summary())
    fit.save(tmp_path / "model")
    assert mixreg.load(tmp_path / "model").group_test_.equals(fit.group_test_)
    table, _, others = (made := study())[part], *made[1:]
    weights = np.random.default_rng(0).uniform(0.1, 2, len(table))
    test = estimator.fit(table, sample_weight=weights, group=others["group"]).group_test_.iloc[1]
    assert test["p"] > 0.05
    assert test["scaling"] == pytest.approx(np.mean(weights**2) / weights.mean() ** 2, rel=0.15)


@pytest.mark.parametrize("weighted", [False, True])
def test_supplemented_em_gives_groups_the_errors_of_louis_information(weighted, study):
    _, table, others = study(600)
    weights = np.random.default_rng(0).uniform(0.1, 2, 600) if weighted else None
    ours, general = (
        each.fit(table, sample_weight=weights, group=others["group"])
        for each in (Mclust(2, "VVI"), Mixture(2, families="normal", n_init=6))
    )
    for name in ("share", "se"):
        expected = sorted(general.group_shares_[name])
        assert sorted(ours.group_shares_[name]) == pytest.approx(expected, rel=2e-3)
    means = [each.group_estimates_.query("parameter == 'mean'")["se"] for each in (ours, general)]
    assert sorted(means[0]) == pytest.approx(sorted(means[1]), rel=2e-3)
    scalings = [each.group_test_["scaling"].iloc[1] for each in (ours, general)]
    assert scalings[0] == pytest.approx(scalings[1], rel=2e-3)
