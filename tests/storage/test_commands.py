import hashlib
import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import cluster

import mixreg
from mixreg.cli import records


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mixreg.report.page.write_page", lambda path, **_: path.touch())
    monkeypatch.setattr("mixreg.report.figures.figures_of", lambda outcome: [])
    table = mixreg.datasets.load("iris")
    table.insert(0, "id", [f"flower {n}" for n in range(150)])
    table.to_csv("iris.csv", index=False)
    return tmp_path


@pytest.fixture
def done(cli):
    def run(line):
        status, out, errors = cli(*line.split())
        assert status == 0, out + errors
        return out

    return run


def edit_record(folder, change):
    path = folder / "out" / "run.json"
    record = json.loads(path.read_text())
    change(record)
    path.write_text(json.dumps(record))


def plugin(**hooks):
    marked = {name: mixreg.hookimpl(lambda self, r=result: r) for name, result in hooks.items()}
    return mixreg.registry.registered(type("Plugin", (), marked)(), "stranger")


class Unsaveable(cluster.KMeans):
    def fit(self, X, y=None):
        self.helper_ = object()
        return super().fit(X)


@pytest.mark.parametrize(
    ("line", "column"),
    [
        ("fit mclust iris.csv -k 3 --models VVV", "cluster"),
        ("fit kmeans iris.csv -k 2-4 --standardize", "cluster"),
        ("fit lda iris.csv --labels Species", "predicted"),
        ("compare iris.csv -k 2-3 --methods kmeans --n-resamples 3", "cluster"),
    ],
)
def test_predict_matches_columns_by_name_and_the_run_replays(done, line, column):
    done(f"{line} --out out")
    pd.read_csv("iris.csv").iloc[::-1, ::-1].assign(extra=1.5).to_csv("new.csv", index=False)
    found = pd.read_csv(io.StringIO(done("predict out/model.mixreg new.csv"))).set_index("id")
    fitted = pd.read_csv("out/clusters.csv").set_index("id")
    assert found[column].to_dict() == fitted[column].to_dict()
    assert "same" in done("replay out")


def test_predict_with_text_answers_and_covariates(done):
    table = mixreg.datasets.load("cheating").dropna()
    table.to_csv("survey.csv", index=False)
    done("fit latentclass survey.csv -k 2 --n-init 3 --covariates GPA --out out")
    done("predict out survey.csv --out new.csv")
    found, fitted = pd.read_csv("new.csv"), pd.read_csv("out/clusters.csv")
    np.testing.assert_allclose(found["probability_2"], fitted["probability_2"], atol=1e-9)


def test_predict_refuses_clearly(done, cli):
    done("fit kmeans iris.csv -k 3 --out out")
    done("fit hclust iris.csv -k 3 --out tree")
    pd.read_csv("iris.csv").rename(columns={"Petal.Width": "w"}).to_csv("new.csv", index=False)
    for line, message in {
        "out new.csv": "lacks 'Petal.Width'",
        "tree iris.csv": "no rule for new ones",
        "iris.csv iris.csv": "not a mixreg model",
        "out iris.csv --out iris.csv --overwrite": "is the input",
        "out iris.csv --out out": "exists",
    }.items():
        status, _, errors = cli("predict", *line.split())
        assert status == 2
        assert message in errors
    renamed = done("predict out new.csv --columns Sepal.Length:w --json")
    assert json.loads(renamed)["sizes"] == [62, 50, 38]  # Fisher's irises, as in every textbook.


def test_z_scores_of_a_plain_estimator_go_into_its_file(done):
    with plugin(mixreg_methods=[mixreg.Method("Plain", cluster.KMeans, k_parameter="n_clusters")]):
        done("fit plain iris.csv -k 3 --standardize --out out")
        done("predict out iris.csv --out new.csv")
        done("replay out")
        labels = mixreg.load("out/model.mixreg").predict(pd.read_csv("iris.csv"))
    expected = pd.read_csv("out/clusters.csv")["cluster"].tolist()
    assert pd.read_csv("new.csv")["cluster"].tolist() == expected == list(labels + 1)


def test_a_fit_that_cannot_be_saved_keeps_its_other_results(done, cli, folder):
    done("fit kmeans iris.csv --out out")
    with plugin(mixreg_methods=[mixreg.Method("Odd", Unsaveable)]):
        status, _, errors = cli("fit", "odd", "iris.csv", "--out", "out", "--overwrite")
    assert status == 0
    assert "helper_" in errors
    assert {p.name for p in folder.glob("out/*")} == {
        "clusters.csv",
        "report.html",
        "run.json",
        "tables",
    }


def test_the_record_and_saved_rows(done, folder):
    done("fit mclust iris.csv -k 2 --seed 7 --r-compat --save-rows --out out")
    record = json.loads((folder / "out/run.json").read_text())
    assert (
        record["data"]["sha256"] == hashlib.sha256((folder / "iris.csv").read_bytes()).hexdigest()
    )
    assert (record["seed"], record["settings"]["n_components"]) == (7, 2)
    assert record["versions"]["numpy"] == np.__version__
    assert len(record["models_searched"]) == 14
    assert mixreg.load("out/model.mixreg").data_.index[0] == "flower 0"


def test_replay_names_what_changed(done, cli, folder, monkeypatch):
    def replay():
        status, out, _ = cli("replay", "out")
        return status, [
            cause for cause in ("data", "version", "result") if f"{cause} changed" in out
        ]

    done("fit kmeans iris.csv -k 3 --out out")
    before = {path: path.read_bytes() for path in folder.glob("**/*.*")}
    for change, expected in [
        (lambda r: r["versions"].update(numpy="1.0"), (0, ["version"])),
        (lambda r: r["result"]["values"].update(inertia=78.0), (1, ["result"])),
        (lambda r: r["settings"].update(n_clusters=4), (1, ["result"])),
    ]:
        edit_record(folder, change)
        assert replay() == expected
        (folder / "out/run.json").write_bytes(before[folder / "out/run.json"])
    assert before == {path: path.read_bytes() for path in folder.glob("**/*.*")}

    rows = pd.read_csv("out/clusters.csv")
    rows.to_csv("out/clusters.csv", index=False, sep=",", lineterminator="\r\n")
    assert replay() == (0, [])
    rows.assign(cluster=[3, *rows["cluster"][1:]]).to_csv("out/clusters.csv", index=False)
    assert replay() == (1, ["result"])
    (folder / "out/clusters.csv").unlink()

    table = pd.read_csv("iris.csv")
    table.to_csv("iris.csv", index=False, sep=";")
    assert replay() == (0, [])
    table.iloc[0, 1] += 0.1
    table.to_csv("iris.csv", index=False)
    assert replay() == (1, ["data", "result"])
    table.iloc[:2].to_csv("iris.csv", index=False)
    assert replay() == (1, ["data"])


def test_replay_follows_moved_files(done, cli, folder, monkeypatch):
    done("fit kmeans iris.csv -k 3 --out out")
    (folder / "moved").mkdir()
    for name in ("out", "iris.csv"):
        (folder / name).rename(folder / "moved" / name)
    done("replay moved/out")
    (folder / "moved/iris.csv").rename("other.csv")
    status, _, errors = cli("replay", "moved/out")
    assert status == 2
    assert "--data" in errors
    done("replay moved/out --data other.csv")


def test_replay_searches_the_models_that_the_run_searched(done, cli):
    model = mixreg.CovarianceModel("NEW", lambda w, n: w / n[:, None, None], lambda g, d: g)
    done("fit mclust iris.csv -k 2 --out out")
    with plugin(mixreg_covariance_models=[model]):
        assert "stranger was not installed" in done("replay out")
        assert json.loads(done("fit mclust iris.csv -k 2 --out new --json"))["model_name"] == "NEW"
    status, out, _ = cli("replay", "new")
    assert status == 1
    assert "There is no covariance model 'NEW'" in out


@pytest.mark.parametrize(
    "fields",
    [
        {"command": ["new-plugin", "x"]},
        {"command": ["fit", "--help"]},
        {"version": records.VERSION + 1},
        {"result": {}},
    ],
)
def test_replay_refuses_a_bad_record(done, cli, folder, fields):
    done("fit kmeans iris --out out")
    edit_record(folder, lambda record: record.update(fields))
    assert cli("replay", "out")[0] == 2


def test_predict_gives_densities_in_the_units_of_the_data(done):
    done("fit densitymclust faithful -k 1 --models VVV --standardize --out out")
    found = pd.read_csv(io.StringIO(done("predict out faithful")))
    table = mixreg.datasets.load("faithful")
    normal = stats.multivariate_normal(table.mean(), table.cov(ddof=0))
    np.testing.assert_allclose(found["log_density"], normal.logpdf(table))
    np.testing.assert_allclose(found["density"], pd.read_csv("out/clusters.csv")["density"])
