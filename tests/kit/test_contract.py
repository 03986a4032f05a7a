"""Each check must catch the fault that it is there for."""

import importlib
import tomllib

import numpy as np
import pytest

import mixreg
from mixreg import CovarianceModel, Linkage, Method, Metric, PluginError
from mixreg.kit.contract import findings
from mixreg.kit.scaffold import KINDS


def failures(hook, entry):
    plugin = type("Plugin", (), {hook: mixreg.hookimpl(lambda self: [entry])})()
    with mixreg.registry.registered(plugin, "mixreg-stranger"):
        found = list(findings("stranger", False, ()))
    return "\n".join(str(each) for each in found if each.status == "FAILED")


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_plugin_keeps_the_contract(kind, cli, tmp_path, monkeypatch):
    folder = tmp_path / "package"
    assert cli("new-plugin", f"my-{kind}", "--kind", kind, "--out", folder)[0] == 0
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    monkeypatch.syspath_prepend(folder / "src")
    (module,) = project["entry-points"]["mixreg"].values()
    with mixreg.registry.registered(importlib.import_module(module), project["name"]):
        status, out, _ = cli("check-plugin", f"my-{kind}", "--no-with-r")
    assert status == 0, out
    assert out.count("ok  ") >= 6


@pytest.mark.parametrize("name", ["3d", "a b", "../up", 'x"y', "kmeans", "gmm", "none", "taken"])
def test_new_plugin_refuses(name, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken" / "README.md").write_text("mine")
    assert cli("new-plugin", name, "--kind", "clusterer")[0] == 2
    assert [path.name for path in tmp_path.glob("**/*.*")] == ["README.md"]


def free(g, d):
    return g * d * (d + 1) // 2


@pytest.mark.parametrize(
    ("m_step", "count", "expected"),
    [
        (lambda w, n: w / (n - 1)[:, None, None], free, "maximises"),
        (lambda w, n: (w / n[:, None, None]).mean(axis=0), lambda g, d: free(1, d), "maximises"),
        (lambda w, n: 3 * w / n[:, None, None], free, "EM never lowers"),
        (lambda w, n: w / n[:, None, None], lambda g, d: g * d * d, "have 6 free parameters"),
        (lambda w, n: np.tril(w) / n[:, None, None], free, "not symmetric"),
    ],
)
def test_faulty_covariance_models(m_step, count, expected):
    assert expected in failures("mixreg_covariance_models", CovarianceModel("BAD", m_step, count))


def lopsided(d_ik, d_jk, d_ij, n_i, n_j, n_k):
    return 0.7 * d_ik + 0.3 * d_jk


def flexible(d_ik, d_jk, d_ij, n_i, n_j, n_k):
    return 0.625 * (d_ik + d_jk) - 0.25 * d_ij


def signed(x, y):
    return x[0] - y[0]


def test_faulty_linkages_and_metrics():
    assert "swapped" in failures("mixreg_linkages", Linkage("bad", lopsided))
    assert "Drop any_order" in failures("mixreg_linkages", Linkage("bad", flexible, any_order=True))
    assert "negative" in failures("mixreg_metrics", Metric("bad", signed))


class Careless(mixreg.Clusterer):
    row_attributes = ()

    def fit(self, X, y=None):
        values = self.read_training(X)
        self.copy_ = values.copy()
        values[0, 0] += 1
        self.set_labels(np.random.default_rng().integers(2, size=len(values)))
        return self


class Opaque(Careless):
    def fit(self, X, y=None):
        self.helper_ = object()
        return super().fit(X)


def test_faulty_estimators():
    found = failures("mixreg_methods", Method("Careless", Careless))
    for expected in ("check_clustering", "in a second fit", "wrote into", "Add copy_"):
        assert expected in found
    assert "attribute helper_" in failures("mixreg_methods", Method("Opaque", Opaque))


def test_a_plugin_that_does_not_load_fails_from_pytest(cli):
    plugin = type("Plugin", (), {"mixreg_methods": mixreg.hookimpl(lambda self: 1 / 0)})()
    with (
        mixreg.registry.registered(plugin, "broken"),
        pytest.raises(PluginError, match="ZeroDivisionError"),
    ):
        mixreg.check_plugin("broken")
    assert cli("check-plugin", "absent")[0] == 2


@pytest.mark.r
def test_a_twin_that_disagrees():
    twin = mixreg.RTwin("bad", "HClust", "list(height = 1:149)", (mixreg.Field("height"),))
    plugin = type("Plugin", (), {"mixreg_r_twins": mixreg.hookimpl(lambda self: [twin])})()
    with mixreg.registry.registered(plugin, "wrong"), pytest.raises(PluginError, match="MISMATCH"):
        mixreg.check_plugin("wrong", r=True)
