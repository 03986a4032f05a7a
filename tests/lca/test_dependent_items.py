"""Items that are associated within a class."""

import numpy as np
import pandas as pd
import pytest

import mixreg
from mixreg import InputError, LatentClass, Mixture


@pytest.fixture
def linked(survey):
    """Half of the people repeat their answer to B as that to E."""
    items, others = survey(3000)
    items.loc[::2, "E"] = items["B"]
    return items, others


def test_a_pair_is_one_item_of_its_combinations(linked):
    items, others = linked
    fit = LatentClass(2, dependent=[("B", "E")], n_init=3).fit(items, covariates=others["x"])
    joined = items.drop(columns=["B", "E"]).assign(BE=2 * items["B"] + items["E"])
    other = LatentClass(2).fit(joined[["BE", *"ACDF"]], covariates=others["x"])
    assert (fit.loglik_, fit.n_parameters_) == (pytest.approx(other.loglik_), 16)
    numbers = ["estimate", "se"]
    assert fit.estimates_[numbers].to_numpy() == pytest.approx(
        other.estimates_[numbers].to_numpy(), abs=1e-4
    )
    cells, matrix = other.item_probabilities_["BE"], other.estimate_covariance()
    assert fit.item_probabilities_["B"][1].tolist() == pytest.approx(
        (cells[2] + cells[3]).tolist(), abs=1e-4
    )
    assert fit.item_errors_["B"].at[1, 1] == pytest.approx(
        np.sqrt(matrix.iloc[2:4, 2:4].sum().sum()), rel=1e-3
    )


def test_gaps_in_a_pair_are_summed_over(linked, tmp_path):
    items = linked[0].mask(np.random.default_rng(1).random((3000, 6)) < 0.2)
    fit = LatentClass(2, dependent="B+E", n_init=3).fit(items)
    row = items.dropna().head(1)
    whole = np.exp(fit.score_samples(pd.concat([row.assign(B=0), row.assign(B=1)]))).sum()
    assert np.exp(fit.score_samples(row.assign(B=np.nan))) == pytest.approx(whole)
    model, point, *_ = fit._refittable()[0]
    assert model.scores(
        point, model.rows, model.evaluate(point)[2]
    ) @ model.weights == pytest.approx(0, abs=0.01)
    yes = np.array([table[1] for table in fit.item_probabilities_.values()])
    assert yes == pytest.approx(np.tile([0.25, 0.75], (6, 1)), abs=0.05)
    assert len(residuals := fit.bivariate_residuals()) == 14
    assert residuals["residual"].max() < 4
    drawn = fit.sample(5000)[0]
    assert (drawn["B"] == drawn["E"]).mean() == pytest.approx(0.5 + 0.625 / 2, abs=0.03)
    assert "Joint probabilities" in str(fit.summary())
    fit.save(tmp_path / "model")
    assert mixreg.load(tmp_path / "model").predict_proba(items) == pytest.approx(fit.posteriors_)


@pytest.mark.parametrize("names", ["BE", "BEA"])
def test_a_joint_block_in_mixture_is_the_same_model(linked, names):
    items = linked[0].mask(np.random.default_rng(1).random((3000, 6)) < 0.2)
    items.loc[::7, "E"] += 1
    weights = np.random.default_rng(2).uniform(1, 2, 3000)  # Both then use the sandwich.
    packed = LatentClass(2, dependent=[tuple(names)], n_init=3).fit(items, sample_weight=weights)
    fit = Mixture(2, families={tuple(names): "categorical"}, n_init=3, tol=1e-12)
    fit.fit(items, sample_weight=weights)
    assert fit.bic_ == pytest.approx(packed.bic_, abs=1e-6)
    first = fit.estimates_.query("variable == 'B'")
    for name, tables in (("estimate", packed.item_probabilities_), ("se", packed.item_errors_)):
        assert first[name].tolist() == pytest.approx(tables["B"].to_numpy().ravel(), rel=1e-3)
    assert "P(1 | B = 0)" in str(fit.summary())
    drawn = fit.sample(5000)[0]
    assert (drawn["B"] == drawn["E"]).mean() == pytest.approx(0.72, abs=0.04)


def test_a_large_residual_names_its_remedy(linked):
    assert "--dependent B+E" in str(LatentClass(2, n_init=3).fit(linked[0]).summary())
    assert "--dependent" not in str(
        LatentClass(2, dependent="B+E", n_init=3).fit(linked[0]).summary()
    )


def test_a_freed_pair_needs_no_extra_class(linked, cli, tmp_path):
    assert LatentClass([2, 3]).fit(linked[0]).n_classes_ == 3
    linked[0].to_csv(data := tmp_path / "data.csv", index=False)
    status, out, _ = cli(
        "fit", "latentclass", data, "-k", "2-3", "--dependent", "B+E", "--n-init", "3"
    )
    assert (status, "BIC chose 2" in out) == (0, True)


@pytest.mark.parametrize(
    ("dependent", "message"),
    [
        ("A+Z", "names 'Z'"),
        ("A", "two or more"),
        (["A+B", "B+C"], "in one set"),
        ([*"ABCDE"], "over 128"),
    ],
)
def test_bad_sets(survey, dependent, message):
    with pytest.raises(InputError, match=message):
        LatentClass(2, dependent=dependent).fit(survey(50)[0])


def test_joining_items_can_lose_identification(values):
    fit = LatentClass([1, 2], dependent=[("A", "B"), ("C", "D")], n_init=1).fit(values)
    assert fit.criteria_["identified"].tolist() == [True, False]
