"""Latent classes against poLCA and StepMix, and transitions against hmmlearn."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from hmmlearn.hmm import CategoricalHMM
from stepmix.bootstrap import blrt
from stepmix.stepmix import StepMix

import mixreg
from benchmarks.harness import Row, beside, best_time, in_python, in_r
from benchmarks.samples import agreement, answers, closeness, size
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
        for kind, table, n_classes in (
            ("", answers(200, 8, 3), 3),
            ("", answers(20_000, 20, 4), 4),
            ("wide, ", answers(1_000, 200, 3), 3),
            ("tied, ", answers(10_000, 10, 2), 2),
        ):
            yield from classes(r, kind, table, n_classes)
        yield from as_in_polca(r)
    yield from prediction()
    for n in (500, 10_000):
        yield from three_step(n)
    yield from bootstrap_test()
    yield from transitions()


def stepmix(n_classes: int, n_init: int, **settings: Any) -> Any:
    settings |= {"measurement": "binary", "random_state": 1, "progress_bar": 0}
    return StepMix(n_classes, n_init=n_init, **settings)


def quietly(work: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    with (
        warnings.catch_warnings(action="ignore"),
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()),
    ):
        return work(*arguments, **options)


def polca_package(table: pd.DataFrame, n_classes: int) -> tuple[float, float]:
    import polars
    import pypolca

    frame = polars.DataFrame({name: column.to_numpy() for name, column in table.items()})
    formula = f"cbind({', '.join(table)}) ~ 1"
    return best_time(lambda: pypolca.fit(formula, frame, nclass=n_classes, nrep=5).loglik, False)


def logliks(ours: Any, theirs: Any) -> str:
    return f"log-likelihood {ours.loglik_:.4f}; peer {np.ravel(theirs)[0]:.4f}"


def classes(r: RSession, kind: str, table: pd.DataFrame, n_classes: int) -> Iterator[Row]:
    """poLCA is the slower peer on a long table. StepMix computes no standard errors, which on a
    wide table take most of our time."""
    peer = stepmix(n_classes, 5)
    peers = {"StepMix": in_python(lambda: quietly(peer.fit, table).lower_bound_ * len(table))}
    if len(table) < 1000:
        peers["poLCA"] = in_r(r, _POLCA, data=table + 1, classes=n_classes, starts=5)
    if find_spec("pypolca"):  # The polca package needs Python 3.12.
        peers["polca (C++)"] = partial(polca_package, table + 1, n_classes)
    ours = partial(mixreg.LatentClass(n_classes, n_init=5).fit, table)
    yield from beside(
        f"{kind}{size(table)}, {n_classes} classes, 5 starts",
        ours,
        peers,
        logliks,
        2 if kind == "wide, " else 10,
    )


def as_in_polca(r: RSession) -> Iterator[Row]:
    table = answers(5_000, 20, 4)
    yield from beside(
        f"{size(table)}, 4 classes, 5 starts, r_compat",
        partial(mixreg.LatentClass(4, n_init=5, r_compat=True).fit, table),
        {"poLCA": in_r(r, _POLCA, data=table + 1, classes=4, starts=5)},
        logliks,
        10,
    )
    election = mixreg.datasets.load("election")
    table = election[[*election.columns[:12], "PARTY"]].dropna()
    yield from beside(
        "election on PARTY, 3 classes, 5 starts",
        partial(mixreg.LatentClass(3, n_init=5).fit, table, covariates="PARTY"),
        {"poLCA": in_r(r, _POLCA, data=table, classes=3, starts=5)},
        logliks,
        10,
    )


def prediction() -> Iterator[Row]:
    table = answers(500_000, 20, 4)
    fit, peer = mixreg.LatentClass(4).fit(table[:2000]), stepmix(4, 3).fit(table[:2000])
    for new in (table[:200], table):
        peers = {"StepMix": in_python(partial(peer.predict, new))}
        yield from beside(f"predict, {size(new)}", partial(fit.predict, new), peers, agreement)


def three_step(n: int) -> Iterator[Row]:
    """All three steps. StepMix gives no standard errors; ours are included."""
    table = answers(n, 21, 3)
    items, other = table.iloc[:, :20], table.iloc[:, 20:] + np.sin(np.arange(n))[:, None]
    peer = stepmix(3, 5, structural="gaussian_unit", n_steps=3, correction="BCH")
    estimator = mixreg.LatentClass(3, n_init=5)

    def their_means() -> Any:
        return np.sort(peer.fit(items, other).get_parameters()["structural"]["means"], axis=None)

    yield from beside(
        f"three-step BCH outcome, {size(items)}",
        lambda: np.sort(estimator.fit(items, outcomes=other).outcomes_["estimate"]),
        {"StepMix": in_python(partial(quietly, their_means))},
        lambda ours, theirs: f"means {closeness(ours, theirs)}",
    )
    likely = stepmix(3, 5, structural="covariate", n_steps=3, correction="ML")
    likely.set_params(structural_params={"method": "newton-raphson", "max_iter": 1, "lr": 1})
    related = mixreg.LatentClass(3, n_init=5, covariate_method="ML")

    def their_slopes() -> Any:
        return likely.fit(items, other).get_parameters()["structural"]["beta"][:, 1]

    yield from beside(
        f"three-step ML covariate, {size(items)}",
        lambda: [0, *related.fit(items, covariates=other).coefficients_["estimate"].iloc[1::2]],
        {"StepMix": in_python(partial(quietly, their_slopes))},
        lambda ours, theirs: f"range of slopes {closeness(np.ptp(ours), np.ptp(theirs))}",
    )


def bootstrap_test() -> Iterator[Row]:
    """StepMix gets 2 starts a fit, to keep the run short; our replicates use 20."""
    table = mixreg.datasets.load("carcinoma") - 1
    theirs = partial(quietly, blrt, stepmix(2, 2), stepmix(3, 2), table, n_repetitions=19)
    yield from beside(
        "Bootstrap test, carcinoma, 2 against 3 classes, 19 replicates",
        lambda: mixreg.LatentClass(3, bootstrap=19).fit(table).criteria_["bootstrap_p"].item(),
        {"StepMix": in_python(theirs)},
        # StepMix reports the bare share of replicates; we count the observed table among them.
        lambda ours, share: f"p = {ours:.2f}; peer {(19 * share + 1) / 20:.2f}",
        10,
    )


def transitions() -> Iterator[Row]:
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
    yield from beside(
        "Transitions, 2,000 people x 5 waves, 3 classes, 1 start",
        partial(estimator.fit, table),
        {"hmmlearn": in_python(hmmlearn)},
        lambda ours, theirs: logliks(ours, theirs.score(stacked, lengths)),
        10,
    )
