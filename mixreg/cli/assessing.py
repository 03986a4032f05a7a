"""What ``mixreg fit`` says about a fit: the estimator's own account, and the assessments."""

import argparse
from contextlib import suppress
from typing import TYPE_CHECKING

import pandas as pd

from mixreg import InputError, Method
from mixreg.assessment import citations
from mixreg.assessment.choosing_k import GAP_ROWS, elbow, gap_statistic
from mixreg.assessment.estimators import is_tree, k_parameter, settings_of
from mixreg.assessment.resampling import stability, stability_summary
from mixreg.cli.classifiers import validate
from mixreg.cli.data import Prepared
from mixreg.report.outcome import Outcome, Plot, drawing, outcome_of
from mixreg.summary import Summary

if TYPE_CHECKING:
    from mixreg.cli.fit import Fitted


def add_assessment_options(parser: argparse.ArgumentParser) -> None:
    """The assessments that fit the data many times, and so must be asked for."""
    add = parser.add_argument_group("assessment").add_argument
    for flag, text in (
        ("--stability", "each cluster's stability in B bootstrap samples"),
        ("--gap", "the gap statistic, from B reference data sets"),
    ):
        add(flag, nargs="?", const=100, type=int, metavar="B", help=f"{text} (default B: 100)")


def assessed(
    method: Method, fitted: "Fitted", data: Prepared, options: argparse.Namespace
) -> Outcome:
    """Gather the result of a fit."""
    outcome = outcome_of(
        fitted.model,
        data.X,
        method.kind,
        labels=data.labels,
        weights=data.arguments.get("sample_weight"),
    )
    if method.kind == "classifier":
        _add_validation(outcome, fitted, data, options)
    elif method.kind == "clusterer":
        seed = getattr(options, "random_state", 1)
        if fitted.elbow is not None:
            _add_elbow(outcome, fitted.elbow)
            _say_how_k_was_chosen(outcome.summary, fitted.elbow)
        elif is_tree(fitted.fit) and (ks := _ks_given(fitted)):
            with suppress(InputError):  # A tree of variables has no such table.
                _add_elbow(outcome, elbow(fitted.fit, fitted.X, ks))
        if options.gap is not None:
            _add_gap(outcome, fitted, options.gap, seed)
        if options.stability is not None:
            table = stability(
                fitted.fit,
                fitted.X,
                n_resamples=options.stability,
                random_state=seed,
                n_jobs=getattr(options, "n_jobs", None),
                **data.arguments,
            )
            outcome.summary.extend(stability_summary(table, options.stability))
            outcome.values["stability"] = table["jaccard"].tolist()
    return outcome


def _add_validation(
    outcome: Outcome, fitted: "Fitted", data: Prepared, options: argparse.Namespace
) -> None:
    validation = validate(fitted.fit, data, options)
    checked, own = validation.summary(), outcome.summary
    outcome.summary = Summary(own.title, checked.headline, tables=checked.tables)
    checked.headline = ""
    for part in (own, checked):
        outcome.summary.extend(part)
    outcome.values.update(validation.scalars())
    outcome.plots.insert(0, Plot("Confusion table", validation.plot))
    if options.test is None:
        own_rows = outcome.gather_rows
        outcome.gather_rows = lambda: own_rows().assign(
            **{str(name): column.array for name, column in validation.row_results().items()}
        )


def _ks_given(fitted: "Fitted") -> list[int]:
    if fitted.elbow is not None:
        return list(fitted.elbow.index)
    k = settings_of(fitted.fit).get(k_parameter(fitted.fit) or "")
    return k if isinstance(k, list) else []


def _say_how_k_was_chosen(summary: Summary, table: pd.DataFrame) -> None:
    among = f"k = {table.index[0]} to {table.index[-1]}"
    rule = "the highest mean silhouette, passing over any that only cuts off a few rows"
    summary.headline += f" Of {among}, this one has {rule}."
    summary.methods += f" The number of clusters was chosen from {among} as that with {rule}."


def _add_elbow(outcome: Outcome, table: pd.DataFrame) -> None:
    outcome.summary.tables["The number of clusters"] = table
    outcome.values["elbow"] = table.reset_index().to_dict("records")
    draw = drawing("mixreg.plots.assessment:draw_elbow", table)
    outcome.plots.append(Plot("Elbow curve", draw, "A bend, or a peak in silhouette, suggests k."))


def _add_gap(outcome: Outcome, fitted: "Fitted", n_references: int, seed: int) -> None:
    k_max = max(_ks_given(fitted), default=max(8, len(outcome.values["sizes"]) + 1))
    gap = gap_statistic(fitted.fit, fitted.X, k_max, n_references=n_references, random_state=seed)
    summary = gap.summary()
    summary.methods = (
        f"The gap statistic (Tibshirani, Walther and Hastie 2001) used unsquared distances and "
        f"{n_references} uniform reference sets along the principal "
        f"{'components' if gap.n_axes is None else 'coordinates of the distances'}."
    )
    summary.references = [citations.GAP]
    if gap.n_rows < len(fitted.X):
        summary.notes.append(f"The gap statistic is that of a random {GAP_ROWS:,} rows.")
    outcome.summary.extend(summary)
    outcome.values["gap_k"] = gap.k
    outcome.plots.append(
        Plot(
            "Gap statistic",
            drawing("mixreg.plots.assessment:draw_gap", gap),
            "Bars are one standard error.",
        )
    )
