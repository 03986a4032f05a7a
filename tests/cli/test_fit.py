import io
import json
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import mixreg
from mixreg import Method, registry
from mixreg.cli.main import main


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.fixture
def cities(tmp_path):
    table = mixreg.datasets.load("USairpollution").rename_axis("City")
    path = tmp_path / "cities.csv"
    path.write_text("Air pollution in 41 US cities\n\n" + table.to_csv(sep=";", decimal=","))
    return path


def test_the_cities_go_from_a_semicolon_file_to_a_report(cli, cities, tmp_path):
    status, out, _ = cli("fit", "hclust", cities, "-k", 3, "--standardize", "--out", tmp_path / "o")
    assert status == 0
    assert "Not used: City (names the rows)" in out
    rows = pd.read_csv(tmp_path / "o" / "clusters.csv", index_col="City")
    assert rows["row"].tolist() == list(range(1, 42))
    assert rows["cluster"].value_counts().tolist() == [32, 8, 1]  # As R's cutree gives.
    assert rows.loc["Chicago", "cluster"] == 3
    page = (tmp_path / "o" / "report.html").read_text("utf-8")
    for part in ("Dendrogram", "Members", "Box plots", "\nChicago</p>", "Rousseeuw"):
        assert part in page


def test_json_from_standard_input(cli, monkeypatch):
    text = mixreg.datasets.load("iris").to_csv()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    result = strict_json(cli("fit", "mclust", "-", "-k", "1-3", "--labels", "species", "--json")[1])
    assert (result["n_rows"], result["sizes"], result["errors"]) == (150, [50, 100], 50)
    assert result["bic"] == pytest.approx(-561.728462)
    assert result["columns"] == ["Sepal.Length", "Sepal.Width", "Petal.Length", "Petal.Width"]


def test_a_range_of_k_with_gap_and_stability(cli):
    words = ("-k", "1-4", "--standardize", "--gap", 5, "--stability", 5, "--json")
    result = strict_json(cli("fit", "kmeans", "faithful", *words)[1])
    assert (len(result["sizes"]), result["gap_k"]) == (2, 2)
    assert result["elbow"][0]["within_ss"] == pytest.approx(271 * 2)
    assert result["elbow"][0]["silhouette"] is None
    assert min(result["stability"]) > 0.95


def test_rows_with_gaps_are_refused_or_keep_their_place(cli, tmp_path):
    (path := tmp_path / "gaps.csv").write_text("x,y\n1,1.5\nNA,2\n1.2,1\n9,9\n9.5,9\n")
    status, _, errors = cli("fit", "kmeans", path)
    assert status == 2
    assert "row 2" in errors
    assert "--drop-incomplete" in errors
    assert cli("fit", "kmeans", path, "--drop-incomplete", "--out", tmp_path)[0] == 0
    clusters = pd.read_csv(tmp_path / "clusters.csv")["cluster"]
    assert clusters.isna().tolist() == [False, True, False, False, False]
    assert clusters[0] == clusters[2] != clusters[3] == clusters[4]


def test_a_classifiers_validated_error_leads(cli):
    status, out, _ = cli("fit", "lda", "iris", "--labels", "Species")
    assert status == 0
    assert "3 errors in 150 rows" in out.split("\n\n")[1]  # As MASS::lda(CV = TRUE) gives.


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("kmeans", "nowhere.csv"), "There is no file"),
        (("kmeans", "iris", "--columns", "Petal.Widht"), "Did you mean 'Petal.Width'"),
        (("kmeans", "iris", "--columns", "Species"), "'Species' holds text"),
        (("kmeans", "gss82"), "no column that this method can use"),
        (("kmeans", "iris", "--columns", "Species", "--labels", "Species"), "another use"),
        (("nothing", "iris"), "There is no method"),
    ],
)
def test_bad_input_has_status_two_and_a_cause(cli, words, message):
    status, out, errors = cli("fit", *words)
    assert (status, out) == (2, "")
    assert message in errors


class Halves:
    """A stranger's estimator: no base class, and a setting named as one of the command's."""

    seen: ClassVar[dict] = {}

    def __init__(self, n_groups=2, columns=0, random_state=None):
        self.n_groups, self.columns, self.random_state = n_groups, columns, random_state

    def fit(self, X, y=None, sample_weight=None, extras=None):
        if self.n_groups > 9:
            raise ValueError("too many groups")
        self.seen.update(
            X=X, y=y, sample_weight=sample_weight, extras=extras, seed=self.random_state
        )
        ranks = np.asarray(X)[:, self.columns].argsort(kind="stable").argsort()
        self.labels_ = ranks * self.n_groups // len(X)
        self.undefined_ = np.nan
        return self


class Stranger:
    @mixreg.hookimpl
    def mixreg_methods(self):
        return [
            Method("Halves", Halves, k_parameter="n_groups"),
            Method("TheirDBSCAN", "sklearn.cluster:DBSCAN"),
            Method("TheirMixture", "sklearn.mixture:GaussianMixture", k_parameter="n_components"),
            Method("TheirBayes", "sklearn.naive_bayes:GaussianNB", kind="classifier"),
            Method("TheirKernel", "sklearn.neighbors:KernelDensity", kind="density"),
        ]


@pytest.fixture
def stranger():
    with registry.registered(Stranger(), "stranger"):
        yield


@pytest.mark.usefixtures("stranger")
class TestAStrangersEstimator:
    def test_it_gets_the_columns_that_the_options_name(self, cli):
        words = ("--weights", "wind", "--extras", "SO2", "temp", "--labels", "predays")
        more = ("--halves-columns", 1, "-k", 3, "--standardize", "--stability", 2, "--json")
        result = strict_json(cli("fit", "halves", "USairpollution", *words, *more)[1])
        assert (result["sizes"], result["undefined"]) == ([14, 14, 13], None)
        seen = Halves.seen
        assert seen["X"].columns.tolist() == ["manu", "popul", "precip"]
        assert seen["X"].abs().max(axis=None) < 6
        assert (seen["y"], seen["seed"], seen["sample_weight"].name) == (None, 1, "wind")
        assert seen["extras"].columns.tolist() == ["SO2", "temp"]

    def test_its_refusal_is_bad_input(self, cli):
        status, _, errors = cli("fit", "halves", "iris", "-k", 10)
        assert status == 2
        assert errors.endswith("error: Halves: too many groups\n")

    @pytest.mark.parametrize(
        ("method", "columns"),
        [
            ("theirdbscan", ["cluster"]),
            ("theirmixture", ["cluster", "uncertainty", "probability_1"]),
            ("theirbayes", ["predicted", "probability_setosa"]),
            ("theirkernel", []),
        ],
    )
    def test_it_gets_a_report(self, cli, tmp_path, method, columns):
        words = ("--columns", "Petal.Length:Petal.Width", "--labels", "Species", "--out", tmp_path)
        status, _, errors = cli("fit", method, "iris", *words)
        assert status == 0
        assert "could not be drawn" not in errors
        rows = pd.read_csv(tmp_path / "clusters.csv")
        assert (len(rows), rows.columns[2 : 2 + len(columns)].tolist()) == (150, columns)

    def test_it_joins_the_comparison(self, cli, tmp_path):
        words = ("-k", "2-3", "--standardize", "--json", "--out", tmp_path)
        result = strict_json(cli("compare", "faithful", *words)[1])
        assert result["k"] == 2
        methods = set(pd.read_csv(tmp_path / "comparison.csv")["method"])
        assert methods >= {"Halves", "TheirMixture", "KMeans", "Mclust", "HClust average"}
        assert set(pd.read_csv(tmp_path / "clusters.csv")["cluster"]) == {1, 2}


def test_compare_takes_a_list_of_methods_with_or_without_k(capsys):
    assert (
        main(["compare", "faithful", "--standardize", "--methods", "kmeans,hdbscan", "--json"]) == 0
    )
    table = json.loads(capsys.readouterr().out)["table"]
    assert [row["k"] for row in table if row["method"] == "HDBSCAN"] == [2]


def test_a_long_table_keeps_its_person_and_wave_in_the_results(tmp_path):
    answers = pd.DataFrame(np.random.default_rng(0).integers(2, size=(80, 4)), columns=list("abcd"))
    table = answers.assign(person=np.arange(80) // 2, year=[2020, 2021] * 40)
    table.to_csv(path := tmp_path / "long.csv", index=False)
    options = ["-k", "2", "--id", "person", "--wave", "year", "--out", str(tmp_path)]
    assert main(["fit", "latenttransition", str(path), *options]) == 0
    keys = ["person", "year"]
    assert pd.read_csv(tmp_path / "clusters.csv")[keys].equals(table[keys])


def test_a_method_without_weights_says_so(cli):
    status, _, errors = cli("fit", "hclust", "faithful", "--weights", "waiting")
    assert status == 2
    assert "HClust takes no weights" in errors


def test_weights_are_not_called_unused(cli):
    words = "fit kmeans USArrests -k 2 --weights UrbanPop --exclude Rape"
    out = cli(*words.split())[1]
    assert "In other roles: UrbanPop (weights)." in out
    assert "Rape (excluded)" in out.split("Not used:")[1]
