import csv

import pytest

QUICK = ("fit", "kmeans", "acidity", "--out")


def test_results_are_replaced_only_when_asked(cli, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    status, out, errors = cli(*QUICK, tmp_path)
    assert (status, out) == (2, "")
    assert "--overwrite" in errors
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert cli(*QUICK, tmp_path, "--overwrite")[0] == 0
    assert (tmp_path / "report.html").read_text("utf-8").startswith("<!DOCTYPE html>")


def test_the_input_is_never_replaced(cli, tmp_path):
    (path := tmp_path / "clusters.csv").write_text("x\n1\n2\n9\n")
    assert cli("fit", "kmeans", path, "--out", tmp_path, "--overwrite")[0] == 2
    assert path.read_text() == "x\n1\n2\n9\n"


@pytest.mark.parametrize(("fault", "status"), [(KeyboardInterrupt, 130), (OSError("disk full"), 2)])
def test_an_interrupted_run_changes_nothing(cli, tmp_path, monkeypatch, fault, status):
    def write_half(path, **_):
        path.write_text("<html>")
        raise fault

    monkeypatch.setattr("mixreg.report.page.write_page", write_half)
    (tmp_path / "clusters.csv").write_text("old")
    assert cli(*QUICK, tmp_path, "--overwrite")[0] == status
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"clusters.csv": "old"}


def test_names_stay_text_in_a_spreadsheet(cli, tmp_path):
    names = ["=1+1", "@sum", "-2+3", "+a", "-5", "東京", 'a "b", c']
    with (path := tmp_path / "odd.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [("=who", "cluster", "x"), *((n, "old", i**2.5) for i, n in enumerate(names))]
        )
    assert cli("fit", "kmeans", path, "--labels", "cluster", "--out", tmp_path)[0] == 0
    with (tmp_path / "clusters.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["row", "'=who", "cluster (input)", "cluster"]
    assert [row[1] for row in rows] == ["'=1+1", "'@sum", "'-2+3", "'+a", "-5", "東京", 'a "b", c']


def test_clusters_of_variables_list_the_columns(cli, tmp_path):
    assert cli("fit", "hclust", "USArrests", "--variables", "--out", tmp_path)[0] == 0
    lines = (tmp_path / "clusters.csv").read_text().splitlines()
    assert [line.split(",")[0] for line in lines[1:]] == [
        '"Murder"',
        '"Assault"',
        '"UrbanPop"',
        '"Rape"',
    ]
