"""Installs the wheel into Python for Windows, and runs tests on it under Wine.

Usage: try_windows.py PYTEST_ARGUMENTS...
"""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import rattler

ROOT = Path(__file__).resolve().parent.parent
PYTHON = "3.12"
# Python brings its own C runtime, and crashes in Wine 8's wbemprox. Wine's drivers would double
# the time that imports take, and the rest would open windows.
LIBRARIES = "ucrtbase=n,b;wbemprox=;winedevice.exe=;winedbg.exe=;mscoree=;mshtml="


async def fetch_python(prefix: Path) -> None:
    specs = [f"python={PYTHON}"]
    records = await rattler.solve(["conda-forge"], specs, platforms=["win-64", "noarch"])
    await rattler.install(records, prefix, platform=rattler.Platform("win-64"), show_progress=False)


def install(scratch: Path) -> None:
    asyncio.run(fetch_python(scratch / "python"))
    uv = (sys.executable, "-m", "uv", "--quiet")
    subprocess.run([*uv, "build", "--wheel", "--out-dir", scratch, ROOT], check=True)
    target = ("--python-version", PYTHON, "--python-platform", "x86_64-pc-windows-msvc")
    folder = ("--target", scratch / "python" / "Lib" / "site-packages")
    packages = (next(scratch.glob("*.whl")), "dask", "hypothesis", "openpyxl", "polars", "pytest")
    subprocess.run(
        [*uv, "pip", "install", "--only-binary=:all:", *target, *folder, *packages], check=True
    )


def run(scratch: Path, *command: str | Path) -> int:
    python = scratch / "python"
    environment = os.environ | {
        "WINEPREFIX": str(scratch / "wine"),
        "WINEPATH": f"Z:{python};Z:{python}/Library/bin",
        "WINEDLLOVERRIDES": LIBRARIES,
        "WINEDEBUG": "-all",
    }
    # Under Wine, Python starts only if its standard streams are pipes.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        process.stdin.close()
        while output := process.stdout.read1():
            os.write(sys.stdout.fileno(), output)
    return process.returncode


def main(arguments: list[str]) -> int:
    if not shutil.which("wine"):
        print("Wine is not installed, so the tests for Windows were not run.")
        return 1 if os.environ.get("CI") else 0
    with tempfile.TemporaryDirectory() as folder:
        install(scratch := Path(folder))
        python = scratch / "python" / "python.exe"
        try:
            run(scratch, "wine", "winecfg", "-v", "win10")
            return run(scratch, "wine", python, "-P", "-m", "pytest", *arguments)
        finally:
            run(scratch, "wineserver", "--kill")  # This folder's own.


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
