"""Methods with random starts: chance is not rounding, and another optimum must be confirmed."""

from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import KMeans

import mixreg
from mixreg import Field, Method, RTwin, registry
from mixreg_validation import certify
from mixreg_validation.session import RSession

pytestmark = pytest.mark.r

KMEANS = """
centres <- if (is.null(options$init)) 3 else rowsum(data, options$init) / c(table(options$init))
if (!is.null(options$resume)) centres <- options$resume$centres
fit <- kmeans(data, centres, 100, algorithm = "Lloyd")
list(labels = fit$cluster, centres = fit$centers, inertia = fit$tot.withinss)
"""
LABELS = (Field("labels", relabel=True),)
FIELDS = (*LABELS, Field("centres", 1e-10), Field("inertia", 1e-10))
RANKED = (*FIELDS[:2], Field("inertia", 1e-10, better="lower"))
POOR_START = 3  # R's kmeans of iris then ends at 142.75, where the least is 78.85.


class InTurn(ClusterMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.labels_ = np.arange(len(X)) % 3
        return self


class UnseededInTurn(InTurn):
    def __init__(self, random_state=None):
        self.random_state = random_state


class Means(ClusterMixin, BaseEstimator):
    """scikit-learn's k-means, whose starts and numbering are not R's."""

    def __init__(self, init=None, n_init=20, fault=None, random_state=None):
        self.init, self.n_init, self.fault, self.random_state = init, n_init, fault, random_state

    def fit(self, X, y=None):
        start = "random" if self.init is None else X.groupby(self.init).mean()
        fit = KMeans(3, init=start, n_init=self.n_init, tol=0, random_state=self.random_state)
        self.labels_, self.centres_ = fit.fit_predict(X), fit.cluster_centers_
        self.inertia_ = fit.inertia_ * (0.5 if self.fault == "boasts" else 1)
        if self.fault == "centres in another order":
            self.centres_ = self.centres_[::-1]
        if self.fault == "labels in turn":
            self.labels_ = np.arange(len(X)) % 3
        return self


@pytest.fixture
def register():
    with ExitStack() as stack:

        def both(method, code, fields, **more):
            name = method.__name__
            plugin = SimpleNamespace(
                mixreg_methods=mixreg.hookimpl(lambda: [Method(name, method)]),
                mixreg_r_twins=mixreg.hookimpl(lambda: [RTwin(name, name, code, fields, **more)]),
            )
            stack.enter_context(registry.registered(plugin, "stranger"))

        yield both


@pytest.mark.parametrize("relabel", [False, True])
@pytest.mark.parametrize("method", [InTurn, UnseededInTurn])
@pytest.mark.parametrize(
    ("reseeding", "repeats"),
    [
        ("", True),
        ("set.seed(NULL)", False),
        ("set.seed(round(1e6 * as.numeric(Sys.time())) %% 1e9)", False),
        # R then repeats itself, but the least change to the data gives it other starts.
        ("set.seed(round(1e14 * sum(data)) %% 1e4)", True),
    ],
)
def test_rows_labelled_in_turn_never_pass(cli, register, method, reseeding, repeats, relabel):
    code = f"{reseeding}\nlist(labels = kmeans(data, 3)$cluster - 1L)"
    register(method, code, (Field("labels", relabel=relabel),))
    status, printed, _ = cli("validate", method.__name__, "iris")
    assert status == 1
    assert "rounding:" not in printed
    assert ("R does not agree with itself on unchanged data" in printed) != repeats


def test_a_fit_without_a_seed_shares_one_with_r(iris):
    found = certify(mixreg.KMeans(6, r_compat=True, random_state=None), iris)
    assert found.verdict == "agrees"
    assert "both sides used random_state=1" in str(found)


def test_a_seed_above_rs_integers_is_the_same_stream(iris):
    assert (
        certify(mixreg.KMeans(6, r_compat=True, random_state=2**32 - 5), iris).verdict == "agrees"
    )


def test_the_users_workspace_and_profile_do_not_reach_r(cli, tmp_path, monkeypatch):
    with RSession() as r:
        code = """suppressWarnings(set.seed(1, sample.kind = "Rounding"))
        kmeans <- function(...) stop("the workspace's own")
        save(kmeans, .Random.seed, file = path)"""
        r.run(code, path=str(tmp_path / ".RData"))
    (tmp_path / ".Rprofile").write_text('options(digits = 3); RNGkind("Wichmann-Hill")\n')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("R_PROFILE", str(tmp_path / ".Rprofile"))
    monkeypatch.setenv("R_DEFAULT_PACKAGES", "NULL")
    with RSession() as r:
        assert list(r.run("c(ls(globalenv()), getOption('digits'))")) == ["7"]
    status, printed, _ = cli("validate", "kmeans", "iris", "-k", 6, "--r-compat")
    assert (status, "Verdict: agrees" in printed) == (0, True)


def test_the_script_names_the_generator(iris):
    script = certify(mixreg.KMeans(6, r_compat=True), iris).r_script()
    with RSession() as r:
        r.run('suppressWarnings(RNGkind("Wichmann-Hill", "Box-Muller", "Rounding"))')
        labels = r.run("capture.output(eval(parse(text = script))); result$labels", script=script)
    assert labels.tolist() == mixreg.KMeans(6, r_compat=True).fit(iris).labels_.tolist()


@pytest.mark.parametrize("fault", [None, "centres in another order", "labels in turn"])
def test_clusters_are_compared_up_to_their_numbering(register, three_groups, fault):
    register(Means, KMEANS.replace("100,", "100, 20,"), FIELDS)
    found = certify(Means(fault=fault), three_groups[0])
    assert found.verdict == ("mismatch" if fault else "agrees")


@pytest.mark.parametrize(
    ("code", "fault", "verdict"),
    [
        (KMEANS, None, "better than R"),
        (KMEANS, "boasts", "mismatch"),
        (KMEANS, "labels in turn", "mismatch"),
        (KMEANS.replace("options$resume", "NULL"), None, "mismatch"),
    ],
    ids=["honest", "boasts", "in turn", "R ignores the fit"],
)
def test_a_better_optimum_has_its_verdict_if_r_confirms_it(register, iris, code, fault, verdict):
    register(Means, code, RANKED)
    found = certify(Means(fault=fault, random_state=POOR_START), iris)
    assert found.verdict == verdict
    assert ("Do not rely" in str(found)) == (verdict == "mismatch")


def test_a_worse_optimum_is_not_called_better(register, iris):
    register(Means, KMEANS.replace("100,", "100, 20,"), RANKED)
    poor = next(s for s in range(50) if Means(n_init=1, random_state=s).fit(iris).inertia_ > 100)
    found = certify(Means(n_init=1, random_state=poor), iris)
    assert found.verdict == "mismatch"
    assert "try more starts" in " ".join(str(found).split())


@pytest.mark.parametrize(
    "words", [f"kmeans iris -k 3 --seed {POOR_START}", "latentclass carcinoma -k 4"]
)
def test_the_default_is_better_than_rs_one_start(cli, words):
    status, printed, _ = cli("validate", *words.split())
    assert (status, "Verdict: better than R" in printed) == (0, True)


@pytest.mark.filterwarnings("ignore:Explicit initial center")
@pytest.mark.parametrize("fault", [None, "labels in turn"])
def test_both_sides_can_start_from_one_partition(cli, register, iris, fault):
    start = {"start": lambda fit: {"init": fit.labels_}, "options": {"fault": fault}}
    register(Means, KMEANS, FIELDS, **start)
    found = certify(Means(fault=fault, random_state=POOR_START), iris)
    assert found.verdict == ("mismatch" if fault else "agrees")
    assert cli("validate", "--twin", "Means")[0] == (1 if fault else 0)
