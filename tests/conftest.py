import os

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
