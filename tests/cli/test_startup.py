"""A command imports what it uses. Each test needs a new process."""

import subprocess
import sys

import pytest

import mixreg

HEAVY = ("sklearn.metrics", "matplotlib", "jinja2", "mixreg_density.density")


def python(code, folder):
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


@pytest.mark.parametrize("command", ["predict model.mixreg iris.csv", "fit kmeans iris.csv -k 3"])
def test_a_plain_command_imports_no_large_library_in_vain(command, iris, tmp_path):
    iris.to_csv(tmp_path / "iris.csv", index=False)
    mixreg.Mclust(2, "EII").fit(iris).save(tmp_path / "model.mixreg")
    code = (
        f"import sys; from mixreg.cli.main import main; assert main({command.split()}) == 0; "
        f"print([name for name in {HEAVY} if name in sys.modules])"
    )
    assert python(code, tmp_path) == "[]"
