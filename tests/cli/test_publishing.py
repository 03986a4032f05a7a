"""The tables, figures and probabilities of --out, and predictions for a folder."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mixreg

QUICK = "fit", "kmeans", "acidity", "--out", "o"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_each_table_and_figure_has_a_file(cli, iris):
    status, out, _ = cli("fit", "kmeans", "iris", "-k", 3, "--out", "o", "--json")
    assert status == 0
    assert len([*Path("o/tables").iterdir()]) == len(json.loads(out)["tables"]) + 1
    page = Path("o/report.html").read_text("utf-8")
    assert len([*Path("o/figures").glob("*.svg")]) == page.count("<figure>") > 0
    means = iris.groupby(pd.read_csv("o/clusters.csv")["cluster"]).mean()
    written = pd.read_csv("o/tables/cluster-means.csv", index_col=0)
    np.testing.assert_allclose(written, means.T, rtol=1e-12)
    assert pd.read_csv("o/tables/fit.csv", index_col="fact").loc["Rows", "value"] == "150"


def test_only_the_replaced_run_s_tables_are_removed(cli):
    assert cli(*QUICK, "-k", "2-3")[0] == 0
    mine = [Path("o/tables/mine.csv"), Path("mine.csv")]
    for path in mine:
        path.write_text("mine")
    record = json.loads(Path("o/run.json").read_text())
    assert "figures/elbow-curve.svg" in record["files"]
    record["files"].append("tables/../../mine.csv")
    Path("o/run.json").write_text(json.dumps(record))
    assert cli(*QUICK, "--overwrite")[0] == 0
    assert not Path("o/figures/elbow-curve.svg").exists()
    assert not Path("o/tables/the-number-of-clusters.csv").exists()
    assert [path.read_text() for path in mine] == ["mine", "mine"]


@pytest.mark.parametrize("name", ["o/tables/fit.csv", "o/figures"])
def test_a_users_file_in_the_way_is_kept(cli, name):
    (path := Path(name)).parent.mkdir(parents=True)
    path.write_text("mine")
    status, _, errors = cli(*QUICK)
    assert (status, path.name in errors) == (2, True)
    assert [each.read_text() for each in Path("o").rglob("*") if each.is_file()] == ["mine"]


@pytest.mark.parametrize(
    "words", ["mclust -k 2 --noise", "modalclust", "densitymclust -k 2", "bayesianmixture"]
)
def test_clusters_csv_has_the_probabilities(cli, monkeypatch, words):
    monkeypatch.setattr("mixreg.report.figures.figures_of", lambda outcome: [])
    method, *more = words.split()
    assert cli("fit", method, "faithful", *more, "--out", "o")[0] == 0
    rows = pd.read_csv("o/clusters.csv")
    shares = rows.filter(like="probability_")
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert shares.idxmax(axis=1).tolist() == [f"probability_{n}" for n in rows["cluster"]]


def test_clusters_csv_has_the_strength_of_membership(cli, monkeypatch):
    monkeypatch.setattr("mixreg.report.figures.figures_of", lambda outcome: [])
    assert cli("fit", "hdbscan", "faithful", "--no-standardize", "--out", "o")[0] == 0
    fit = mixreg.HDBSCAN().fit(mixreg.datasets.load("faithful"))
    np.testing.assert_allclose(pd.read_csv("o/clusters.csv")["probability"], fit.probabilities_)


def test_a_run_that_wrote_no_probabilities_replays(cli, monkeypatch):
    monkeypatch.setattr("mixreg.report.figures.figures_of", lambda outcome: [])
    with monkeypatch.context() as earlier:
        earlier.setattr("mixreg.report.outcome._with_probabilities", lambda rows, *_: rows)
        assert cli("fit", "mclust", "acidity", "-k", 2, "--out", "o")[0] == 0
    assert cli("replay", "o")[:2] == (0, "The result is the same.\n")
    pd.read_csv("o/clusters.csv").drop(columns="uncertainty").to_csv("o/clusters.csv")
    assert cli("replay", "o")[0] == 1


class TestPredictingAFolder:
    @pytest.fixture(autouse=True)
    def parts(self, iris, monkeypatch):
        """Twelve files, so that part.10 must not come before part.2, each read in two goes."""
        monkeypatch.setattr("mixreg.tables.folders.ROWS_AT_ONCE", 8)
        table = iris.assign(name=[f"{'花' if n > 140 else 'flower'} {n}" for n in range(150)])
        table.to_parquet("whole.parquet")
        Path("rows").mkdir()
        Path("rows/_SUCCESS").touch()
        for number, rows in enumerate(np.array_split(np.arange(150), 12)):
            table.iloc[rows].to_parquet(f"rows/part.{number}.parquet", index=True)
        mixreg.Mclust(2, models="EEE").fit(iris).save("model.mixreg")

    def test_it_is_as_for_one_file(self, cli):
        results = [
            cli("predict", "model.mixreg", data, "--names", "name", "--json", "--out", out)[:2]
            for data, out in [("rows", "parts.csv"), ("whole.parquet", "whole.csv")]
        ]
        assert results[0] == results[1]
        assert json.loads(results[0][1])["sizes"] == [50, 100]
        assert Path("parts.csv").read_bytes().startswith(b"\xef\xbb\xbf")
        pd.testing.assert_frame_equal(pd.read_csv("parts.csv"), pd.read_csv("whole.csv"))

    @pytest.mark.parametrize("fault", ["column", "bytes", "value"])
    def test_a_bad_file_is_named_and_nothing_is_written(self, cli, iris, fault):
        bad = iris.iloc[:, 1:] if fault == "column" else iris.replace(5.1, np.inf)
        bad.to_parquet(path := Path("rows/part.7.parquet"))
        if fault == "bytes":
            path.write_text("no")
        status, out, errors = cli("predict", "model.mixreg", "rows", "--out", "new.csv")
        assert (status, out, Path("new.csv").exists()) == (2, "", False)
        assert "part.7.parquet" in errors

    def test_an_empty_folder_is_refused(self, cli):
        Path("empty").mkdir()
        status, _, errors = cli("predict", "model.mixreg", "empty")
        assert (status, "holds no Parquet file" in errors) == (2, True)

    def test_a_person_may_lie_in_several_files(self, cli):
        chicks = mixreg.datasets.load("ChickWeight").sort_values("Time", ignore_index=True)
        chicks.to_parquet("chicks.parquet")
        chicks.to_parquet("chicks", partition_cols=["Time"])
        fit = mixreg.GrowthMixture(2, random=None, n_init=3)
        fit.fit(chicks, outcome="weight", id="Chick", time="Time").save("growth.mixreg")
        parts, whole = (
            cli("predict", "growth.mixreg", d)[:2] for d in ("chicks", "chicks.parquet")
        )
        assert parts == whole
        assert parts[0] == 0

    def test_a_fit_to_the_folder_has_every_rows_probabilities(self, cli, monkeypatch):
        monkeypatch.setattr("mixreg.report.figures.figures_of", lambda outcome: [])
        assert cli("fit", "mclust", "rows", "-k", 2, "--models", "EEE", "--out", "o")[0] == 0
        assert cli("predict", "o", "whole.parquet", "--out", "whole.csv")[0] == 0
        fitted, predicted = (pd.read_csv(name) for name in ("o/clusters.csv", "whole.csv"))
        np.testing.assert_allclose(fitted["probability_2"], predicted["probability_2"], atol=1e-9)
