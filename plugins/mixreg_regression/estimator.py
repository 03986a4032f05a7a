"""`RegressionMixture`: classes that differ in how a response depends on other columns."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from mixreg import InputError, Schema, Summary
from mixreg.arrays import Bools, Floats, Ints
from mixreg.compute.parallel import one_blas_thread
from mixreg.data import variables
from mixreg.data.inputs import as_frame
from mixreg.distances.matrices import refuse_distances
from mixreg.mixture.choosing import Candidate, Settings
from mixreg.mixture.em import NoFit
from mixreg.mixture.errors.information import Uncertainty
from mixreg.mixture.estimators import roles
from mixreg.mixture.estimators.people import People
from mixreg.mixture.responses import RESPONSES, two_answers
from mixreg.mixture.starts import Maximum, maximise
from mixreg.mixture.swaps import with_swaps
from mixreg.references import Reference
from mixreg.rrandom import Seed
from mixreg.settings import choice, one_or_several
from mixreg_regression import design, flexmix, formulas, separation, wording
from mixreg_regression.fitted import FittedRegressions
from mixreg_regression.layout import whitening
from mixreg_regression.model import Regressions
from mixreg_regression.rows import Observations
from mixreg_regression.starts import fitted_to, pooled


class RegressionMixture(FittedRegressions):
    """A mixture of linear, Poisson, binomial or negative binomial regressions.

    Parameters
    ----------
    n_components : int or sequence of int, optional
        One number of classes, or several for BIC to choose from. By default the number rises
        from 1 until BIC has twice failed to improve.
    formula : str, optional
        Such as 'y ~ x + I(x^2) + group + offset(log(time))', or for a binomial response
        'cbind(successes, failures) ~ x'. By default y, or else the first column, is regressed on
        all the others.
    family : {"normal", "poisson", "binomial", "negative-binomial"}
        The response's distribution: normal, poisson, binomial or negative-binomial.
    shared : str or list of str, optional
        The terms whose coefficients are the same in all classes. It may also name Intercept, and
        variance or dispersion.
    zero_class : bool
        Whether class 1 is a class of counts that are always zero. With 2 classes, that is
        zero-inflated regression.
    n_init : int
        Random starts, of which the best fifth, and at least 5, run to convergence.
    init : array-like of shape (n_rows,) or (n_rows, n_components), optional
        In Python, one start in place of those: each row's group, or its memberships.
    bootstrap : int
        Replicates for the bootstrap likelihood-ratio test of each number of classes against one
        fewer; 0 for no test.
    lmr : bool
        Add the Lo-Mendell-Rubin tests of the number of classes, which take 99 refits each.
    covariate_method : {"one-step", "ML", "BCH"}
        one-step puts the covariates of membership in the model; ML and BCH relate them to the
        classes afterwards, by three-step analysis.
    outcome_method : {"BCH", "ML"}
        The three-step correction for outcomes, BCH or ML.
    reference_class : int
        The class, from 1, that odds ratios are against.
    categorical : str or list of str, optional
        The columns whose numbers are codes of categories.
    sampling_weights : bool, optional
        Whether the weights are a survey's, and not counts of rows. They are then scaled to a mean
        of 1, and standard errors allow for them. By default, weights with fractions are.
    max_iter : int, optional
        The most passes over the data from one start: 10,000, or with r_compat 200.
    tol : float, optional
        Stop when a step raises the log-likelihood by no more than this: 1e-10. With r_compat it
        is a relative change, of 1e-6.
    r_compat : bool
        Take flexmix's steps from init, or else from the maximum: its larger variances, its early
        stop, its dropping of classes below 5%, and its BIC, which counts rows and not people.
    random_state : int
        The seed.
    n_jobs : int, optional
        Threads; by default one for each core.

    Attributes
    ----------
    coef_, coef_errors_ : DataFrame
        Classes by terms: the coefficients, and their standard errors. A class of zeros has NaN.
    dispersion_ : Series or None
        Each class's residual variance, or the α of a negative binomial's variance μ + αμ².
    formula_ : str
        The formula that was fitted.
    ids_ : Index or None
        With ``id``, the people. ``posteriors_`` and ``row_weights_`` then have a row for each.
    uncertainty_ : ndarray of shape (n_rows,)
        1 minus each row's largest class probability.

    Examples
    --------
    >>> table = mixreg.datasets.load("NPreg")
    >>> fit = mixreg.RegressionMixture(2, formula="yn ~ x + I(x^2)").fit(table)
    >>> round(fit.loglik_, 5)
    -642.53201
    """

    schema = Schema(
        parameters="family_ dot_ levels_ answers_ terms_ shared_ whitening_ id_",
        results="formula_ coef_ coef_errors_ dispersion_",
        rows="init y_ ids_",
    )
    plots: ClassVar[Mapping[str, Reference]] = {
        "lines": "mixreg_regression.plots:lines",
        **FittedRegressions.plots,
    }

    def __init__(
        self,
        n_components: Any = None,
        *,
        formula: str | None = None,
        family: str = "normal",
        shared: Any = None,
        zero_class: bool = False,
        n_init: int = 20,
        init: Any = None,
        bootstrap: int = 0,
        lmr: bool = False,
        covariate_method: str = "one-step",
        outcome_method: str = "BCH",
        reference_class: int = 1,
        categorical: Any = None,
        sampling_weights: bool | None = None,
        max_iter: int | None = None,
        tol: float | None = None,
        r_compat: bool = False,
        random_state: Seed = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.formula = formula
        self.family = family
        self.shared = shared
        self.zero_class = zero_class
        self.n_init = n_init
        self.init = init
        self.bootstrap = bootstrap
        self.lmr = lmr
        self.covariate_method = covariate_method
        self.outcome_method = outcome_method
        self.reference_class = reference_class
        self.categorical = categorical
        self.sampling_weights = sampling_weights
        self.max_iter = max_iter
        self.tol = tol  # type: ignore[assignment]
        self.r_compat = r_compat
        self.random_state = random_state
        self.n_jobs = n_jobs

    @one_blas_thread()
    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        id: Any = None,
        covariates: Any = None,
        outcomes: Any = None,
        strata: Any = None,
        psu: Any = None,
        group: Any = None,
    ) -> Self:
        """Fit each number of classes, and keep the one with the best BIC.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The table. A row with a gap in the formula's columns is not fitted.
        y : array-like of shape (n_rows,) or (n_rows, 2), optional
            The response, if the formula names none. Two columns are successes and failures.
        id : array-like or str, optional
            Each row's person, all of whose rows are then in one class.
        sample_weight, covariates, outcomes, strata, psu, group : array-like or str, optional
            As for any mixture: values for each row, or names of columns. With ``id`` they belong
            to the person. Covariates predict the class, and may be in the formula too.

        Returns
        -------
        self
        """
        self.family_ = choice("family", self.family, RESPONSES)
        if self.zero_class and self.family_ == "normal":
            raise InputError("zero_class needs counts. Set family, such as family='poisson'.")
        given = {"covariates": covariates, "outcomes": outcomes, "strata": strata, "psu": psu}
        offered, extras = roles.split_off(
            X, sample_weight=sample_weight, id=id, group=group, **given
        )
        self._keep_table(X, y, [*map(str, offered.columns)])
        self.id_ = self.people_ = self.ids_ = None
        if id is not None:
            people = People.of(roles.one_column(extras, "id"))
            self.people_, self.ids_ = people.codes, people.names
            self.id_ = extras.pop("id").columns[0]
        self._fit_people(self._table(), extras)
        if self.formula is None and y is None:
            self.notes_.append(
                f"With no formula or y, the first column is the response: {self.formula_}."
            )
        self._keep_regressions()
        return self

    def columns_in(self, columns: Iterable[str]) -> list[str]:
        """The columns that the formula names, for the command line; none if it has a dot."""
        if self.formula is None:
            return []
        formula, columns = formulas.parse(self._formula_text(), ("\0",)), list(columns)
        names = [*dict.fromkeys([*formulas.columns_of(formula.response), *formula.predictors])]
        design.require_columns(names, [*columns, *{"\0"} & {*names}])
        return [] if "\0" in names else names

    def summary(self) -> Summary:
        return wording.summary(self, super().summary())

    # Reading

    def _formula_text(self) -> str:
        # The command line cuts a setting at its commas.
        parts = self.formula if isinstance(self.formula, list) else [self.formula or "."]
        if not isinstance(parts[0], str):
            raise InputError(f"formula must be text, such as 'y ~ x', not {self.formula!r}.")
        return ", ".join(map(str, parts))

    def _keep_table(self, X: Any, y: Any, offered: list[str]) -> None:
        """Complete the formula, and keep its columns. A dot stands for those ``offered``."""
        frame, text = refuse_distances(as_frame(X)), self._formula_text()
        table, self.y_ = design.with_text_names(frame), None
        if formulas.parse(text, ()).response:
            if y is not None:
                raise InputError("The formula names a response, so leave y out.")
        else:
            names = offered[:1]
            if y is not None:
                self.y_ = design.with_text_names(variables.beside(y, frame.index, "y"))
                names = [name + "_" * (name in table) for name in self.y_.columns]
                self._refuse_codes(self.y_)
                self.y_.columns = pd.Index(names)
            elif self.formula is not None:
                raise InputError(f"The formula {text!r} has no response. Write 'y ~ x', or give y.")
            left = ", ".join(map(formulas.quoted, names))
            text = f"{f'cbind({left})' if len(names) > 1 else left} ~ {text.strip().lstrip('~ ')}"
        self.formula_, self.dot_ = text, []
        named = [*formulas.columns_of(self._formula.response), *self._formula.predictors]
        design.require_columns(named, [*table, *([] if self.y_ is None else self.y_)])
        constant = []
        if "\0" in formulas.parse(text, ("\0",)).factors:
            constant = [n for n in offered if n not in named and not design.varies(table[n])]
            self.dot_ = [name for name in offered if name not in constant]
        used = np.flatnonzero(table.columns.isin([*named, *self._formula.predictors]))
        self._refuse_codes(frame.iloc[:, used])
        self.remember_columns(X, frame, used)
        self.constant_columns_ = constant

    def _read(self, X: Any, offered: pd.DataFrame, used: Bools) -> tuple[Observations, Bools]:
        table, formula, wanted = self._table(), self._formula, self._on_rows(used)
        rows = self._keeping(
            wanted, variables.present(table), "with a gap in the formula's columns"
        )
        categorical = (
            [] if self.categorical is None else one_or_several("categorical", self.categorical)
        )
        self.levels_ = formula.levels(table, rows, [*map(str, categorical)])
        binomial = self.family_ == "binomial"
        self.answers_ = None
        if binomial and len(formula.response) == 1:
            self.answers_ = two_answers(formula.response[0].cells(table), rows)
        matrix, _, owners = values = self._values(table, strict=False)
        self.terms_, self.n_incomplete_ = list(owners), 0
        if rows.sum() <= len(owners) - binomial:
            raise InputError(
                f"The regression has {len(owners)} coefficients, and too few complete rows for "
                f"them (n_samples = {rows.sum()}). Use fewer terms."
            )
        shared = [] if self.shared is None else one_or_several("shared", self.shared)
        self.shared_ = design.shared_terms(shared, owners, self._response)
        fitted = matrix if rows.all() else matrix[rows]
        self.whitening_ = whitening(fitted, self.shared_[: len(owners)], self.terms_)
        every, places = self._coded(table, self.people_, False, values)
        if n_untried := int(rows.sum() - rows[places].sum()):
            self.notes_.append(f"Rows with no trials were not fitted: {n_untried:,}.")
        used = used & ~every.empty
        if self.family_ != "normal":
            plain = self._model(every.take(np.flatnonzero(used)), 1)
            separation.refuse(plain, formula.response[0].text, self.terms_)
        return every, used

    # Fitting

    def _settings(self) -> Settings:
        tol, max_iter = (flexmix.TOLERANCE, flexmix.MAX_ITER) if self.r_compat else (1e-10, 10_000)
        filled = copy(self).set_params(tol=tol if self.tol is None else self.tol)
        settings = filled._checked("n_components", self.n_components, 20, max_iter)
        # A class of zeros, or one within another's spread, may be no row's likeliest.
        settings = replace(
            settings, climb=self._climb, never_falls=not self.r_compat, needs_members=False
        )
        if self.init is None:
            return settings
        count = len(self._given_start())
        if settings.counts not in (None, [count]):
            raise InputError(f"init has {count} groups. Leave n_components out.")
        return replace(settings, counts=[count], n_init=1)

    def _given_start(self) -> Floats:
        """Classes x rows, from ``init``."""
        given = np.asarray(self.init)
        if given.ndim == 1 and not pd.isna(given).any():
            z = pd.get_dummies(given).to_numpy(np.float64).T
            return flexmix.softened(z) if self.r_compat else z
        if given.ndim != 2 or given.dtype.kind not in "fiub" or not (given >= 0).all():
            raise InputError("init must hold a group for each row, or rows x classes of weights.")
        return given.T.astype(np.float64)

    def _start(self, model: Regressions) -> Floats | None:
        """Classes x units, if ``init`` is for this model. A person starts as their first row."""
        if self.init is None or len(z := self._given_start()) != model.n_classes:
            return None
        if z.shape[1] != len(self.data_):
            raise InputError(f"init has {z.shape[1]} rows, and the table has {len(self.data_)}.")
        z = z if self.people_ is None else z[:, np.unique(self.people_, return_index=True)[1]]
        return z[:, self.row_weights_ > 0]

    def _climb(self, model: Regressions, settings: Settings) -> Maximum:
        if self.r_compat:
            count, found = self._as_flexmix(model, settings)
            if count < model.n_classes:
                raise NoFit("flexmix drops a class that holds less than 5%")
            return found
        if (z := self._start(model)) is None:
            return with_swaps(model, settings)
        start = fitted_to(model, z, pooled(model))
        return maximise(model, start[None], settings.max_iter, settings.tol)

    def _as_flexmix(self, model: Regressions, settings: Settings) -> tuple[int, Maximum]:
        if (z := self._start(model)) is None:
            best = with_swaps(model, replace(settings, max_iter=10_000, tol=1e-10))
            z = model.evaluate(best.point)[2]
        return flexmix.follow(model, z, settings.max_iter, settings.tol)

    def _search(
        self, rows: Any, places: Ints, settings: Settings
    ) -> tuple[Candidate, Uncertainty | None]:
        if self.r_compat and settings.counts and len(settings.counts) == 1:
            settings = self._with_classes_dropped(self._model(rows, settings.counts[0]), settings)
        best, found = super()._search(rows, places, settings)
        if found is not None and self.family_ != "normal":
            self.notes_ += separation.mark(best, found, self.parameter_errors_, self.terms_)
        return best, found

    def _with_classes_dropped(self, model: Regressions, settings: Settings) -> Settings:
        """flexmix may end with fewer classes than it was asked for."""
        count, found = self._as_flexmix(model, settings)
        if count < model.n_classes:
            self.notes_.append(
                f"As flexmix does, r_compat dropped classes below 5%: {count} of "
                f"{model.n_classes} are left."
            )

        def climb(other: Regressions, settings: Settings) -> Maximum:
            return found if other.n_classes == count else self._climb(other, settings)

        return replace(settings, counts=[count], climb=climb)

    def _keep_regressions(self) -> None:
        model, classes, p = (
            self._model(self._blank(1), self.n_components_),
            self._class_numbers(),
            len(self.terms_),
        )
        estimates, errors = (
            pd.DataFrame(values[model.places], classes[model.first :]).reindex(classes)
            for values in (self.parameters_, self.parameter_errors_)
        )
        terms = pd.Index(self.terms_, name="term")
        self.coef_, self.coef_errors_ = (
            t.iloc[:, :p].set_axis(terms, axis=1) for t in (estimates, errors)
        )
        name = self._response.dispersion
        self.dispersion_ = estimates[p].rename(name) if name else None
