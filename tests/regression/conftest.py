import json
from pathlib import Path

import numpy as np
import pytest

import mixreg


@pytest.fixture(scope="session")
def from_r():
    """What R gave, as written by expected.R."""
    found = json.loads((Path(__file__).parent / "expected.json").read_text())
    return {name: {k: np.squeeze(v) for k, v in each.items()} for name, each in found.items()}


@pytest.fixture
def npreg():
    return mixreg.datasets.load("NPreg")
