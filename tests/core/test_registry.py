"""Faulty plugins are installed for real here: as distributions on the path of a new process."""

import os
import subprocess
import sys

import pytest

import mixreg
from mixreg import InputError, Method, PluginError, registry

GOOD = """
import mixreg
@mixreg.hookimpl
def mixreg_methods():
    return [mixreg.Method("Theirs", "sklearn.cluster:Birch"), mixreg.Method("MCLUST", "no:where")]
"""
PLUGINS = {
    "aaa-clash": GOOD,
    "crashes": "raise RuntimeError('boom')",
    "exits": "raise SystemExit(3)",
    "misspelt": "import mixreg\n@mixreg.hookimpl\ndef mixreg_metods(): return []",
    "wrong-type": "import mixreg\n@mixreg.hookimpl\ndef mixreg_linkages(): return ['single']",
    "hook-raises": "import mixreg\n@mixreg.hookimpl\ndef mixreg_metrics(): return 1 / 0",
}


def run(code, folder):
    environment = os.environ | {"PYTHONPATH": str(folder)}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_faulty_plugins_are_named_and_the_rest_work(tmp_path):
    for name, source in PLUGINS.items():
        module = name.replace("-", "_")
        (tmp_path / f"{module}.py").write_text(source)
        (info := tmp_path / f"{module}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[mixreg]\ngmm = {module}\n")
    listing = run("from mixreg.cli.main import main; exit(main(['plugins']))", tmp_path)
    working, faults = listing.stdout.split("Faults")
    assert listing.returncode == 1
    assert all(f"plugin {name}:" in faults for name in PLUGINS)
    assert all(name in working for name in ("Theirs", "Mclust", "VVV", "ward.D2"))
    ours = run("import mixreg; print(mixreg.Mclust.__module__, mixreg.Theirs.__name__)", tmp_path)
    assert ours.stdout.split() == ["mixreg_gmm.estimator", "Birch"]


@pytest.mark.parametrize("word", ["--help", "plugins"])
def test_listings_import_no_numpy(word, tmp_path):
    done = run(
        "import atexit, sys; atexit.register(lambda: print('numpy' in sys.modules))\n"
        f"from mixreg.cli.main import main; main([{word!r}])",
        tmp_path,
    )
    assert "validate" in done.stdout
    assert done.stdout.endswith("False\n")


class Absent:
    @mixreg.hookimpl
    def mixreg_methods(self):
        return [Method("Absent", "no_such_module:Absent")]


def test_a_method_that_cannot_be_imported_says_so(cli):
    with registry.registered(Absent()):
        assert "Absent" in dir(mixreg)
        with pytest.raises(PluginError, match="no_such_module"):
            _ = mixreg.Absent
        assert cli("fit", "absent", "iris")[0] == 2
    assert not hasattr(mixreg, "Absent")


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match=r"no method 'mclusst'.*Mclust"):
        registry.methods["mclusst"]
