import json
from pathlib import Path

import pytest

import mixreg


@pytest.fixture(scope="session")
def from_r():
    return json.loads(Path(__file__).with_name("expected.json").read_text())


@pytest.fixture
def arrests():
    return mixreg.datasets.load("USArrests")
