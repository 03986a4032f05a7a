"""Latent classes against poLCA and StepMix, and transitions against hmmlearn."""

import io
import warnings
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from hmmlearn.hmm import CategoricalHMM
from stepmix.bootstrap import blrt
from stepmix.stepmix import StepMix

import mixreg
from benchmarks.harness import Row, best_time, best_time_in_r
from mixreg_validation.session import RSession

_POLCA = """
items <- paste(setdiff(names(data), "PARTY"), collapse = ", ")
formula <- as.formula(sprintf("cbind(%s) ~ %s", items, if (is.null(data$PARTY)) 1 else "PARTY"))
set.seed(1)
capture.output(fit <- poLCA(formula, data, classes, nrep = starts, verbose = FALSE))
fit$llik
"""


def rows() -> Iterator[Row]:
    with RSession(["poLCA"]) as r:
        yield from classes(r)
    yield bootstrap_test()
    yield transitions()


def answers(n: int, n_items: int, n_classes: int) -> pd.DataFrame:
    generator = np.random.default_rng(7)
    chances = generator.uniform(0.1, 0.9, (n_classes, n_items))
    members = generator.choice(n_classes, n, p=generator.dirichlet(np.full(n_classes, 10)))
    table = (generator.random((n, n_items)) < chances[members]).astype(int)
    return pd.DataFrame(table).add_prefix("item")


def stepmix(n_classes: int, n_init: int) -> Any:
    return StepMix(n_classes, measurement="binary", n_init=n_init, random_state=1, progress_bar=0)


def polca_package(table: pd.DataFrame) -> tuple[float, float]:
    import polars
    import pypolca

    frame = polars.DataFrame({name: column.to_numpy() for name, column in table.items()})
    formula = f"cbind({', '.join(table)}) ~ 1"
    seconds, fit = best_time(lambda: pypolca.fit(formula, frame, nclass=4, nrep=5), warm_up=False)
    return seconds, fit.loglik


def logliks(ours: float, theirs: float) -> str:
    return f"log-likelihood {ours:.4f}; peer {theirs:.4f}"


def classes(r: RSession) -> Iterator[Row]:
    table, work = answers(20_000, 20, 4), "20,000 x 20, 4 classes, 5 starts"
    seconds, fit = best_time(lambda: mixreg.LatentClass(4, n_init=5).fit(table))
    peer_seconds, peer = best_time(lambda: stepmix(4, 5).fit(table), warm_up=False)
    quality = logliks(fit.loglik_, peer.score(table) * len(table))
    yield Row(work, "StepMix", peer_seconds, seconds, 10, quality)
    if find_spec("pypolca"):  # The polca package needs Python 3.12.
        peer_seconds, loglik = polca_package(table + 1)
        yield Row(work, "polca (C++)", peer_seconds, seconds, 10, logliks(fit.loglik_, loglik))
    r_seconds, loglik = best_time_in_r(r, _POLCA, data=table + 1, classes=4, starts=5)
    yield Row(work, "poLCA", r_seconds, seconds, 10, logliks(fit.loglik_, loglik[0]))
    seconds, fit = best_time(lambda: mixreg.LatentClass(4, n_init=5, r_compat=True).fit(table))
    yield Row(f"{work}, r_compat", "poLCA", r_seconds, seconds, 10, logliks(fit.loglik_, loglik[0]))

    election = mixreg.datasets.load("election")
    table = election[[*election.columns[:12], "PARTY"]].dropna()
    estimator = mixreg.LatentClass(3, n_init=5)
    seconds, fit = best_time(lambda: estimator.fit(table, covariates="PARTY"))
    r_seconds, loglik = best_time_in_r(r, _POLCA, data=table, classes=3, starts=5)
    work = "election on PARTY, 3 classes, 5 starts"
    yield Row(work, "poLCA", r_seconds, seconds, 10, logliks(fit.loglik_, loglik[0]))


def bootstrap_test() -> Row:
    """StepMix gets 2 starts a fit, to keep the run short; our replicates use 20."""
    table, chatter = mixreg.datasets.load("carcinoma") - 1, io.StringIO()
    seconds, fit = best_time(lambda: mixreg.LatentClass(3, bootstrap=19).fit(table))
    with (
        warnings.catch_warnings(action="ignore"),
        redirect_stdout(chatter),
        redirect_stderr(chatter),
    ):
        peer_seconds, p = best_time(
            lambda: blrt(stepmix(2, 2), stepmix(3, 2), table, n_repetitions=19), warm_up=False
        )
    # StepMix reports the bare share of replicates; we count the observed table among them.
    quality = f"p = {fit.criteria_['bootstrap_p'].item():.2f}; peer {(19 * p + 1) / 20:.2f}"
    work = "Bootstrap test, carcinoma, 2 against 3 classes, 19 replicates"
    return Row(work, "StepMix", peer_seconds, seconds, 10, quality)


def transitions() -> Row:
    """One item and one matrix, which is the model that hmmlearn has. It starts at the truth."""
    n, n_waves, generator = 2000, 5, np.random.default_rng(7)
    shares, matrix = np.array([0.5, 0.3, 0.2]), 0.1 + 0.7 * np.eye(3)
    chances = 0.04 + 0.38 * np.repeat(np.eye(3), 2, axis=1)
    members, table = generator.choice(3, n, p=shares), np.empty((n, n_waves), int)
    for wave in range(n_waves):
        table[:, wave] = generator.multinomial(1, chances[members]).argmax(axis=1)
        members = generator.multinomial(1, matrix[members]).argmax(axis=1)
    stacked, lengths = table.reshape(-1, 1), [n_waves] * n

    def hmmlearn() -> Any:
        model = CategoricalHMM(3, init_params="", n_iter=1000, tol=1e-4, implementation="scaling")
        model.startprob_, model.transmat_, model.emissionprob_ = shares, matrix, chances
        return model.fit(stacked, lengths)

    estimator = mixreg.LatentTransition(3, waves=n_waves, equal_transitions=True, n_init=1)
    seconds, fit = best_time(lambda: estimator.fit(table))
    peer_seconds, peer = best_time(hmmlearn, warm_up=False)
    quality = logliks(fit.loglik_, peer.score(stacked, lengths))
    work = "Transitions, 2,000 people x 5 waves, 3 classes, 1 start"
    return Row(work, "hmmlearn", peer_seconds, seconds, 10, quality)
