"""The bundled data are read exactly, and keep their credits and licences."""

import csv
from importlib.resources import files
from pathlib import Path

import pytest

from mixreg import datasets

FOLDER = files("mixreg.datasets") / "files"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", datasets.names())
def test_floats_are_exact_and_the_set_is_credited(name):
    table, entry = datasets.load(name), datasets.describe(name)
    rows = list(csv.DictReader((FOLDER / f"{name}.csv").read_text("utf-8").splitlines()))
    for column, values in table.select_dtypes(float).items():
        assert values.dropna().tolist() == [float(row[column]) for row in rows if row[column]]

    notice = (FOLDER / "NOTICE.md").read_text("utf-8")
    assert f"| {name}.csv | {entry.credit} | {entry.package} | {entry.licence} |" in notice
    page = (Path(__file__).parents[2] / "docs" / "datasets.md").read_text("utf-8")
    size = f"{len(table):,} x {table.shape[1]}"
    assert f"| `{name}` | {entry.description} | {size} | {entry.credit} | {entry.package} |" in page


def test_no_file_is_uncatalogued_and_the_licence_texts_are_there():
    tables = {file.name for file in FOLDER.iterdir() if file.name.endswith(".csv")}
    assert tables == {f"{name}.csv" for name in datasets.names()}
    for version in (2, 3):
        assert f"Version {version}," in (FOLDER / f"GPL-{version}.txt").read_text("utf-8")[:200]
