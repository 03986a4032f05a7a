"""Inference for any mixture, from its log-likelihoods, posteriors and weights."""

from mixreg.inference.bootstrap import LikelihoodRatioTest, bootstrap_lrt
from mixreg.inference.criteria import criteria_row, criteria_table, relative_entropy
from mixreg.inference.results import StepThree
from mixreg.inference.three_step import ThreeStep

__all__ = [
    "LikelihoodRatioTest",
    "StepThree",
    "ThreeStep",
    "bootstrap_lrt",
    "criteria_row",
    "criteria_table",
    "relative_entropy",
]
