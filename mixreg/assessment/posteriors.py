"""What a mixture's posteriors say of its clusters, which distances in raw units cannot."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Floats, Ints
from mixreg.assessment.estimators import on_rows
from mixreg.base import Estimator
from mixreg.mixture.estimators.base import BaseMixture

# Two equal normal groups reach these at 3.3, 2.3 and 1.3 standard deviations apart.
_STRENGTHS = ((0.9, "well"), (0.75, "reasonably"), (0.5, "weakly"), (-np.inf, "hardly"))
_MOST_ROWS_FOR_INTERVALS = 20_000  # Beyond that they take long, and are too short to see.


@dataclass
class Certainty:
    """Each cluster's ``rows``, and their mean ``posterior`` probability of belonging to it."""

    table: pd.DataFrame
    unit: str = "rows"

    @classmethod
    def of(cls, uncertainty: Floats, numbers: Ints, unit: str = "rows") -> "Certainty":
        """For rows in clusters ``numbers``, from 1."""
        groups = pd.Series(1 - uncertainty[numbers > 0]).groupby(numbers[numbers > 0])
        table = pd.DataFrame({"rows": groups.size(), "posterior": groups.mean()})
        return cls(table.rename_axis("cluster"), unit)

    @property
    def error(self) -> float:
        """The share of the rows that the model expects to be in the wrong cluster."""
        return float(np.average(1 - self.table["posterior"], weights=self.table["rows"]))

    def __str__(self) -> str:
        # Against putting every row in the largest cluster: Goodman and Kruskal's λ.
        sizes = self.table["rows"]
        reduction = 1 - self.error / (1 - sizes.max() / sizes.sum())
        words = next(words for least, words in _STRENGTHS if reduction > least)
        share = "under 0.1%" if self.error < 0.001 else f"{self.error:.1%}"
        return f"{words} separated (the model expects {share} of the {self.unit} to be misplaced)"


def uncertainty_of(fit: Any, fitted: pd.DataFrame) -> Floats | None:
    """One minus each row's largest posterior, if the fit has posteriors."""
    if isinstance(fit, Estimator):
        rows = on_rows(fit.row_results(), fitted.index)
        return rows["uncertainty"].to_numpy(np.float64) if "uncertainty" in rows else None
    if hasattr(fit, "predict_proba"):
        return np.asarray(1 - np.max(fit.predict_proba(fitted), axis=1))
    return None


def model_means(fit: Any, fitted: pd.DataFrame, numbers: pd.DataFrame) -> pd.DataFrame:
    """By class and variable, the mean of each column of ``numbers``, with any 95% interval.

    Each row counts by its posteriors. The assigned rows alone are further apart than the classes.
    """
    ours = isinstance(fit, BaseMixture)
    shares = np.nan_to_num(fit.posteriors_ if ours else fit.predict_proba(fitted))
    weights = fit.training_weights() if isinstance(fit, Estimator) else None
    shares = shares if weights is None else shares * weights[:, None]
    values = numbers.to_numpy(np.float64, na_value=np.nan)
    means = shares.T @ np.nan_to_num(values) / (shares.T @ ~np.isnan(values))
    index = pd.MultiIndex.from_product([range(1, len(means) + 1), list(map(str, numbers.columns))])
    table = pd.DataFrame({"estimate": means.ravel(), "lower": np.nan, "upper": np.nan}, index)
    if ours and len(numbers) <= _MOST_ROWS_FOR_INTERVALS:
        own = fit.estimates_.query("parameter == 'mean'").astype({"variable": str})
        table.update(own.set_index(["class", "variable"]))
    return table
