import numpy as np
import pandas as pd
import pytest

import mixreg
from mixreg.report.outcome import Outcome, outcome_of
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
    assert [sorted(set(box.vertices[:, 0])) for box in boxes] == [[2, 4], [102, 104]]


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
    write_page(tmp_path / "report.html", Outcome(summary, pd.DataFrame, {}), [])
    page = (tmp_path / "report.html").read_text("utf-8")
    assert ("item250" in page, "300 rows" in page) == (bool(uncut), not uncut)


def test_a_missing_folder_is_named(tmp_path, iris):
    with pytest.raises(mixreg.InputError, match=r"Cannot write .*nowhere.report\.html: No such"):
        mixreg.write_report(mixreg.KMeans(2).fit(iris), tmp_path / "nowhere" / "report.html")


def test_codes_and_flags_are_shares_and_not_boxes():
    table = pd.DataFrame({"x": [*range(10), *range(100, 110)], "flag": [0] * 8 + [1] * 12})
    result = mixreg.assess(mixreg.HClust(2).fit(table))
    assert [axes.get_title() for axes in result.plot("boxes").axes] == ["x"]
    [axes] = result.plot("shares").axes
    assert [bar.get_width() for bar in axes.patches] == pytest.approx([0.8, 0, 0.2, 1])
    coded = table.assign(code=np.arange(20) % 3)
    fit = mixreg.Mixture(2, families={"x": "normal", "code": "categorical"}, n_init=2).fit(coded)
    assert mixreg.assess(fit).profiles.measured.tolist() == ["x"]


def test_the_bic_plot_is_on_the_scale_of_the_contenders(iris):
    fit = mixreg.Mclust().fit(iris)
    bics = np.sort(fit.bic_table_.stack().dropna())[::-1]
    low, high = (figure := fit.plot("bic")).axes[0].get_ylim()
    assert bics[-1] < low < bics[9] < bics[0] < high
    assert high - low < (bics[0] - bics[-1]) / 5
    assert figure.legends[0].get_texts()[0].get_text() == "VEV"  # As in R.
    assert fit.plot("bic", zoom=False).axes[0].get_ylim()[0] < bics[-1]


def test_a_wide_table_opens_with_a_picture_of_every_column():
    fit = mixreg.KMeans(2).fit(mixreg.datasets.load("USairpollution"))
    assert outcome_of(fit, fit.data_, "clusterer").plots[0].title.endswith("in two dimensions")


def test_transitions_are_matrices_and_each_wave_has_its_probabilities():
    generator = np.random.default_rng(0)
    state = generator.random((3, 200, 1)) < 0.5
    answers = generator.random((3, 200, 3)) < np.where(state, 0.9, 0.1)
    names = [f"{item}_{wave}" for wave in (1, 2, 3) for item in "abc"]
    fit = mixreg.LatentTransition(2, n_init=3).fit(pd.DataFrame(np.hstack(answers), columns=names))
    matrices = fit.summary().tables["Transition probabilities"]
    np.testing.assert_allclose(matrices.loc["2 → 3"], fit.transitions_[1], atol=5e-5)
    rows = fit.row_results()
    np.testing.assert_array_equal(rows["probability_2_3"], fit.posteriors_[:, 2, 1])
