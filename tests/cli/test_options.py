import argparse

from mixreg import Method
from mixreg.cli.options import add_estimator_options


class Documented:
    """Both ways to describe a setting.

    Parameters
    ----------
    size : int
        How many.
    shape : {"round", "flat"}, default="round"
        Of what
        form.
    depth : how far down, by default
        all the way
    """

    def __init__(self, size, shape="round", depth=None):
        pass


def test_an_options_help_is_its_description_without_the_type():
    parser = argparse.ArgumentParser()
    add_estimator_options(parser, Method("Documented", Documented), Documented)
    assert " ".join(parser.format_help().split()).endswith(
        "--size VALUE How many. --shape VALUE Of what form. (default: round) "
        "--depth VALUE how far down, by default all the way"
    )
