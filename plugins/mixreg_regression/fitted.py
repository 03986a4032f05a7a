"""What a fitted mixture of regressions says of its own rows and of new ones."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg import InputError
from mixreg.arrays import Bools, Floats, Ints
from mixreg.base import cluster_numbers
from mixreg.data import variables
from mixreg.data.inputs import as_frame, has_column_names
from mixreg.inference import logit
from mixreg.limits import require_memory
from mixreg.mixture.estimators import roles
from mixreg.mixture.estimators.by_person import PersonMixture
from mixreg.mixture.estimators.people import People, gathered
from mixreg.mixture.responses import RESPONSES, Response
from mixreg.rrandom import Seed
from mixreg.settings import whole_number
from mixreg_regression import design, formulas
from mixreg_regression.flexmix import AsInFlexmix
from mixreg_regression.formulas import Formula, Levels
from mixreg_regression.model import Regressions
from mixreg_regression.rows import Observations


class FittedRegressions(PersonMixture):
    """The engine's units are people, or without ``id`` rows."""

    zero_class: bool
    r_compat: bool
    formula_: str
    family_: str
    dot_: list[str]
    """The columns that a dot in the formula stands for."""
    levels_: Levels
    answers_: list[Any] | None
    terms_: list[str]
    shared_: Bools
    whitening_: Floats
    id_: Any
    y_: pd.DataFrame | None
    ids_: pd.Index | None

    def people(self) -> People | None:
        codes, names = self.people_, self.ids_
        return None if codes is None or names is None else People(codes, names)

    def predict(self, X: Any, covariates: Any = None) -> Floats:  # type: ignore[override]
        """The expected response: the classes' means, weighted by their prior probabilities.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            New rows. They need no response, and one that they have is not used.
        covariates : DataFrame or array-like, optional
            Those of a one-step model, if they are not in ``X``.

        Returns
        -------
        ndarray of shape (n_rows,)
            For a binomial response, the probability of success. NaN where a term has a gap.
        """
        table = self._new_table(X, None)
        priors = np.tile(self.weights_, (len(table), 1))
        if (terms := self._new_design(X, covariates, None)) is not None:
            known, size = ~np.isnan(terms).any(axis=1), self.n_components_ * terms.shape[1]
            logits = self.parameters_[-size:].reshape(self.n_components_, -1)
            priors[known] = logit.class_priors(terms[known], logits[1:] - logits[0])
        return np.asarray((priors * self._means(table)).sum(axis=1))

    def predict_by_class(self, X: Any) -> Floats:
        """Rows x classes: the expected response in each class. ``X`` is as in `predict`."""
        return self._means(self._new_table(X, None))

    def predict_proba(  # type: ignore[override]
        self, X: Any, y: Any = None, *, covariates: Any = None, id: Any = None
    ) -> Floats:
        """Each row's class probabilities, given its response, or all those of its person.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            New rows. Those without a response get their prior probabilities.
        y : array-like, optional
            The response, if it is not in ``X``.
        covariates, id : array-like or DataFrame, optional
            As in ``fit``, if they are not in ``X``.

        Returns
        -------
        ndarray of shape (n_rows, n_components_)
        """
        return self._classified(X, y, covariates, id)[1]

    def predict_class(self, X: Any, y: Any = None, **others: Any) -> Ints:
        """Each row's most probable class under `predict_proba`, from 0; -1 without a response."""
        _, posteriors, empty = self._classified(X, y, **others)
        return np.where(empty, -1, posteriors.argmax(axis=1))

    def score_samples(self, X: Any, y: Any = None, **others: Any) -> Floats:  # type: ignore[override]
        """The log-likelihood of each row or person. The arguments are `predict_proba`'s."""
        return self._classified(X, y, **others)[0]

    def score(self, X: Any, y: Any = None, **others: Any) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X, y, **others).mean())

    def predictions(self, X: Any, y: Any = None, **others: Any) -> pd.DataFrame:
        """For each row its class from 1, if it has a response; `predict_proba`; and `predict`."""
        _, posteriors, empty = self._classified(X, y, **others)
        labels, index = posteriors.argmax(axis=1), as_frame(X).index
        table = cluster_numbers(labels, index, self.n_components_, empty).to_frame()
        table["uncertainty"] = np.where(empty, np.nan, 1 - posteriors.max(axis=1))
        table[[f"probability_{number}" for number in self._class_numbers()]] = posteriors
        return table.assign(expected=self.predict(X, others.get("covariates")))

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> tuple[pd.DataFrame, Ints]:
        """Training rows, or people, drawn at random and given new classes and responses.

        Parameters
        ----------
        n_samples : int
            The number of rows, or with ``id`` of people.
        random_state : int, optional
            The seed; by default the fit's.

        Returns
        -------
        table : DataFrame
            The terms' columns and the response. A binomial one is the successes, beside trials.
        classes : ndarray
            Each row's class, from 0.
        """
        check_is_fitted(self)
        n, generator = whole_number("n_samples", n_samples), self._stream(random_state).generator()
        table, weights = self._table(), self.row_weights_
        require_memory(
            40 * n * len(self.parameters_) * len(table) / len(weights),
            "The sample",
            "Lower n_samples.",
        )
        every, places = self._coded(table, self.people_, strict=False)
        every = every if self.design_ is None else every.with_design(self.design_)
        rows = every.take(drawn := generator.choice(len(every), n, p=weights / weights.sum()))
        model = self._model(rows, self.n_components_)
        classes = model.draw_classes(self.parameters_, rows, generator).astype(np.int64)
        table = table[self._formula.predictors].iloc[places[every.rows_of(drawn)]]
        table, response = table.reset_index(drop=True), self._formula.response
        y = model.responses(self.parameters_, rows, classes, generator)
        if len(response) > 1:
            table["successes"], table["trials"] = y, rows.trials
        else:
            name = response[0].text.strip("`")
            table[name] = y if self.answers_ is None else np.take(self.answers_, y.astype(int))
        if self.people_ is not None:
            table[self.id_] = np.repeat(np.arange(1, n + 1), rows.sizes)
        return table, np.repeat(classes, rows.sizes)

    def row_results(self) -> pd.DataFrame:
        results = super().row_results()
        means = self._means(self._table(), strict=False)[np.arange(len(results)), self.labels_]
        return results.assign(fitted=np.where(self.labels_ < 0, np.nan, means))

    # What the engine asks for

    def _model(self, rows: Observations, n_classes: int) -> Regressions:
        kind = AsInFlexmix if self.r_compat else Regressions
        return kind(rows, n_classes, self.whitening_, self.shared_, bool(self.zero_class))

    def _blank(self, n: int) -> Observations:
        x, ones = np.zeros((len(self.terms_), n)), np.ones(n)
        return Observations.of(np.ones(n, np.int64), x, ones, ones, ones, self._response)

    def _labels(self) -> list[tuple[int, Any, str]]:
        names = [(term, "coefficient") for term in self.terms_]
        if self._response.dispersion:
            names.append((self._formula.response[0].text, self._response.dispersion))
        first = self._model(self._blank(1), self.n_components_).first
        own = [(k, *name) for k in self._class_numbers()[first:] for name in names]
        return own + self._share_labels()

    def _training_rows(self) -> tuple[Observations, pd.Index]:
        rows = self._coded(self._table(), self.people_, strict=False)[0]
        index = self.data_.index if self.ids_ is None else self.ids_
        return replace(rows, weights=self.row_weights_), index

    # Reading

    @property
    def _formula(self) -> Formula:
        return formulas.parse(self.formula_, tuple(self.dot_))

    @property
    def _response(self) -> Response:
        return RESPONSES[self.family_]

    def _table(self) -> pd.DataFrame:
        """The training rows, with their response."""
        table = design.with_text_names(self.data_.iloc[:])
        return table if self.y_ is None else table.assign(**self.y_.set_axis(table.index))

    def _values(self, table: pd.DataFrame, strict: bool) -> tuple[Floats, Floats, dict[str, Any]]:
        """Rows x terms, the offsets, and each coefficient's term."""
        matrix, owners = self._formula.matrix(table, self.levels_, strict)
        offset = sum((each.numbers(table) for each in self._formula.offsets), np.zeros(len(table)))
        return matrix, offset, owners

    def _coded(
        self, table: pd.DataFrame, people: Ints | None, strict: bool, values: Any = None
    ) -> tuple[Observations, Ints]:
        """Every unit with its complete rows, and the places of those in the table."""
        matrix, offset, _ = values or self._values(table, strict)
        y, trials = design.response_values(self._formula, table, self._response, self.answers_)
        complete = ~np.isnan(matrix[:, 0] + offset + y) & (trials > 0)
        units = np.arange(len(table)) if people is None else people
        places, sizes = gathered(units, complete, units.max() + 1)
        x = (self.whitening_.T @ matrix.T).take(places, axis=1)
        columns = x, y[places], trials[places], offset[places]
        return Observations.of(sizes, *columns, self._response), places

    def _means(self, table: pd.DataFrame, strict: bool = True) -> Floats:
        matrix, offset, owners = self._values(table, strict)
        if list(owners) != self.terms_:
            raise InputError("The model's formula does not give its terms. Fit the model again.")
        model = self._model(self._blank(1), self.n_components_)
        eta = matrix @ self.parameters_[model.layout.places].T + offset[:, None]
        return np.hstack([0 * eta[:, : model.first], self._response.mean(eta)])

    def _new_table(self, X: Any, y: Any) -> pd.DataFrame:
        """The formula's columns. Those of the response are gaps, unless X or y has them."""
        check_is_fitted(self)
        response = formulas.columns_of(self._formula.response)
        if has_column_names(X) and hasattr(self, "feature_names_in_"):
            table = as_frame(X)
            design.require_columns(self._formula.predictors, table.columns)
            table = table[[name for name in self.data_.columns if name in table]]
        else:
            table = design.with_text_names(self._columns_of(X))
        if y is not None:
            given = variables.beside(y, table.index, "y")
            if given.shape[1] != len(response):
                raise InputError(f"y must hold the columns {', '.join(response)}, and no others.")
            table = table.assign(**given.set_axis(response, axis=1))
        self._refuse_codes(table)
        return table.assign(**{name: np.nan for name in response if name not in table})

    def _classified(
        self, X: Any, y: Any = None, covariates: Any = None, id: Any = None
    ) -> tuple[Floats, Floats, Bools]:
        """Each unit's log-likelihood; each row's posteriors, and whether its unit is empty."""
        table = self._new_table(X, y)
        has_response = table[formulas.columns_of(self._formula.response)].notna().any(axis=None)
        if id is None and self.id_ is not None and has_response:
            if self.id_ not in as_frame(X):
                raise InputError(
                    f"The model keeps people together. Give the column {self.id_!r}, or id."
                )
            id = as_frame(X)[self.id_]
        people, codes, index = None, np.arange(len(table)), table.index
        if id is not None:
            people = People.of(roles.one_column(roles.split_off(X, id=id)[1], "id"))
            codes, index = people.codes, people.names
        rows = self._coded(table, codes, strict=True)[0]
        logliks, posteriors = self._classify(rows, self._new_design(X, covariates, people), index)
        return logliks, posteriors[codes], rows.empty[codes]
