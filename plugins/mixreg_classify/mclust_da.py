"""Discriminant analysis with Gaussian mixtures."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from mixreg import InputError, RRandom, Schema, Summary
from mixreg.arrays import Floats
from mixreg.axes import text_axis
from mixreg.limits import require_memory
from mixreg.rrandom import Seed, random_stream
from mixreg.settings import choice
from mixreg_classify import citations
from mixreg_classify.covariances import REMEDY
from mixreg_classify.labelled_em import choose_model
from mixreg_classify.mixture import MixtureClassifier
from mixreg_classify.per_class import class_priors, for_each_class
from mixreg_gmm import grid
from mixreg_gmm.citations import FRALEY_RAFTERY
from mixreg_gmm.describe import differences_from_r
from mixreg_gmm.em import NoFit, e_step, m_step, width_of
from mixreg_gmm.problem import Problem
from mixreg_gmm.rows import Rows
from mixreg_gmm.search import Search, run_searches
from mixreg_gmm.starts import INITS, Starter

MOST_SUBCLASSES = 5
_MOST_VALUES_TOGETHER = 16_000


class MclustDA(MixtureClassifier):
    """Each class is a Gaussian mixture that BIC chooses, as in R's ``mclust::MclustDA``.

    n_components : The number of subclasses in a class, or several to choose from (default: 1 to
        5). In Python, a dictionary gives each class its own.
    models : A covariance model such as VVV, or several (default: all). A dictionary works too.
    model_type : "MclustDA" for a mixture in each class, or "EDDA" for one Gaussian in each, with
        one covariance model across the classes.
    priors : The prior probability of each class, or "equal" (default: the classes' shares of the
        rows). Labelled codes and categoricals keep their own order; other classes are sorted.
    conjugate_prior : Use mclust's prior on the parameters, which steadies small classes.
    init : The start of each class's search: SVD or VARS (mclust's trees), kmeans or random.
    {reduction}
    r_compat : Give R's result to the digit, without mixreg's corrections.
    random_state : The seed for classes above 2,000 rows, and for the folds on the command line.

    Attributes
    ----------
    model_names_, n_components_ : each class's covariance model and number of subclasses.
    bic_table_ : the BIC of each model, by class and number of subclasses; one row for EDDA.
    """

    schema = Schema(parameters="model_type_", results="model_names_ n_components_")

    def __init__(
        self,
        n_components: Any = None,
        models: Any = None,
        *,
        model_type: str = "MclustDA",
        priors: Any = None,
        conjugate_prior: bool = False,
        init: str = "SVD",
        pca: int | None = None,
        stepwise: bool = False,
        max_variables: int | None = None,
        standardize: bool = False,
        n_jobs: int | None = None,
        r_compat: bool = False,
        random_state: Seed = 1,
    ) -> None:
        self.n_components = n_components
        self.models = models
        self.model_type = model_type
        self.priors = priors
        self.conjugate_prior = conjugate_prior
        self.init = init
        self.pca = pca
        self.stepwise = stepwise
        self.max_variables = max_variables
        self.standardize = standardize
        self.n_jobs = n_jobs
        self.r_compat = r_compat
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to the rows of ``X``, whose classes are ``y``."""
        self.model_type_ = choice("model_type", self.model_type, ["MclustDA", "EDDA"])
        values = self._read(X, y, own_covariances=self.model_type_ != "EDDA")
        self.priors_ = class_priors(self.priors, self)
        if self.model_type_ == "EDDA":
            self._fit_one_gaussian_each(values)
        else:
            self._fit_subclasses(values)
        return self

    def summary(self) -> Summary:
        summary = super().summary()
        classes = summary.tables["Classes"]
        classes["model"], classes["subclasses"] = self.model_names_, self.n_components_
        if self.model_type_ == "EDDA":
            name = self.model_names_[0]
            summary.title = "Eigenvalue decomposition discriminant analysis"
            summary.headline = f"One Gaussian for each class, under covariance model {name}."
            summary.methods += (
                "Each class was modelled as one Gaussian (Bensmail and Celeux 1996), under "
                f"covariance model {name}, the best by BIC of {self.bic_table_.shape[1]} tried."
            )
            summary.references = [citations.BENSMAIL_CELEUX]
        else:
            found = "; ".join(f"{c}, {r.model} with {r.subclasses}" for c, r in classes.iterrows())
            summary.title = "Mixture discriminant analysis"
            summary.headline = f"Each class's covariance model and subclasses: {found}."
            summary.methods += (
                "Each class was modelled as a Gaussian mixture (Fraley and Raftery 2002), whose "
                f"covariance model and number of components were chosen by BIC: {found}."
            )
            summary.references = [FRALEY_RAFTERY]
        if self.conjugate_prior:
            summary.methods += " The parameters had mclust's default conjugate prior."
        summary.methods += f" The classes had {self._priors_in_words()}."
        return summary

    def _models_for(self, problem: Problem, setting: Any) -> list[Any]:
        if self.conjugate_prior:
            problem.add_prior()
        return grid.covariance_models(
            setting, problem.n, problem.d, r_compat=self.r_compat, prior=self.conjugate_prior
        )

    def _fit_one_gaussian_each(self, values: Floats) -> None:
        if self.n_components not in (None, 1):
            raise InputError("EDDA has one Gaussian for each class: leave n_components (-k) out.")
        problem, n_classes = self._problem(values, "any row"), len(self.classes_)
        models = self._models_for(problem, self.models)
        chosen = choose_model(problem, models, self.class_codes_, score_labels=False)
        self._store_components([chosen.mixture], np.arange(n_classes))
        self._store_criteria(chosen.loglik, chosen.n_parameters)
        self.model_names_ = [chosen.model.name] * n_classes
        self.n_components_ = np.ones(n_classes, np.int64)
        self.bic_table_, self.differences_ = chosen.bic_table, chosen.differences

    def _fit_subclasses(self, values: Floats) -> None:
        names = self.class_index()
        mixtures, differences = [], []
        bics: dict[tuple[int, int], dict[str, float]] = {}
        self.model_names_, n_parameters = [], len(names) - 1
        for g, search in enumerate(self._searches(values, names)):
            problem, name = search.problem, names[g]
            if (winner := search.winner) is None:
                reasons = "; ".join(Counter(cell.failure for cell in search.cells.values()))
                raise InputError(
                    f"No model has a fit to the {problem.n:g} rows of class '{name}': {reasons}. "
                    f"Try model_type='EDDA', which shares parameters among classes. {REMEDY}"
                )
            mixtures.append(winner.fit.mixture)
            if self.r_compat and winner.r_steps_ahead:
                with suppress(NoFit):
                    mixtures[-1] = m_step(winner.fit.model, winner.fit.moments, problem.control)
            self.model_names_.append(winner.fit.model.name)
            n_parameters += problem.n_parameters(winner.fit.model, winner.cell.g)
            differences += differences_from_r(search, winner, problem)
            for (count, model), cell in search.cells.items():
                bics.setdefault((g, count), {})[model] = cell.bic
        self.n_components_ = np.array([len(mixture.means) for mixture in mixtures])
        self._store_components(mixtures, np.repeat(np.arange(len(names)), self.n_components_))
        unlabelled = e_step(
            Rows(values), self._mixture(self.class_sizes_ / len(values)), self.n_jobs
        )
        self._store_criteria(float(unlabelled.scores[0]), n_parameters)
        self.bic_table_ = _bic_table(bics, names)
        self.differences_ = list(dict.fromkeys(differences))

    def _searches(self, values: Floats, names: pd.Index) -> Iterator[Search]:
        """Each class's finished search. Those of a small table run together."""
        stream = random_stream(self.random_state)
        at_once = len(names) if values.size <= _MOST_VALUES_TOGETHER else 1
        for first in range(0, len(names), at_once):
            searches = []
            for g in range(first, first + at_once):
                rows = values.compress(self.class_codes_ == g, 0)
                searches.append(self._search(self._problem(rows, f"class '{names[g]}'"), g, stream))
            run_searches(searches)
            yield from searches

    def _search(self, problem: Problem, g: int, stream: RRandom) -> Search:
        counts, models = (
            for_each_class(name, value, self.classes_, self.levels_)[g]
            if isinstance(value, Mapping)
            else value
            for name, value in (("n_components", self.n_components), ("models", self.models))
        )
        counts = grid.component_counts(counts, problem.n, False, MOST_SUBCLASSES)
        models = self._models_for(problem, models)
        width = max(width_of(model, problem.d) for model in models)
        require_memory(8 * problem.d * width * 40 * counts[-1], "A class's mixture", REMEDY)
        starts = Starter(problem, width, stream).starts(choice("init", self.init, INITS), counts, 1)
        return Search(problem, models, starts, counts, "BIC")


def _bic_table(bics: dict[tuple[int, int], dict[str, float]], names: pd.Index) -> pd.DataFrame:
    """By class and G. Giving pandas the codes saves a tenth of a small table's whole fit."""
    models = list(dict.fromkeys(model for row in bics.values() for model in row))
    values = np.array([[row.get(model, np.nan) for model in models] for row in bics.values()])
    classes, counts = np.array(list(bics)).T
    levels, codes = np.unique(counts, return_inverse=True)
    index = pd.MultiIndex(
        cast(Any, [names, levels]), [classes, codes.tolist()], names=["class", "G"]
    )
    return pd.DataFrame(values, index, text_axis(models))
