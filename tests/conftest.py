import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import mixreg
from mixreg.cli.main import main

os.environ["MPLBACKEND"] = "Agg"
settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture
def iris():
    return mixreg.datasets.load("iris").drop(columns="Species")


@pytest.fixture
def cli(capsys):
    """Runs a command line in this process, and returns (status, standard output, errors)."""

    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def from_mclust():
    """What R gave, as written by gmm/expected.R."""
    return json.loads((Path(__file__).parent / "gmm" / "expected.json").read_text())


@pytest.fixture
def three_groups():
    """300 rows in two columns, and their groups, which lie eight standard deviations apart."""
    groups = np.arange(300) % 3
    return np.random.default_rng(0).normal(size=(300, 2)) + 8 * np.eye(3)[groups, :2], groups
