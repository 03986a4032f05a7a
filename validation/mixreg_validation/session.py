"""Real R in a child process, so that neither its crashes nor its libraries reach the caller."""

import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from mixreg_validation.installs import RError, candidates
from mixreg_validation.wire import decode, encode

_ATTACH = """
for (name in packages) suppressPackageStartupMessages(library(name, character.only = TRUE))
c(paste("R", getRversion()), vapply(packages, function(p) paste(p, packageVersion(p)), ""))
"""


class RStopped(RError):
    """R crashed, or ran out of time. The session starts another R when it is next used."""


class RTooSlow(RStopped):
    """R ran out of time."""


class RSession:
    """An R with ``packages`` attached. Use it in a ``with`` block.

    >>> with RSession(["mclust"]) as r:
    ...     r.run("Mclust(data, verbose = FALSE)$bic", data=frame)
    """

    versions: list[str]
    seconds: float
    """The time that R spent in the last `run`, without that of passing values."""

    def __init__(self, packages: Iterable[str] = (), time_limit: float | None = None) -> None:
        self._packages = packages = list(packages)
        self._time_limit = time_limit
        failures = []
        for self._install in candidates(packages):
            try:
                self._start()
                return
            except RError as error:
                failures.append(f"{self._install.label}: {error}")
                self.close()
        raise RError(
            f"No working R{' with ' + ', '.join(packages) if packages else ''} was found "
            f"({'; '.join(failures)}). Run `mixreg install-r` to fetch one from conda-forge."
        )

    def run(self, code: str, **arguments: Any) -> Any:
        """Evaluate ``code`` as the body of a function of ``arguments``, and return its value."""
        if self._child.returncode is not None:
            self.close()
            self._start()
        return self._exchange(code, arguments, self._time_limit)

    def close(self) -> None:
        """End R, whatever it is doing."""
        self._child.kill()
        self._child.communicate()
        self._console.close()
        self._scratch.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _exchange(self, code: str, arguments: dict[str, Any], time_limit: float | None) -> Any:
        request = {"code": code, "arguments": {k: encode(v) for k, v in arguments.items()}}
        assert self._child.stdin is not None
        assert self._child.stdout is not None
        alarm = threading.Timer(time_limit or threading.TIMEOUT_MAX, self._child.kill)
        alarm.start()
        try:
            self._child.stdin.write(json.dumps(request).encode() + b"\n")
            self._child.stdin.flush()
            reply = json.loads(self._child.stdout.readline())
        except (OSError, json.JSONDecodeError):
            self._child.wait()
            alarm.join(0.1)
            if not alarm.is_alive():
                raise RTooSlow(f"R did not finish in {time_limit:g} seconds.") from None
            self._console.seek(0)
            last_words = self._console.read().decode(errors="replace").strip().splitlines()
            raise RStopped(last_words[-1] if last_words else "R ended without a message") from None
        finally:
            alarm.cancel()
        if "error" in reply:
            raise RError(reply["error"])
        self.seconds = reply["seconds"]
        return decode(reply["value"])

    def _start(self) -> None:
        install = self._install
        self._scratch = tempfile.TemporaryDirectory(prefix="mixreg-r-")
        self._console = tempfile.TemporaryFile()  # noqa: SIM115
        # -P keeps this folder's modules off the path; -I also shuts out the user's own packages.
        isolation = "-I" if install.variables else "-P"
        self._child = subprocess.Popen(
            [install.python, isolation, Path(__file__).with_name("worker.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._console,
            env=os.environ | install.variables | {"TMPDIR": self._scratch.name},
        )
        self.versions = list(self._exchange(_ATTACH, {"packages": self._packages or None}, None))
