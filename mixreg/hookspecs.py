"""The hooks that a plugin can implement.

A plugin is a module in the entry-point group ``mixreg``. Each hook is called once, when the
registry is first used, and returns a list of descriptions. Keep the module light: name heavy
code as ``"module:attribute"``, and it is imported on first use.
"""

# mypy: disable-error-code="empty-body"

import pluggy

from mixreg.descriptions.command import Command
from mixreg.descriptions.covariance import CovarianceModel
from mixreg.descriptions.example import Example
from mixreg.descriptions.family import Family
from mixreg.descriptions.method import Method
from mixreg.descriptions.pairwise import Linkage, Metric
from mixreg.descriptions.twin import RTwin

hookspec = pluggy.HookspecMarker("mixreg")
hookimpl = pluggy.HookimplMarker("mixreg")


@hookspec
def mixreg_methods() -> list[Method]:
    """Estimators, for the library and for ``mixreg fit``."""


@hookspec
def mixreg_linkages() -> list[Linkage]:
    """Linkages for hierarchical clustering."""


@hookspec
def mixreg_metrics() -> list[Metric]:
    """Dissimilarities between two rows."""


@hookspec
def mixreg_covariance_models() -> list[CovarianceModel]:
    """Covariance models for the search over Gaussian mixtures."""


@hookspec
def mixreg_families() -> list[Family]:
    """Distributions for the columns of a `Mixture`."""


@hookspec
def mixreg_r_twins() -> list[RTwin]:
    """R calls that ``mixreg validate`` compares with."""


@hookspec
def mixreg_commands() -> list[Command]:
    """Subcommands of ``mixreg``."""


@hookspec
def mixreg_examples() -> list[Example]:
    """Worked examples that ``mixreg reproduce`` reruns."""
