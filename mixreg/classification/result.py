"""The outcome of validation: errors, the confusion table, sensitivity and specificity."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mixreg.arrays import Ints
from mixreg.classification.labels import class_names
from mixreg.summary import Summarised, Summary
from mixreg.words import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Validation(Summarised):
    """What `cross_validate` and `validate_on_test` return.

    Attributes
    ----------
    n_rows, n_errors : int
        The rows that were scored, and those predicted wrongly.
    error_rate : float
        The share of errors.
    confusion : DataFrame
        Counts, with the true class in rows and the predicted class in columns.
    by_class : DataFrame
        Each class's sensitivity and specificity.
    acceptance, membership : DataFrame or None
        For class models: how many rows of each true class each model accepts, and the sensitivity
        and specificity of those decisions.
    predictions : DataFrame
        What was predicted for each row.
    """

    ONLY_CLASS = "target"
    """The name of the class of a one-class model that was given no labels."""

    def __init__(
        self,
        scheme: str,
        classes: Any,
        codes: Ints,
        predictions: pd.DataFrame,
        *,
        n_folds: int | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        self.scheme, self.n_folds, self.notes = scheme, n_folds, list(notes)
        self.predictions = predictions
        self._scored = codes >= 0
        scored = predictions if self._scored.all() else predictions[self._scored]
        truth = pd.Categorical.from_codes(codes[self._scored], pd.Index(class_names(classes)))
        found, kinds = pd.factorize(scored["predicted"])
        predicted = pd.Categorical.from_codes(found, pd.Index(class_names(kinds)))

        prefix = "accepted_"
        names = [name.removeprefix(prefix) for name in scored if str(name).startswith(prefix)]  # type: ignore[attr-defined]
        self.acceptance = self.membership = self.target = None
        if names:
            accepted = scored[[prefix + name for name in names]].eq(True).set_axis(names, axis=1)
            self.acceptance = _acceptance(truth, accepted)
            self.membership = _rates(self.acceptance.iloc[:, :-3], self.acceptance.iloc[:, -1])
        if len(names) == 1:
            # The nearest class would always be the only one, so acceptance is what is scored.
            self.target = names[0]
            sides = pd.Index([self.target, f"not {self.target}"])
            predicted = pd.Categorical.from_codes(1 - accepted[self.target].astype(int), sides)
            truth = pd.Categorical.from_codes((truth != self.target).astype(int), sides)

        self.confusion, self._correct = _confusion(truth, predicted)
        self.by_class = _rates(self.confusion, self.confusion.sum(axis=1))
        self.n_rows, self.n_errors = len(truth), int((~self._correct).sum())
        self.error_rate = self.n_errors / self.n_rows

    def summary(self) -> Summary:
        """The validated error first, then the tables."""
        summary = Summary("Validation", self._headline(), notes=list(self.notes))
        summary.facts = {"Rows validated": self.n_rows, "Errors": self.n_errors}
        summary.facts["Error rate"] = self.error_rate
        summary.tables["Confusion table"] = self.confusion
        if self.target is None:
            summary.tables["Sensitivity and specificity"] = self.by_class
        if self.acceptance is not None and self.membership is not None:
            summary.tables["Rows accepted by each class model"] = self.acceptance
            summary.tables["Sensitivity and specificity of the class models"] = self.membership
        summary.methods = f"The error rate was estimated by {self.scheme}."
        if self.n_folds is not None:
            summary.methods += " Each row was predicted by a model built without it."
        return summary

    def row_results(self) -> pd.DataFrame:
        """`predictions` as ``validated_...`` columns, and whether each was right."""
        correct = pd.array([pd.NA], dtype="boolean").repeat(len(self.predictions))
        correct[self._scored] = self._correct
        return self.predictions.assign(correct=correct).add_prefix("validated_")

    def scalars(self) -> dict[str, Any]:
        """The result as plain values, for JSON."""
        return {
            "validation": self.scheme,
            "n_folds": self.n_folds,
            "n_validated": self.n_rows,
            "n_errors": self.n_errors,
            "error_rate": self.error_rate,
        }

    def plot(self, *, ax: "Axes | None" = None, figure: "Figure | None" = None) -> Any:
        """Draw the confusion table on ``ax``, ``figure`` or a new figure, and return that."""
        from mixreg.classification.plots import confusion
        from mixreg.plots.style import drawn

        return drawn(lambda figure: confusion(self.confusion, figure), figure, ax)

    def _headline(self) -> str:
        how = f"{'On' if self.n_folds is None else 'In'} {self.scheme}"
        if self.target is None:
            errors = counted(self.n_errors, "error")
            return f"{how}: {errors} in {self.n_rows:,} rows ({100 * self.error_rate:.3g}%)."
        (kept, lost), (let_in, kept_out) = self.confusion.to_numpy()
        parts = [f"rejected {lost:,} of {kept + lost:,} members"] if kept + lost else []
        if let_in + kept_out:
            parts.append(f"accepted {let_in:,} of {let_in + kept_out:,} other rows")
        return f"{how}, the model of class '{self.target}' {' and '.join(parts)}."


def _confusion(truth: Any, predicted: Any) -> tuple[pd.DataFrame, Any]:
    """The counts, and which rows are right."""
    names = truth.categories.union(predicted.categories, sort=False)
    rows, columns = (side.set_categories(names).codes.astype(int) for side in (truth, predicted))
    counts = np.bincount(rows * len(names) + columns, minlength=len(names) ** 2)
    table = pd.DataFrame(
        counts.reshape(len(names), -1), names.rename("true"), names.rename("predicted")
    )
    return table, rows == columns


def _acceptance(truth: Any, accepted: pd.DataFrame) -> pd.DataFrame:
    models = accepted.sum(axis=1)
    extras = pd.DataFrame({"(none)": models == 0, "(several)": models > 1, "rows": 1})
    counts = pd.concat([accepted, extras], axis=1).groupby(truth, observed=False).sum()
    return counts.set_axis(truth.categories).rename_axis(index="true", columns="accepted by")


def _rates(counts: pd.DataFrame, sizes: pd.Series) -> pd.DataFrame:
    """For each column's class: the share of its rows that it takes, and of others that it omits."""
    names, table = counts.columns, counts.to_numpy()
    places = counts.index.get_indexer(names)
    rows = np.where(places < 0, 0, sizes.to_numpy()[places])
    own = np.where(places < 0, 0, table[places, range(len(names))])
    with np.errstate(invalid="ignore", divide="ignore"):
        others_taken = (table.sum(axis=0) - own) / (sizes.sum() - rows)
        rates = {"rows": rows, "sensitivity": own / rows, "specificity": 1 - others_taken}
    return pd.DataFrame(rates, names.rename("class"))
