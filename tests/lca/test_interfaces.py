"""scikit-learn's protocol, summaries, plots and the command line."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.utils.estimator_checks import check_estimator

from mixreg import LatentClass, LatentTransition
from mixreg.datasets import load


@pytest.mark.parametrize("estimator", [LatentClass, LatentTransition])
def test_scikit_learn_protocol(estimator):
    names = "check_clustering", "check_sample_weight_equivalence_on_dense_data"
    continuous = dict.fromkeys(names, "feeds continuous data to a categorical model")
    check_estimator(estimator(2, n_init=2), expected_failed_checks=continuous, on_skip=None)


def test_summary_and_plots_keep_users_text(survey, panel):
    items, others = survey(300)
    items = items.rename(columns={"A": r"$\oops$ <b>"}).replace({"B": {0: "$no^$", 1: "$yes_$"}})
    classes = LatentClass([1, 2], covariate_method="ML", bootstrap=9)
    classes.fit(items, covariates=others["x"], outcomes=others["z"])
    waves = LatentTransition([1, 2], equal_items=False).fit(panel(200))
    for fit in (classes, waves):
        summary = fit.summary()
        assert summary.headline.startswith("BIC chose 2 latent classes")
        assert "<b>" not in summary._repr_html_()
        for reference in summary.references:
            assert reference.split(",")[0] in summary.methods
        for kind in fit.plot_kinds():
            fit.plot(kind, figure=Figure()).savefig(io.BytesIO(), format="png", dpi=30)
    assert len(classes.summary().references) == 5


def test_plots_show_the_estimates(carcinoma, panel):
    fit = LatentClass(3).fit(carcinoma)
    panels = fit.plot("profiles", figure=Figure(), items="A").axes
    assert [bar.get_width() for bar in panels[1].patches] == pytest.approx(
        fit.item_probabilities_["A"].loc[2].tolist()
    )
    fit = LatentTransition(2).fit(panel(200))
    axes = fit.plot(figure=Figure()).axes[0]
    heights = [bar.get_height() for bar in axes.patches]
    assert heights == pytest.approx(fit.prevalences_.to_numpy().T.ravel())
    assert len(axes.collections) == 8


def test_latent_classes_from_the_command_line(cli, tmp_path):
    words = "fit", "latentclass", "cheating", "-k", "1-2", "--covariates", "GPA", "--json"
    status, out, _ = cli(*words, "--out", tmp_path / "run")
    assert status == 0
    assert json.loads(out)["loglik"] == pytest.approx(-429.6384, abs=5e-5)
    assert len(pd.read_csv(tmp_path / "run" / "clusters.csv")) == 319
    assert "Item probabilities" in (tmp_path / "run" / "report.html").read_text()


def test_transitions_from_the_command_line(cli, tmp_path, panel):
    wide = panel(100).rename_axis("person").reset_index()
    long = pd.wide_to_long(wide, list("abcd"), "person", "year", "_").reset_index()
    expected = LatentTransition(2).fit(wide.drop(columns="person")).loglik_
    for table, options in (
        (wide, ["--names", "person"]),
        (long.replace({"a": {0: "no", 1: "yes"}}), ["--id", "person", "--wave", "year"]),
    ):
        table.to_csv(tmp_path / "in.csv", index=False)
        status, out, errors = cli(
            "fit", "latenttransition", tmp_path / "in.csv", "-k", 2, "--json", *options
        )
        assert status == 0, errors
        assert np.isclose(json.loads(out)["loglik"], expected)


def test_a_long_item_table_is_printed_whole():
    items = load("election").iloc[:300, :12]
    summary = LatentClass(1).fit(items.join(items.add_prefix("again_"))).summary()
    assert len(summary.tables["Item probabilities"]) == 96
    assert "..." not in str(summary) + summary._repr_html_()
    summary.uncut.clear()
    assert "[96 rows x 1 columns]" in str(summary)
