"""What reaches the terminal: messages in place of tracebacks, and names as text."""

import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import mixreg

MAIN = [sys.executable, "-c", "import sys; from mixreg.cli.main import main; sys.exit(main())"]
CODES = "\x1b]0;title\x07\x9b2J\u202e"


def test_a_closed_pipe_ends_the_command_quietly():
    with subprocess.Popen([*MAIN, "plugins"], stdout=-1, stderr=-1) as child:
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 141)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no device that is always full")
def test_output_to_a_full_disk_is_a_message():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*MAIN, "plugins"], stdout=full, stderr=-1, text=True)
    assert (done.returncode, done.stderr) == (2, "mixreg: error: No space left on device.\n")


@pytest.mark.parametrize(
    "words",
    [
        "fit kmeans faithful --gap",
        "fit kmeans faithful --stability",
        "fit kmeans faithful --n-init",
        "fit mclust faithful --n-init",
        "fit mclust faithful --bootstrap",
        "fit latentclass carcinoma --n-init",
        "fit mixture faithful --n-init",
        "compare faithful --n-resamples",
    ],
)
def test_a_billion_repeats_are_refused(cli, words):
    status, _, errors = cli(*words.split(), 10**9)
    assert (status, "at most 1,000,000" in errors) == (2, True)


def test_running_out_of_memory_is_a_message(cli, monkeypatch):
    monkeypatch.setattr("mixreg.cli.plugins.run", lambda words: bytearray(2**60))
    status, _, errors = cli("plugins")
    assert (status, "not enough memory" in errors) == (2, True)


def test_escape_codes_in_names_are_spelt_out(cli, tmp_path, iris, monkeypatch):
    table = iris.add_prefix(CODES).assign(kind=[f"{CODES}{i // 50}" for i in range(150)])
    table.to_parquet(path := tmp_path / "odd.parquet")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    for words in [
        ("fit", "lda", path, "--labels", "kind", "--out", tmp_path),
        ("fit", "kmeans", path, "--columns", "absent"),
        ("predict", tmp_path, path),
    ]:
        printed = "".join(cli(*words)[1:])
        assert r"\x1b]0;title\x07\x9b2J\u202e" in printed
        assert not set("\x1b\x07\x9b\u202e") & set(printed)
    assert "\x1b" not in str(mixreg.LDA().fit(iris, table["kind"]).summary())
    assert pd.read_csv(tmp_path / "clusters.csv")["kind"][0] == f"{CODES}0"


def test_a_printed_command_suits_the_shell(cli, tmp_path):
    folder = tmp_path / "my plugins & more"
    out = cli("new-plugin", "demo", "--kind", "linkage", "--out", folder)[1]
    word = out.partition("pip install -e ")[2].splitlines()[0]
    show = (subprocess.list2cmdline if sys.platform == "win32" else shlex.join)(
        [sys.executable, "-c", "import sys; print(*sys.argv[1:], sep='\\n')"]
    )
    done = subprocess.run(f"{show} {word}", shell=True, capture_output=True, text=True)
    assert done.stdout.splitlines() == [str(folder)]
