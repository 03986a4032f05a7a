import subprocess
import sys

import pytest

MODULE = """
import sys
from numba import float64
from mixreg.compute.compiled import Pointer, kernel, pointer_type

SIGNATURE = float64(float64)

def adder(amount):
    def add(x):
        return x + amount
    return Pointer(kernel(SIGNATURE)(add), SIGNATURE)

@kernel(float64(pointer_type(SIGNATURE)))
def at_zero(function):
    return function(0.0)

print([at_zero(each) for each in [adder(int(word)) for word in sys.argv[1:]]])
"""


def test_closures_that_were_cached_by_different_processes_stay_apart(tmp_path):
    (script := tmp_path / "adders.py").write_text(MODULE)
    for amounts in (["1"], ["2"], ["3"], ["1", "2", "3"]):
        done = subprocess.run([sys.executable, script, *amounts], capture_output=True, text=True)
        assert done.stdout.strip() == str([float(each) for each in amounts]), done.stderr
    assert "compiling" not in done.stderr


FILES = {
    "constants.py": "import numpy as np\nA = 1\nB = 10\nC = np.array([100])\nUNUSED = 0\n",
    "callee.py": """
import constants
from constants import A
from mixreg.compute.compiled import kernel

DERIVED = 2 * A

@kernel(allocates=False)
def inner():
    return DERIVED + constants.B
""",
    "caller.py": """
from callee import inner
from constants import C
from mixreg.compute.compiled import kernel

@kernel()
def outer():
    return inner() + C[0]
""",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The result of a kernel in a new process, and whether it was compiled there."""
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)

    def run(before=""):
        code = (
            f"import sys; sys.path.insert(0, '.'); {before}\nimport caller; print(caller.outer())"
        )
        done = subprocess.run(
            [sys.executable, "-B", "-c", code], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return int(done.stdout), "compiling" in done.stderr

    assert run() == (112, True)
    return run


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_a_kernel_is_rebuilt_when_what_it_reads_changes(run, tmp_path):
    for name, old, new, expected in [
        ("constants.py", "UNUSED = 0", "UNUSED = 5", (112, False)),
        ("constants.py", "A = 1", "A = 2", (114, True)),
        ("constants.py", "B = 10", "B = 20", (124, True)),
        ("constants.py", "[100]", "[200]", (224, True)),
        ("callee.py", "DERIVED +", "-DERIVED +", (216, True)),
    ]:
        edit(tmp_path / name, old, new)
        assert run() == expected


@pytest.mark.parametrize(("suffix", "share"), [("nbi", 0), ("nbi", 0.5), ("nbc", 0.5)])
def test_a_damaged_cache_is_rebuilt(run, tmp_path, suffix, share):
    for path in tmp_path.rglob(f"*.{suffix}"):
        path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    assert [run(), run()] == [(112, True), (112, False)]


def test_a_cache_that_cannot_be_written_is_done_without(run, tmp_path):
    for path in list(tmp_path.rglob("*.nbi")):
        path.unlink()
        path.mkdir()
    assert run() == (112, True)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on the size of files")
def test_a_full_disk_does_not_bring_old_code_back(run, tmp_path):
    edit(tmp_path / "caller.py", "+ C[0]", "- C[0]")
    room_for_the_index = "from resource import *; setrlimit(RLIMIT_FSIZE, (3000, 3000))"
    assert [run(room_for_the_index), run()] == [(-88, True), (-88, True)]


def test_a_forbidden_folder_is_tried_without_tempfile(run):
    assert run("import tempfile; tempfile.TemporaryFile = None") == (112, False)


def test_a_disabled_compiler_is_explained(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    code = "from mixreg.cli.main import main; exit(main(['fit', 'kmeans', 'faithful']))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith("mixreg: error: NUMBA_DISABLE_JIT is set")
