"""Discriminant analysis with Gaussian mixtures."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from mixreg import InputError, Schema, Summary
from mixreg.arrays import Floats
from mixreg.rrandom import Seed, random_stream
from mixreg.settings import choice
from mixreg_classify import citations
from mixreg_classify.covariances import REMEDY
from mixreg_classify.labelled_em import choose_model
from mixreg_classify.mixture import MixtureClassifier
from mixreg_classify.per_class import class_priors, for_each_class
from mixreg_gmm import choices
from mixreg_gmm.citations import FRALEY_RAFTERY
from mixreg_gmm.describe import differences_from_r
from mixreg_gmm.em import e_step
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.search import Grid
from mixreg_gmm.starts.starter import INITS

MOST_SUBCLASSES = 5


class MclustDA(MixtureClassifier):
    """Each class is a Gaussian mixture that BIC chooses, as in R's ``mclust::MclustDA``.

    Parameters
    ----------
    n_components : int, sequence of int or dict, optional
        The number of subclasses in a class, or several to choose from; by default 1 to 5. In
        Python, a dictionary gives each class its own.
    models : str, sequence of str or dict, optional
        A covariance model such as VVV, or several; by default all. A dictionary works too.
    model_type : {"MclustDA", "EDDA"}, default="MclustDA"
        MclustDA for a mixture in each class, or EDDA for one Gaussian in each, with one
        covariance model across the classes.
    priors : array-like, dict or "equal", optional
        The prior probability of each class, or "equal"; by default the classes' shares of the
        rows. Labelled codes and categoricals keep their own order; other classes are sorted.
    conjugate_prior : bool, default=False
        Use mclust's prior on the parameters, which steadies small classes.
    init : {"SVD", "VARS", "kmeans", "random"}, default="SVD"
        The start of each class's search: SVD or VARS (mclust's trees), kmeans or random.
    {reduction}
    r_compat : bool, default=False
        Give R's result to the digit, without mixreg's corrections.
    random_state : int, default=1
        The seed for classes above 2,000 rows, and for the folds on the command line.

    Attributes
    ----------
    model_names_ : list of str
        Each class's covariance model.
    n_components_ : ndarray of shape (n_classes,)
        Each class's number of subclasses.
    bic_table_ : DataFrame
        The BIC of each model, by class and number of subclasses; one row for EDDA.
    """

    schema = Schema(parameters="model_type_", results="model_names_ n_components_")

    def __init__(
        self,
        n_components: int | Sequence[int] | Mapping[Any, Any] | None = None,
        models: str | Sequence[str] | Mapping[Any, Any] | None = None,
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

    def _fit_one_gaussian_each(self, values: Floats) -> None:
        if self.n_components not in (None, 1):
            raise InputError("EDDA has one Gaussian for each class: leave n_components (-k) out.")
        problem, n_classes = (
            self._problem(values, "any row", self.conjugate_prior),
            len(self.classes_),
        )
        models = choices.covariance_models(self.models, problem)
        chosen = choose_model(problem, models, self.class_codes_, score_labels=False)
        self._store_choice(chosen)
        self.model_names_ = [chosen.model_name] * n_classes
        self.n_components_ = np.ones(n_classes, np.int64)

    def _fit_subclasses(self, values: Floats) -> None:
        names, stream = self.class_index(), random_stream(self.random_state)
        mixtures, differences, tables = [], [], {}
        self.model_names_, n_parameters = [], len(names) - 1
        for code, name in enumerate(names):
            rows = values.compress(self.class_codes_ == code, 0)
            problem = self._problem(rows, f"class '{name}'", self.conjugate_prior)
            counts, models = (
                for_each_class(setting, value, self.classes_, self.levels_)[code]
                if isinstance(value, Mapping)
                else value
                for setting, value in (("n_components", self.n_components), ("models", self.models))
            )
            counts = choices.component_counts(counts, problem.n, False, MOST_SUBCLASSES)
            models = choices.covariance_models(models, problem)
            grid = Grid(problem, counts, models, stream, choice("init", self.init, INITS))
            if grid.winner is None:
                raise InputError(
                    f"No model has a fit to the {problem.n:g} rows of class '{name}': "
                    f"{grid.reasons}. Try model_type='EDDA', which shares parameters among "
                    f"classes. {REMEDY}"
                )
            model = grid.fits[g := grid.winner.n_classes].model
            mixtures.append(grid.published(g))
            self.model_names_.append(model.name)
            n_parameters += problem.n_parameters(model, g)
            differences += differences_from_r(grid)
            tables[name] = grid.frame("BIC")
        self.n_components_ = np.array([len(mixture.means) for mixture in mixtures])
        self._store_components(mixtures, np.repeat(np.arange(len(names)), self.n_components_))
        by_shares = self._mixture(self.class_sizes_ / len(values))
        loglik = e_step(Strips(values), by_shares, self.n_jobs).scores[0]
        self._store_criteria(float(loglik), n_parameters)
        self.bic_table_ = pd.concat(tables, names=["class"], sort=False)
        self.differences_ = list(dict.fromkeys(differences))
