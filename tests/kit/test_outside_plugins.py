"""Plugins as a stranger ships them: built as wheels, and used through the installed command.

They go into an empty folder of their own, and each command is a new process that starts outside
the source tree. mixreg is the one under test (in CI, its wheel), so its kernels are reused.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from mixreg.kit.scaffold import KINDS, write_package

pytestmark = pytest.mark.r
EXAMPLES = Path(__file__).parents[2] / "examples" / "plugins"
MIXREG = Path(sys.executable).with_name("mixreg")
FITS = {
    "flexible": "hclust USArrests -k 4 --standardize --linkage flexible",
    "VCS": "mclust faithful -k 2-3 --standardize --models VCS",
    "KMedoids": "kmedoids USArrests -k 4 --standardize",
    "waiting": "mixture thyroid --columns TSH --families waiting",
}


def shell(folder, packages):
    """Install ``packages``, and return a function that runs a command which sees them."""
    site = folder / "site"
    install = ["pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", *install, *packages], check=True, timeout=300)

    def run(*words, status=0, installed=True):
        env = {**os.environ, "PYTHONPATH": str(site) if installed else ""}
        done = subprocess.run(
            words, cwd=folder, env=env, capture_output=True, text=True, timeout=600, check=False
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr * bool(status)

    run.folder = folder
    return run


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return shell(tmp_path_factory.mktemp("outside"), sorted(EXAMPLES.glob("*/")))


def test_they_are_listed_and_keep_the_contract(run):
    listing = [line.split()[:2] for line in run(MIXREG, "plugins").splitlines()]
    providers = "flexible", "exchangeable", "kmedoids", "waiting"
    for name, provider in zip(FITS, providers, strict=True):
        assert [name, f"mixreg-{provider}"] in listing
        assert "0 failed, 0 skipped" in run(MIXREG, "check-plugin", provider, "--with-r")


@pytest.mark.parametrize("name", FITS)
def test_fit_report_validate_and_replay(run, name):
    words = FITS[name].split()
    run(MIXREG, "fit", *words, "--out", name)
    assert name in (run.folder / name / "report.html").read_text(encoding="utf-8")
    assert name in run(MIXREG, "validate", *words)
    assert "same" in run(MIXREG, "replay", name)
    assert "not installed" in run(MIXREG, "replay", name, status=1, installed=False)


def test_search_compare_and_predict(run):
    run(MIXREG, "fit", "mclust", "faithful", "--standardize", "--out", "search")
    assert "VCS" in json.loads((run.folder / "search/run.json").read_text())["models_searched"]
    compared = json.loads(run(MIXREG, "compare", "faithful", "-k", "2-3", "--json"))
    assert {"KMedoids", "HClust flexible"} <= {row["method"] for row in compared["table"]}
    run(MIXREG, "fit", "kmedoids", "iris", "-k", "3", "--out", "pam")
    words = MIXREG, "predict", "pam", "iris", "--json"
    assert json.loads(run(*words))["sizes"] == [50, 62, 38]  # As cluster::pam gives.
    assert "mixreg-kmedoids" in run(*words, status=2, installed=False)


def test_new_plugins_install_and_pass_their_own_tests(tmp_path):
    for kind in KINDS:
        write_package(f"my-{kind}", kind, tmp_path / kind)
    run = shell(tmp_path, [tmp_path / kind for kind in KINDS])
    assert "6 passed" in run(sys.executable, "-m", "pytest", "--import-mode=importlib", *KINDS)
