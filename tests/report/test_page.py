import numpy as np
import pandas as pd
import pytest

import mixreg
from mixreg.report.outcome import Outcome
from mixreg.report.page import write_page
from mixreg.summary import Summary


def test_a_report_of_many_rows_is_small_and_says_what_it_sampled(tmp_path):
    X = np.random.default_rng(0).normal(size=(100_000, 3))
    mixreg.write_report(mixreg.KMeans(3, n_init=1).fit(X), path := tmp_path / "report.html")
    page = path.read_text("utf-8")
    assert len(page) < 2_000_000
    assert "Silhouettes are those of a random 5,000 of 100,000 rows" in page
    assert "of 100,000 rows are drawn" in page


def test_a_faulty_plot_costs_only_itself(tmp_path, iris, monkeypatch):
    monkeypatch.setattr(mixreg.KMeans, "plots", {"broken": lambda fit, figure: 1 / 0})
    fit = mixreg.KMeans(2).fit(iris.iloc[:, :1])
    mixreg.write_report(fit, path := tmp_path / "report.html")
    page = path.read_text("utf-8")
    assert "could not be drawn (ZeroDivisionError" in page
    assert 'aria-label="Box plots"' in page
    with pytest.raises(mixreg.InputError, match="overwrite=True"):
        mixreg.write_report(fit, path)


def test_box_plots_show_the_quartiles():
    table = pd.DataFrame({"x": [1.0, 2, 3, 4, 5, 101, 102, 103, 104, 105]})
    figure = mixreg.assess(mixreg.HClust(2).fit(table)).plot("boxes")
    boxes = figure.axes[0].collections[0].get_paths()
    assert [sorted(set(box.vertices[:, 1])) for box in boxes] == [[2, 4], [102, 104]]


def test_notebooks_show_summaries_with_names_as_text(iris):
    fit = mixreg.KMeans(3).fit(iris.rename(columns={"Petal.Length": "<script>"}))
    for html in (fit._repr_mimebundle_()["text/html"], mixreg.assess(fit)._repr_html_()):
        assert "<table" in html
        assert "&lt;script&gt;" in html
        assert "<script>" not in html


@pytest.mark.parametrize("uncut", [[], ["Long"]])
def test_a_long_table_is_cut_unless_the_summary_forbids_it(tmp_path, uncut):
    table = pd.DataFrame({"item": [f"item{i}" for i in range(300)]})
    summary = Summary("A fit", tables={"Long": table}, uncut=uncut)
    write_page(tmp_path / "report.html", Outcome(summary, pd.DataFrame, {}))
    page = (tmp_path / "report.html").read_text("utf-8")
    assert ("item150" in page, "300 rows" in page) == (bool(uncut), not uncut)


def test_a_missing_folder_is_named(tmp_path, iris):
    with pytest.raises(mixreg.InputError, match=r"Cannot write .*nowhere.report\.html: No such"):
        mixreg.write_report(mixreg.KMeans(2).fit(iris), tmp_path / "nowhere" / "report.html")
