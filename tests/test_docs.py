"""Runs the examples on each page of the docs: in order, in one namespace, in an empty folder.

Every ```python block is run, and each line of a ```console block that starts with `$ mixreg`.
Such a line must exit with 0, unless it ends in a comment such as `# exits 1`. Other kinds of block,
such as ```sh, are only shown.

Steps that need R run under `pytest -m r`, with the rest of their page. The everyday test leaves out
such a line, and stops at such a Python block, as later steps may use its results.
"""

import re
import shlex
import sys
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import mixreg

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^( *)```(\w*)[^\n]*\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (mixreg\b(?:.*\\\n)*.*)", re.MULTILINE)
COMMAND_NEEDS_R = re.compile(r"mixreg (validate|install-r)\b")
PYTHON_NEEDS_R = re.compile(r"\b(to_r|from_r|RSession|certify|mixreg\.validate)\(|\brpy2\b")


@dataclass(frozen=True)
class Step:
    line: int
    text: str
    is_python: bool

    @property
    def needs_r(self):
        return bool((PYTHON_NEEDS_R if self.is_python else COMMAND_NEEDS_R).search(self.text))


def steps_of(text):
    steps = []
    for block in BLOCK.finditer(text):
        indent, language, body = block.groups()
        body = re.sub(f"(?m)^{indent}", "", body)
        line = text.count("\n", 0, block.start(3)) + 1
        if language == "python":
            steps.append(Step(line, body, is_python=True))
        elif language == "console":
            for command in COMMAND.finditer(body):
                below = body.count("\n", 0, command.start())
                steps.append(Step(line + below, command[1].replace("\\\n", ""), is_python=False))
    return steps


def without_r(steps):
    before_r = takewhile(lambda step: not (step.is_python and step.needs_r), steps)
    return [step for step in before_r if not step.needs_r]


PAGES = {
    path.relative_to(ROOT).as_posix(): steps_of(path.read_text(encoding="utf-8"))
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    def run_steps(page, steps):
        variables = {"__name__": "__main__"}
        for step in steps:
            if step.is_python:
                # The padding makes a traceback give the page's own line numbers.
                exec(compile("\n" * (step.line - 1) + step.text, f"<{page}>", "exec"), variables)
                plt.close("all")
            else:
                stated = re.search(r"# exits (\d+)\s*$", step.text)
                status, output, errors = cli(*shlex.split(step.text, comments=True)[1:])
                where = f"{page}:{step.line}: {step.text}\n{output}{errors}"
                assert status == (int(stated[1]) if stated else 0), where

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    # Leaving this block undoes whatever a page registers.
    with mixreg.registry.registered(object()):
        yield run_steps


@pytest.mark.parametrize("page", [page for page, steps in PAGES.items() if without_r(steps)])
def test_page(page, run):
    run(page, without_r(PAGES[page]))


@pytest.mark.r
@pytest.mark.parametrize(
    "page", [page for page, steps in PAGES.items() if without_r(steps) != steps]
)
def test_page_with_r(page, run):
    run(page, PAGES[page])


SAMPLE = """\
```python
x = 1
```
- In a list:
  ```console
  $ pip install mixreg
  $ mixreg validate
  $ mixreg fit \\
  kmeans
  printed output
  ```
```sh
$ mixreg only shown
```
```python
fit.to_r()
```
```python
y = 2
```
"""


def test_steps_are_found_in_order_and_those_for_r_are_set_aside():
    steps = steps_of(SAMPLE)
    assert [step.line for step in steps] == [2, 7, 8, 16, 19]
    assert [step.text for step in without_r(steps)] == ["x = 1\n", "mixreg fit kmeans"]


def test_a_failing_step_fails_its_page(run):
    with pytest.raises(AssertionError, match="page:2: mixreg fit kmeans absent"):
        run("page", steps_of("```console\n$ mixreg fit kmeans absent\n```"))
    with pytest.raises(ZeroDivisionError):
        run("page", steps_of("```python\nx = 0\n```\n```python\n1 / x\n```"))
    run("page", steps_of("```console\n$ mixreg fit kmeans absent  # exits 2\n```"))
