"""The model of ``--standardize`` for an estimator that has no such setting of its own."""

from typing import Any

import pandas as pd

from mixreg.compute.rmath import centre_and_scale
from mixreg.data.inputs import as_frame, has_column_names, numeric_values
from mixreg.errors import InputError

TAKE_NEW_ROWS = (
    *("predict", "predict_proba", "predictions", "decision_function"),
    *("score_samples", "transform"),
)


class ZScored:
    """A fit to z-scores that takes new rows in the data's units. ``estimator`` is the fit."""

    def __init__(self, estimator: Any, center: pd.Series, scale: pd.Series) -> None:
        self.estimator, self.center, self.scale = estimator, center, scale

    @classmethod
    def of(cls, estimator: Any, table: pd.DataFrame) -> "ZScored":
        """For an ``estimator`` that is to be fitted to the `z_scores` of ``table``."""
        center, scale = centre_and_scale(numeric_values(table, allow_gaps=True))
        scale[~(scale > 0)] = 1.0
        return cls(estimator, pd.Series(center, table.columns), pd.Series(scale, table.columns))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = getattr(self.estimator, name)
        if name in TAKE_NEW_ROWS:
            return lambda X: value(self.z_scores(X))
        if callable(value) and name not in ("summary", "get_params", "cut", "plot", "plot_kinds"):
            raise AttributeError(f"{name} works on z-scores: call it as .estimator.{name}.")
        return value

    def __repr__(self) -> str:
        return f"ZScored({self.estimator!r})"

    def z_scores(self, X: Any) -> pd.DataFrame:
        """The rows as the estimator sees them."""
        names, table = self.center.index, as_frame(X)
        if has_column_names(X):
            table = table[[name for name in names if name in table.columns]]
        if table.shape[1] != len(names):
            raise InputError(f"The table must have the columns {', '.join(map(repr, names))}.")
        values = numeric_values(table, allow_gaps=True) - self.center.to_numpy()
        return pd.DataFrame(values / self.scale.to_numpy(), table.index, names)


def estimator_of(model: Any) -> Any:
    """The estimator itself, whether or not it is `ZScored`."""
    return model.estimator if isinstance(model, ZScored) else model
