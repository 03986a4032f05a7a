"""What an analysis of covariates or outcomes gives."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mixreg.errors import InputError
from mixreg.inference.wald import interval_table, standard_errors, two_sided_p
from mixreg.settings import whole_number


@dataclass
class StepThree:
    """Estimates with standard errors and 95% intervals, and a Wald test for each variable."""

    estimates: pd.DataFrame
    tests: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    covariance: pd.DataFrame | None = None
    """For covariates, that of the coefficients."""
    pairs: pd.DataFrame | None = None
    """For outcomes, the difference between each two classes."""
    df: float | None = None
    """The degrees of freedom of the intervals; None for the normal distribution."""

    def odds_ratios(self, reference: int = 1) -> pd.DataFrame:
        """How each term multiplies the odds of each class against the ``reference`` class."""
        if self.covariance is None:
            raise InputError("Odds ratios belong to an analysis of covariates.")
        classes, terms = (self.estimates.index.unique(level) for level in ("class", "term"))
        k = len(classes) + 1
        if (reference := whole_number("The reference class", reference)) > k:
            raise InputError(f"The reference class is {reference}, and there are {k} classes.")
        others = np.delete(np.arange(k), reference - 1)
        moves = (np.eye(k)[others] - np.eye(k)[reference - 1])[:, 1:]
        contrasts, covariance = np.kron(moves, np.eye(len(terms))[1:]), self.covariance.to_numpy()
        estimates = self.estimates["estimate"].to_numpy()
        logs = contrasts @ np.nan_to_num(estimates)
        logs[np.abs(contrasts) @ np.isnan(estimates) > 0] = np.nan
        errors = standard_errors(contrasts @ np.nan_to_num(covariance) @ contrasts.T)
        errors[np.abs(contrasts) @ np.isnan(covariance.diagonal()) > 0] = np.nan
        index = pd.MultiIndex.from_product([others + 1, terms[1:]], names=["class", "term"])
        table = interval_table(logs, errors, index, self.df).drop(columns="se")
        with np.errstate(over="ignore"):
            table = table.rename(columns={"estimate": "odds_ratio"}).apply(np.exp)
        return table.assign(p=two_sided_p(logs, errors, self.df))

    def __repr__(self) -> str:
        return "\n\n".join([self.estimates.to_string(), self.tests.to_string(), *self.notes])
