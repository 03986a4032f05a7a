"""Installs the R package from a git URL, and runs each script of this folder in R."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mixreg
from mixreg.kit.trials import trial_for
from mixreg.r_values import r_value
from mixreg_validation import installs

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
PACKAGES = ("mclust", "remotes", "reticulate")


@pytest.fixture(scope="module")
def rscript(tmp_path_factory):
    """Runs R with the package installed, over this Python."""
    program = installs.fetch(PACKAGES) / "bin" / "Rscript"
    library, repository = tmp_path_factory.mktemp("library"), tmp_path_factory.mktemp("repository")
    variables = os.environ | installs.candidates(PACKAGES)[-1].variables
    variables |= {"R_LIBS": str(library), "RETICULATE_PYTHON": sys.executable, "LC_ALL": "C.UTF-8"}

    def run(*words, folder=library):
        done = subprocess.run(
            [program, "--vanilla", *words],
            env=variables,
            cwd=folder,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert "Warning" not in done.stderr, done.stderr

    # A repository of its own, so that changes count before they are committed.
    shutil.copytree(ROOT / "r", repository / "r")
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "The package"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    url = repository.as_uri()
    run("-e", f"remotes::install_git('{url}', subdir = 'r', upgrade = 'never'); library(mixreg)")
    return run


@pytest.mark.r
def test_mclust(rscript, tmp_path):
    rscript(HERE / "mclust.R", folder=tmp_path)


@pytest.mark.r
def test_every_method(rscript, tmp_path):
    trials = {}
    for method in mixreg.registry.methods:
        trial, count = trial_for(method), {"k": 2} if method.k_parameter else {}
        trials[method.name] = {
            "table": trial.X,
            "arguments": count if trial.y is None else {"y": trial.y},
        }
    r_value(trials).save(tmp_path / "trials.rds")
    rscript(HERE / "methods.R", folder=tmp_path)


@pytest.mark.r
def test_the_docs_and_help_pages_run(rscript, tmp_path):
    page = (ROOT / "docs" / "r.md").read_text(encoding="utf-8")
    installing, *blocks = re.findall(r"```r\n(.*?)```", page, re.DOTALL)
    assert "install_git" in installing
    helps = [f"example({name}, 'mixreg')" for name in ("Mclust", "fit")]
    (tmp_path / "page.R").write_text("\n".join(blocks + helps), encoding="utf-8")
    rscript("page.R", folder=tmp_path)


def test_the_two_packages_have_one_version():
    assert f"\nVersion: {mixreg.__version__}\n" in (ROOT / "r" / "DESCRIPTION").read_text()
