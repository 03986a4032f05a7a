"""Runs tox from a Python that has nothing installed. Arguments go to tox: ``-e py``."""

import os
import subprocess
import sys
import venv
from pathlib import Path

root = Path(__file__).resolve().parent.parent
home = root / ".tox" / "bootstrap"
python = home / ("Scripts" if os.name == "nt" else "bin") / "python"
if not home.exists():
    venv.create(home, with_pip=True)
subprocess.run([python, "-m", "pip", "install", "--quiet", "tox>=4.22"], check=True)
arguments = sys.argv[1:] or ["run-parallel", "--parallel", "auto", "--parallel-no-spinner"]
sys.exit(subprocess.run([python, "-m", "tox", *arguments], cwd=root, check=False).returncode)
