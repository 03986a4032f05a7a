import subprocess
import sys

MODULE = """
import sys
from numba import float64
from mixreg.compiled import Pointer, kernel, pointer_type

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
