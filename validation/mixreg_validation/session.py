"""Real R in a child process, so that neither its crashes nor its libraries reach the caller."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from mixreg_validation.installs import RError, RInstall, candidates
from mixreg_validation.wire import decode, encode

_ATTACH = """
for (name in packages) suppressPackageStartupMessages(library(name, character.only = TRUE))
c(paste("R", getRversion()), vapply(packages, function(p) paste(p, packageVersion(p)), ""))
"""


class RSession:
    """An R with ``packages`` attached. Use it in a ``with`` block.

    >>> with RSession(["mclust"]) as r:
    ...     r.run("Mclust(data, verbose = FALSE)$bic", data=frame)
    """

    def __init__(self, packages: Iterable[str] = ()) -> None:
        packages = list(packages)
        failures = []
        for install in candidates(packages):
            self._start(install)
            try:
                self.versions: list[str] = list(self.run(_ATTACH, packages=packages or None))
                return
            except RError as error:
                failures.append(f"{install.label}: {error}")
                self.close()
        raise RError(
            f"No working R{' with ' + ', '.join(packages) if packages else ''} was found "
            f"({'; '.join(failures)}). Run `mixreg install-r` to fetch one from conda-forge."
        )

    def run(self, code: str, **arguments: Any) -> Any:
        """Evaluate ``code`` as the body of a function of ``arguments``, and return its value."""
        request = {"code": code, "arguments": {k: encode(v) for k, v in arguments.items()}}
        assert self._child.stdin is not None
        assert self._child.stdout is not None
        try:
            self._child.stdin.write(json.dumps(request).encode() + b"\n")
            self._child.stdin.flush()
            reply = json.loads(self._child.stdout.readline())
        except (OSError, json.JSONDecodeError):
            self._child.wait()
            self._console.seek(0)
            last_words = self._console.read().decode(errors="replace").strip().splitlines()
            raise RError(last_words[-1] if last_words else "R ended without a message") from None
        if "error" in reply:
            raise RError(reply["error"])
        return decode(reply["value"])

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

    def _start(self, install: RInstall) -> None:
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
