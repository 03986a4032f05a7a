"""What a notebook shows, in a real kernel."""

from itertools import chain, islice

import nbformat
import pytest
from nbclient import NotebookClient

import mixreg

FIT = "import mixreg; fit = mixreg.KMeans(2).fit(mixreg.datasets.load('faithful'))"
OWN_PLOT = "import matplotlib.pyplot as plt; plt.plot([1, 2]);"


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Runs a notebook in a new kernel, and returns the outputs of each cell of code."""
    monkeypatch.delenv("MPLBACKEND")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    def run(notebook):
        NotebookClient(notebook).execute()
        return [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]

    return run


def notebook_of(*cells):
    return nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code) for code in cells])


def n_pictures(outputs):
    return sum("image/png" in output.get("data", {}) for output in outputs)


def test_each_figure_appears_once_when_mixreg_draws_the_first(run):
    pictures = {
        FIT: 0,
        "mixreg.write_report(fit, 'report.html');": 0,
        "fit.plot()": 1,
        OWN_PLOT: 1,
        "fit.plot();": 1,
        "fit.plot(); fit.plot()": 2,
        "figure = fit.plot()": 1,
        "figure": 1,
        "_, (left, right) = plt.subplots(1, 2); fit.plot(ax=left)": 1,
        "pass": 0,
    }
    assert list(map(n_pictures, run(notebook_of(*pictures)))) == list(pictures.values())


def test_progress_needs_no_widgets(run):
    slow = """
import sys, time
sys.modules["ipywidgets"] = None
from mixreg.compute.progress import PATIENCE_SECONDS, progress_bar
with progress_bar("Searching", 4) as report:
    time.sleep(PATIENCE_SECONDS + 0.1)
    report(2)
"""
    [outputs] = run(notebook_of(slow))
    shown = "".join(output.text for output in outputs)
    assert "Searching:  50%" in shown
    assert "ipywidgets" not in shown


def test_the_notebook_of_every_example_runs(run, cli):
    """In one kernel, which forgets its variables between them."""
    cells, examples = [], list(mixreg.registry.examples)
    for example in examples:
        assert cli("reproduce", example.name, "--out", f"{example.name}.ipynb")[0] == 0
        lesson = nbformat.read(f"{example.name}.ipynb", as_version=4)
        nbformat.validate(lesson)
        text = "".join(c.source for c in lesson.cells if c.cell_type == "markdown").replace(
            "\\", ""
        )
        printed = [each.printed for group in example.published.values() for each in group]
        assert all(words in text for words in [example.description, *example.notes, *printed])
        cells += ["%reset -f", *(cell.source for cell in lesson.cells if cell.cell_type == "code")]
    outputs = iter(run(notebook_of(*cells)))
    for example in examples:
        _, code, [comparison], *figures = islice(outputs, 3 + len(example.figures))
        assert "Reproduced: " in comparison.data["text/html"], example.name
        assert list(map(n_pictures, figures)) == [1] * len(figures), example.name
        assert not any("Warning" in output.get("text", "") for output in chain(code, *figures))
