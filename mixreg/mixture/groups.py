"""Several groups: their class shares, and whether the classes mean the same in each."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from mixreg.arrays import Floats, Ints
from mixreg.data import variables
from mixreg.errors import InputError
from mixreg.inference import logit
from mixreg.inference.survey import Survey
from mixreg.mixture import information, roles
from mixreg.mixture.em import NoFit
from mixreg.mixture.layout import intervals
from mixreg.mixture.starts import maximise

if TYPE_CHECKING:
    from mixreg.mixture.base import BaseMixture
    from mixreg.mixture.fitted import FittedClasses


@dataclass(frozen=True)
class Groups:
    """Each row's group, from 0; -1 if the row was not fitted."""

    codes: Ints
    names: pd.Index

    @classmethod
    def of(cls, column: pd.Series, weights: Floats) -> "Groups":
        names = variables.find_categories(column, weights > 0)
        if len(names) < 2:
            raise InputError(f"group is {column.name!r}, which has one value. Leave it out.")
        codes = variables.category_codes(column, names, strict=False)
        return cls(np.where(weights > 0, codes, -1), pd.Index(names, name="group"))

    @property
    def members(self) -> list[Ints]:
        return [np.flatnonzero(self.codes == code) for code in range(len(self.names))]

    def obstacles(self, n_classes: int, n_parameters: int, weights: Floats) -> list[str]:
        """Why the groups cannot each have a fit of their own, if so, as a note."""
        if n_classes < 2:
            return ["With one class, the groups have no classes to compare."]
        sizes = np.array([weights[rows].sum() for rows in self.members])
        if sizes.min() > n_parameters:
            return []
        return [
            f"The groups were not compared, as {self.names[int(sizes.argmin())]} has too few rows "
            f"for {n_parameters} parameters of its own. Merge it with another."
        ]


class Fitted(NamedTuple):
    """A maximum, and the sum of its parameters' design effects: the trace of A⁻¹B."""

    loglik: float
    n_parameters: int
    effects: float


def among_covariates(extras: dict[str, pd.DataFrame], role: str = "covariates") -> None:
    """The group is a category that membership depends on."""
    if "group" in extras:
        group = roles.complete_column(extras, "group").astype("category")
        others = extras.get(role, pd.DataFrame(index=group.index))
        extras[role] = pd.concat([others.drop(columns=group.name, errors="ignore"), group], axis=1)


def keep_test(fit: "BaseMixture", equal: Fitted, each: list[Fitted], survey: Survey) -> None:
    """The likelihood ratio, over its mean design effect (Satorra and Bentler 2001)."""
    free = Fitted(*map(sum, zip(*each, strict=True)))
    df, ratio = free.n_parameters - equal.n_parameters, max(0, 2 * (free.loglik - equal.loglik))
    scaling = (free.effects - equal.effects) / df if survey.sampling else 1.0
    scaled = ratio / scaling if scaling > 0 else np.nan
    p = special.fdtrc(df, df * survey.df, scaled / df) if survey.df else special.chdtrc(df, scaled)
    table = pd.DataFrame([equal, free], ["the same classes", "classes of their own"])
    table = table.rename(columns={"n_parameters": "parameters"}).drop(columns="effects")
    table["BIC"] = table["parameters"] * np.log(survey.weights.sum()) - 2 * table["loglik"]
    test = {"LR": ratio, "scaling": scaling, "df": df, "p": p}
    fit.group_test_ = table.assign(**{name: [np.nan, value] for name, value in test.items()})


def compare(fit: "FittedClasses", groups: Groups) -> list[str]:
    """Keep the results by group, from models without other covariates. Returns the notes.

    Every fit starts from the pooled one, so the classes keep their numbers.
    """
    every, survey, settings = fit._training_rows()[0], fit._survey(), fit._settings()
    start, k, df = fit._plain_point(), fit.n_components_, survey.df
    if notes := groups.obstacles(k, fit._model(every, k).n_parameters, survey.weights):
        return notes

    def climb(model: Any, start: Floats, part: Ints) -> tuple[Fitted, Floats, Any]:
        point = maximise(model, start[None], settings.max_iter, settings.tol).point
        loglik, _, outputs = model.evaluate(point)
        found = information.uncertainty(model, point, outputs, survey.on(part), observed=True)
        effects = float((found.covariance * found.information).sum())
        return Fitted(loglik, model.n_parameters, effects), point, found

    used = np.flatnonzero(groups.codes >= 0)
    design = np.eye(len(groups.names))[groups.codes[used]]
    design[:, 0] = 1
    design = design @ logit.whitener(design, every.weights[used])
    model, each, shares, estimates = fit._model(every.take(used).with_design(design), k), [], [], []
    try:
        equal, point, found = climb(model, model.with_terms(start), used)
        for code, part in enumerate(groups.members):
            own = model.on(model.rows.take(np.flatnonzero(groups.codes[used] == code)))
            errors = own.share_errors(point, found.covariance[own.logits, own.logits])
            shares.append(intervals(own.shares(point), errors, fit._class_numbers(), df=df))
            alone = fit._model(every.take(part), k)
            fitted, own_point, own_found = climb(alone, start, part)
            index = fit._label_index()[: len(start)]
            estimates.append(fit._intervals(alone, own_point, own_found, index))
            each.append(fitted)
    except NoFit as failure:
        return [f"The groups were not compared, as one has no fit of its own: {failure}."]
    keep_test(fit, equal, each, survey)
    fit.group_shares_ = pd.concat(shares, keys=groups.names).rename(columns={"estimate": "share"})
    fit.group_estimates_ = pd.concat(estimates, keys=groups.names).reset_index()
    return []
