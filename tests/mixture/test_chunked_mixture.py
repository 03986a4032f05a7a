"""`Mixture` on Dask tables, whose sample is made small here."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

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


def test_the_choice_of_families_sees_every_value(customers):
    table = customers(1200)[0][["wait", "spend"]]
    table.loc[[700, 1100], "wait"] = [0, -1]
    chunks = dd.from_pandas(table, npartitions=3)
    assert Mixture(1).fit(chunks).families_["wait"] in ("normal", "t")
    with pytest.raises(InputError, match=r"positions from 0.*'wait' holds 0.0 in row .*\(700\)"):
        Mixture(1, families="gamma").fit(chunks)
    with pytest.raises(InputError, match="cannot be fitted with sample_weight"):
        Mixture(1).fit(chunks, sample_weight="wait")
    assert LatentProfile(1).fit(chunks).means_[0] == pytest.approx(table.mean().tolist())


def test_a_parquet_folder_at_the_command_line(customers, cli, tmp_path):
    table = customers(900)[0][["spend", "visits", "plan"]]
    dd.from_pandas(table, npartitions=2).to_parquet(tmp_path / "parts", write_index=False)
    words = "-k", "2", "--n-init", "2", "--out", tmp_path / "run"
    status, out, error = cli("fit", "mixture", tmp_path / "parts", *words)
    assert (status, "Family categorical" in out) == (0, True), error
