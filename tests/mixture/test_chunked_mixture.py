"""`Mixture` on Dask tables, whose sample is made small here."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import mixreg
from mixreg import InputError, LatentProfile, Mixture


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr("mixreg.data.chunks.SAMPLE_ROWS", 300)


def test_chunks_give_the_fit_in_memory(customers, strangers):
    table = customers(1200, gaps=0.1)[0]
    table = table.assign(
        stars=(table["spend"] // 20).clip(2, 4),
        paid=(table["age"] - 0.2).clip(0) ** 2,
        calls=(5 * table["wait"]) // 1,
    )
    table.loc[700, "plan"], table.loc[5] = "rare", np.nan
    families = {("spend", "age"): "VVV", "wait": "waiting", "stars": "ordinal", "visits": "poisson"}
    families |= {"paid": "zero-inflated-gamma", "calls": "negative-binomial"}
    chunks = dd.from_pandas(table, npartitions=3)
    ours, whole = (Mixture(2, families=families, n_init=2).fit(each) for each in (chunks, table))
    assert ours.is_sampled
    assert (ours.bic_, ours.n_incomplete_) == pytest.approx(
        (whole.bic_, whole.n_incomplete_), 1e-10
    )
    pd.testing.assert_frame_equal(ours.estimates_, whole.estimates_, rtol=1e-3, atol=1e-5)
    assert (
        ours.labels_.tolist() == whole.labels_.tolist() == ours.predict(chunks).compute().tolist()
    )
    assert ours.summary().facts["Rows"] == len(ours.row_results()) == 1200
    with pytest.raises(InputError, match="needs every row in memory"):
        ours.three_step()


def surveyed(customers, n=900):
    """With rows that have no weight, no covariate or no value, and a category only they hold."""
    table, generator = customers(n, gaps=0.1)[0], np.random.default_rng(1)
    table = table.assign(weight=generator.uniform(0.5, 2, n), school=np.arange(n) % 30)
    table.loc[7, ["spend", "visits", "plan"]], table.loc[20:30, "age"] = np.nan, np.nan
    table.loc[40:50, "weight"], table.loc[[45, 25], "plan"] = 0, "unused"
    return table.assign(region=table["school"] % 2).set_axis(np.arange(n) * 3)


@pytest.mark.parametrize(
    ("roles", "results"),
    [
        ({"sample_weight": "weight", "covariates": "age"}, ["covariate_tests_"]),
        ({"sample_weight": "weight", "psu": "school", "outcomes": "wait"}, ["outcomes_"]),
        ({"covariates": ["age"], "group": "region"}, ["group_test_", "group_estimates_"]),
    ],
)
def test_weights_covariates_and_designs_are_as_in_memory(customers, roles, results):
    table = surveyed(customers)[["spend", "visits", "plan", *np.hstack([*roles.values()]).tolist()]]
    chunks, settings = dd.from_pandas(table, npartitions=2), {"n_init": 2, "tol": 1e-9}
    settings["families"] = {"spend": "normal", "visits": "poisson"}
    ours, whole = (Mixture(2, **settings).fit(each, **roles) for each in (chunks, table))
    assert ours.is_sampled
    assert (ours.notes_, ours.bic_) == (whole.notes_, pytest.approx(whole.bic_, 1e-10))
    assert ours.posteriors_ == pytest.approx(whole.posteriors_, abs=1e-4)
    assert ours.labels_.tolist() == whole.labels_.tolist()
    for name in ["estimates_", *results]:
        pd.testing.assert_frame_equal(getattr(ours, name), getattr(whole, name), rtol=1e-3)
    assert ours.predict(chunks[chunks["plan"] != "unused"]).compute().max() == 1
    assert ours.summary().facts["Rows"] == 900


@pytest.mark.parametrize("n", [200, 900])
def test_weights_as_values_in_an_open_search(customers, n):
    table = customers(n)[0][["spend", "age"]].assign(n=1 + np.arange(n) % 2)
    chunks = dd.from_pandas(table, npartitions=2)
    model = LatentProfile(n_init=2, variances="varying", max_iter=9, tol=1e-3)
    ours = model.fit(chunks, sample_weight=chunks["n"])
    assert (ours.n_used_, [*ours.families_]) == (1.5 * n, ["spend", "age"])
    assert ours.weights_ @ ours.means_ == pytest.approx(
        np.average(table[["spend", "age"]], axis=0, weights=table["n"]), abs=0.05
    )


def test_the_choice_of_families_sees_every_value(customers):
    table = customers(1200)[0][["wait", "spend"]]
    table.loc[[700, 1100], "wait"] = [0, -1]
    chunks = dd.from_pandas(table, npartitions=3)
    assert Mixture(1).fit(chunks).families_["wait"] in ("normal", "t")
    with pytest.raises(InputError, match=r"positions from 0.*'wait' holds 0.0 in row .*\(700\)"):
        Mixture(1, families="gamma").fit(chunks)
    with pytest.raises(InputError, match="bootstrap needs a table in memory"):
        Mixture(1, bootstrap=9).fit(chunks)
    assert LatentProfile(1).fit(chunks).means_[0] == pytest.approx(table.mean().tolist())


def test_a_parquet_folder_at_the_command_line(customers, cli, tmp_path):
    table = customers(900)[0][["spend", "visits", "plan", "age"]].assign(n=2)
    dd.from_pandas(table, npartitions=2).to_parquet(tmp_path / "parts", write_index=False)
    words = "-k", "2", "--n-init", "2", "--covariates", "age", "--weights", "n", "--json"
    status, out, error = cli("fit", "mixture", tmp_path / "parts", *words, "--out", tmp_path / "a")
    assert status == 0, error
    whole = Mixture(2, n_init=2).fit(table, sample_weight="n", covariates="age")
    assert mixreg.load(tmp_path / "a" / "model.mixreg").bic_ == pytest.approx(whole.bic_)
    assert "odds ratios" in out
