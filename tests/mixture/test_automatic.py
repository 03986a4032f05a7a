"""The choice of families, and of joint blocks. Run with a number of rows, it tries 10 seeds."""

import json
import sys

import numpy as np
import pandas as pd
import pytest

import mixreg
from mixreg import Mixture


def lognormal(generator, n):
    return np.exp(generator.normal(size=(n, 3)))


def correlated_lognormal(generator, n):
    return np.exp(generator.multivariate_normal(np.zeros(3), 0.4 * np.eye(3) + 0.6, n))


def overdispersed(generator, n):
    return generator.negative_binomial([1, 2, 1.5], [0.15, 0.2, 0.3], (n, 3))


def heavy_tails(generator, n):
    return generator.normal(size=(n, 3)) / np.sqrt(generator.chisquare(3, (n, 1)) / 3)


def correlated_heavy_tails(generator, n):
    return heavy_tails(generator, n) @ np.linalg.cholesky(0.4 * np.eye(3) + 0.6).T


def independent_heavy_tails(generator, n):
    return generator.standard_t(3, (n, 3))


def two_groups_and_zeros(generator, n):
    groups = generator.normal(size=(n, 2)) + 4 * (generator.random((n, 1)) < 0.4)
    return np.column_stack([groups, generator.lognormal(3, 1, n) * (generator.random(n) > 0.6)])


SHAPES = [
    *(lognormal, correlated_lognormal, overdispersed),
    *(heavy_tails, correlated_heavy_tails, independent_heavy_tails, two_groups_and_zeros),
]


def table_and_truth(shape, n, seed):
    table = pd.DataFrame(shape(np.random.default_rng(seed), n), columns=[*"abc"])
    return table, 2 if shape is two_groups_and_zeros else 1


@pytest.mark.parametrize("shape", SHAPES)
def test_shape_is_not_mistaken_for_groups(shape):
    table, truth = table_and_truth(shape, 500, seed=0)
    fit = Mixture([truth, truth + 1], n_init=2, max_iter=60).fit(table)
    assert fit.n_components_ == truth
    assert bool(fit.joint_) == shape.__name__.startswith(("correlated", "heavy"))


def of_every_kind(n):
    generator = np.random.default_rng(0)
    second = generator.random(n) < 0.4
    pair = generator.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], n) + 2 * second[:, None]
    columns = {
        "normal": pair[:, 0],
        "lognormal": np.exp(pair[:, 1]),
        "t": generator.standard_t(3, n) + 3 * second,
        "gamma": generator.gamma(0.8, 1 + 4 * second),
        "poisson": generator.poisson(3 + 5 * second),
        "negative-binomial": generator.negative_binomial(2, 0.4 - 0.2 * second),
        "zero-inflated-poisson": generator.poisson(6 + second) * (generator.random(n) < 0.6),
        "zero-inflated-gamma": generator.gamma(1, 30, n) * (generator.random(n) < 0.4),
        "zero-inflated-normal": generator.normal(0, 30, n) * (generator.random(n) < 0.4),
        "ordinal": 1 + generator.binomial(4, 0.4 + 0.2 * second),
        "categorical": np.where(second, 1 + 2 * (generator.random(n) < 0.5), 2),
    }
    return pd.DataFrame(columns).mask(generator.random((n, len(columns))) < 0.03)


def test_each_column_gets_the_family_that_made_it():
    table = of_every_kind(2500)  # More than the search's sample.
    fit = Mixture(2, n_init=3).fit(table)
    assert fit.families_ == {name: name for name in table}
    assert fit.joint_ == {("normal", "lognormal"): "EEE"}
    assert fit.family_choices_.loc["t", "next best"] == "normal"
    assert (fit.family_choices_["lead in BIC"] > 0).all()
    assert "normal and lognormal were multivariate normal" in fit.summary().methods


def test_the_choice_follows_the_weights_and_not_the_units():
    generator = np.random.default_rng(0)
    y = np.append(generator.lognormal(0, 0.5, 400), generator.uniform(0.01, 0.2, 100))
    weights = np.repeat([1, 1e-4], [400, 100])
    assert Mixture(1).fit(y[:, None]).families_ != {"V1": "lognormal"}
    assert Mixture(1).fit(y[:, None], sample_weight=weights).families_ == {"V1": "lognormal"}
    y[:2] = 0
    leads = [Mixture(1).fit(y[:, None] * unit).family_choices_ for unit in (1e-6, 1e6)]
    pd.testing.assert_frame_equal(*leads, atol=0.01)


def test_a_tally_gets_the_families_of_the_rows_that_it_counts():
    tally = pd.DataFrame({"stars": [1, 2, 3, 4, 5], "n": [30, 5, 40, 8, 20]})
    assert Mixture(1).fit(tally, sample_weight="n").families_ == {"stars": "categorical"}


def test_ratings_and_bands_are_answers_and_incomes_are_measurements():
    generator = np.random.default_rng(0)
    table = pd.DataFrame({"income": generator.gamma(3, 2000, 250).round()})
    table["rating"] = generator.binomial(10, generator.beta(4, 2, 250))
    table["age"] = 17.5 + 5 * generator.integers(9, size=250)
    assert table.nunique().min() > 7
    assert [*Mixture(1).fit(table).families_.values()] == ["gamma", "categorical", "categorical"]


@pytest.mark.parametrize("seed", [6, 9])
def test_a_class_that_is_collapsing_does_not_decide_the_families(seed):
    generator = np.random.default_rng(seed)
    piled = generator.random(600) < 0.2
    income = np.where(piled, 0.25, generator.gamma(3, 0.2, 600).round(1) + 0.05)
    table = pd.DataFrame({"income": income, "visits": generator.negative_binomial(0.5, 0.15, 600)})
    fit = Mixture([1, 2, 3], n_init=2, max_iter=50).fit(table)
    assert fit.families_["visits"] == "negative-binomial"
    assert not (fit.family_choices_["lead in BIC"] < -6).any()


def test_the_command_needs_no_options_and_scores_new_customers(cli, tmp_path):
    table = of_every_kind(700)[["normal", "gamma", "poisson", "categorical"]]
    table["categorical"] = table["categorical"].map({1: "basic", 2: "gold", 3: "trial"})
    table[:500].to_csv(old := tmp_path / "customers.csv", index=False)
    table[500:].to_csv(new := tmp_path / "new.csv", index=False)
    status, out, _ = cli("fit", "mixture", old, "--json", "--out", tmp_path / "run")
    assert (status, json.loads(out)["n_components"]) == (0, 2)
    assert "Families chosen by BIC" in (tmp_path / "run" / "report.html").read_text()
    assert cli("predict", tmp_path / "run" / "model.mixreg", new)[0] == 0
    labels = mixreg.load(tmp_path / "run" / "model.mixreg").predict(table[500:])
    assert (labels == (table["categorical"][500:] != "gold")).mean() > 0.95


def test_a_long_table_reaches_the_maximum_that_the_true_classes_lead_to(customers):
    table, second = customers(7000)
    settings = {"families": {"spend": "normal", "visits": "poisson", "wait": "gamma"}}
    table = table.drop(columns="age")
    fits = [Mixture(2, n_init=6, n_jobs=n_jobs, **settings).fit(table) for n_jobs in (1, 2)]
    assert fits[0].loglik_ == pytest.approx(
        Mixture(init=second, **settings).fit(table).loglik_, 1e-12
    )
    assert (fits[0].parameters_ == fits[1].parameters_).all()
    assert fits[0].n_recurred_ == 5


if __name__ == "__main__":
    for shape in SHAPES:
        cases = [table_and_truth(shape, int(sys.argv[1]), seed) for seed in range(10)]
        found = [Mixture().fit(table).n_components_ for table, _ in cases]
        print(f"{shape.__name__}: {found.count(cases[0][1])} of 10, {found}", flush=True)
