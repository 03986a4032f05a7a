"""Several groups: their class shares, and whether the classes mean the same in each."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from scipy import special

from mixreg.arrays import Floats, Ints
from mixreg.data import variables
from mixreg.errors import InputError
from mixreg.inference import logit
from mixreg.inference.survey import Survey
from mixreg.mixture.em import NoFit
from mixreg.mixture.errors.information import Uncertainty
from mixreg.mixture.estimators import roles
from mixreg.mixture.layout import intervals
from mixreg.mixture.model import Model
from mixreg.mixture.starts import maximise

if TYPE_CHECKING:
    from mixreg.mixture.estimators.base import BaseMixture
    from mixreg.mixture.estimators.fitted import FittedClasses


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

    def design(self, weights: Floats) -> Floats:
        """The whitened design of the rows that were fitted. ``weights`` has every row's."""
        used = self.codes >= 0
        design = np.eye(len(self.names))[self.codes[used]]
        design[:, 0] = 1
        return design @ logit.whitener(design, weights[used])


class Fitted(NamedTuple):
    """A maximum, the sum of its parameters' design effects, and what is reported of it."""

    loglik: float
    n_parameters: int
    effects: float
    table: pd.DataFrame


class Refits(Protocol):
    """A mixture's fits without other covariates. Each starts from the pooled one, so that the
    classes keep their numbers. Either may raise `NoFit`."""

    @property
    def n_parameters(self) -> int:
        """Those of a fit `alone`."""

    def together(self, groups: Groups) -> Fitted:
        """The same classes in each group. Its table has their shares, group by group."""

    def alone(self, rows: Ints) -> Fitted:
        """To some rows. Its table has all the estimates."""


def among_covariates(extras: dict[str, pd.DataFrame], role: str = "covariates") -> None:
    """The group is a category that membership depends on."""
    if "group" in extras:
        group = roles.complete_column(extras, "group").astype("category")
        others = extras.get(role, pd.DataFrame(index=group.index))
        extras[role] = pd.concat([others.drop(columns=group.name, errors="ignore"), group], axis=1)


def compare(fit: "BaseMixture", refits: Refits, column: pd.Series) -> list[str]:
    """Keep the results for the groups in ``column``. Returns why there are none, if so."""
    survey = fit._survey()
    groups = Groups.of(column, survey.weights)
    if fit.n_components_ < 2:
        return ["With one class, the groups have no classes to compare."]
    sizes = np.array([survey.weights[rows].sum() for rows in groups.members])
    if sizes.min() <= refits.n_parameters:
        return [
            f"The groups were not compared, as {groups.names[int(sizes.argmin())]} has too few "
            f"rows for {refits.n_parameters} parameters of its own. Merge it with another."
        ]
    try:
        equal, each = refits.together(groups), [*map(refits.alone, groups.members)]
    except NoFit as failure:
        return [f"The groups were not compared, as one has no fit of its own: {failure}."]
    fit.group_test_ = _test(equal, each, survey)
    fit.group_shares_ = equal.table.rename(columns={"estimate": "share"})
    fit.group_estimates_ = pd.concat([own.table for own in each], keys=groups.names).reset_index()
    return []


def _test(equal: Fitted, each: list[Fitted], survey: Survey) -> pd.DataFrame:
    """The likelihood ratio, over its mean design effect (Satorra and Bentler 2001)."""
    loglik, size = sum(own.loglik for own in each), sum(own.n_parameters for own in each)
    df, ratio = size - equal.n_parameters, max(0, 2 * (loglik - equal.loglik))
    scaling = (sum(own.effects for own in each) - equal.effects) / df if survey.sampling else 1.0
    scaled = ratio / scaling if scaling > 0 else np.nan
    p = special.fdtrc(df, df * survey.df, scaled / df) if survey.df else special.chdtrc(df, scaled)
    table = pd.DataFrame(
        {"loglik": [equal.loglik, loglik], "parameters": [equal.n_parameters, size]},
        ["the same classes", "classes of their own"],
    )
    table["BIC"] = table["parameters"] * np.log(survey.weights.sum()) - 2 * table["loglik"]
    test = {"LR": ratio, "scaling": scaling, "df": df, "p": p}
    return table.assign(**{name: [np.nan, value] for name, value in test.items()})


class ClassRefits:
    """The `Refits` of a `ClassModel`, whose shares can follow the group as they do a covariate."""

    def __init__(self, fit: "FittedClasses") -> None:
        self.fit, self.start = fit, fit._plain_point()
        self.model = fit._model(fit._training_rows()[0], fit.n_components_)
        self.index = fit._label_index()[: len(self.start)]

    @property
    def n_parameters(self) -> int:
        return int(self.model.n_parameters)

    def together(self, groups: Groups) -> Fitted:
        fit, used, every = self.fit, np.flatnonzero(groups.codes >= 0), self.model.rows
        model = self.model.on(every.take(used).with_design(groups.design(every.weights)))
        loglik, near = self._maximum(model, model.with_terms(self.start), used)
        shares = []
        for code in range(len(groups.names)):
            own = model.on(model.rows.take(np.flatnonzero(groups.codes[used] == code)))
            errors = own.share_errors(near.point, near.covariance[own.logits, own.logits])
            index = fit._class_numbers()
            shares.append(intervals(own.shares(near.point), errors, index, df=fit.survey_df_))
        table = pd.concat(shares, keys=groups.names)
        return Fitted(loglik, model.n_parameters, near.design_effects(), table)

    def alone(self, rows: Ints) -> Fitted:
        model = self.model.on(self.model.rows.take(rows))
        loglik, near = self._maximum(model, self.start, rows)
        table = self.fit._intervals(model, near.point, near, self.index)
        return Fitted(loglik, model.n_parameters, near.design_effects(), table)

    def _maximum(self, model: Model[Any], start: Floats, rows: Ints) -> tuple[float, Uncertainty]:
        settings, survey = self.fit._settings(), self.fit._survey().on(rows)
        point = maximise(model, start[None], settings.max_iter, settings.tol).point
        loglik, _, outputs = model.evaluate(point)
        return loglik, model.uncertainty(point, outputs, survey, observed=True)
