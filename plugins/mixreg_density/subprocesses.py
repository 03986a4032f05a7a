"""scikit-learn's long compiled loops cannot be interrupted, but a process that runs one can.

joblib's workers would do, but they print warnings when they are ended in the middle of a fit.
"""

import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from multiprocessing import parent_process
from subprocess import PIPE, Popen
from typing import Any

from threadpoolctl import threadpool_limits

from mixreg import MixregError
from mixreg.compute.parallel import awaited

_CHILD = """import pickle, sys
estimator, arguments = pickle.load(sys.stdin.buffer)
pickle.dump(estimator.fit(*arguments), sys.stdout.buffer)"""


def safe_in_a_pool() -> AbstractContextManager[Any]:
    """OpenMP's threads do not survive a fork, and a pool's worker would wait for them for ever."""
    return threadpool_limits(1, "openmp") if parent_process() else nullcontext()


def fit_in_subprocess(estimator: Any, *arguments: Any) -> Any:
    """``estimator.fit(*arguments)``, in a process of its own that Ctrl-C can end."""
    words = [sys.executable, "-P", "-c", _CHILD]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    with (
        Popen(words, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=environment) as child,
        ThreadPoolExecutor(1) as messenger,
    ):
        try:
            exchange = messenger.submit(child.communicate, pickle.dumps((estimator, arguments)))
            result, complaint = awaited(exchange)
        finally:
            child.kill()
    if child.returncode:
        reason = complaint.decode(errors="replace").strip().rpartition("\n")[2]
        raise MixregError(f"{type(estimator).__name__} failed: {reason or 'it was killed'}.")
    return pickle.loads(result)
