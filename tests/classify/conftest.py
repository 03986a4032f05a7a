import json
from pathlib import Path

import pytest

import mixreg


@pytest.fixture(scope="session")
def expected():
    return json.loads(Path(__file__).with_name("expected.json").read_text())


@pytest.fixture
def species():
    return mixreg.datasets.load("iris")["Species"]


@pytest.fixture
def mayonnaise():
    """The spectra, each one's oil, and the sample that it is a replicate of."""
    table = mixreg.datasets.load("mayonnaise")
    return table.filter(like="NIR"), table["oil.type"], table["sample"]
