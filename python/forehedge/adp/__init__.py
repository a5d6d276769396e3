"""Approximate dynamic programming: describe a model, `train` a policy, and simulate or use it."""

from forehedge.adp import examples
from forehedge.adp.applications.blood import blood
from forehedge.adp.applications.fleet import fleet
from forehedge.adp.baselines import Lookahead, Myopic
from forehedge.adp.gym import environment
from forehedge.adp.model_file import read_model
from forehedge.adp.processes.exact import evaluate, solve
from forehedge.adp.processes.playing import Situation
from forehedge.adp.processes.process import Process
from forehedge.adp.processes.regression import Basis, Regressor
from forehedge.adp.processes.tables import Lookup, PreDecision
from forehedge.adp.randomness.distributions import (
    Binomial,
    Discrete,
    Markov,
    Normal,
    Poisson,
    Uniform,
)
from forehedge.adp.randomness.quantities import Formula, Quantity
from forehedge.adp.randomness.sources import FromNetwork, History, Sampler
from forehedge.adp.resources.approximations import Linear, PiecewiseLinear, Ridge
from forehedge.adp.resources.cuts import Cuts
from forehedge.adp.resources.linear_model import LinearModel
from forehedge.adp.resources.model import ResourceModel
from forehedge.adp.resources.names import Backlog, Decision, InTransit, State
from forehedge.adp.resources.plans import Plan
from forehedge.adp.saving import load
from forehedge.adp.stepsizes import BAKF, Constant, Harmonic, Kesten, McClain, Polynomial
from forehedge.adp.trained import TrainedPolicy
from forehedge.adp.training import train
from forehedge.adp.trees import Chance, Choice, Information

__all__ = [
    "BAKF",
    "Backlog",
    "Basis",
    "Binomial",
    "Chance",
    "Choice",
    "Constant",
    "Cuts",
    "Decision",
    "Discrete",
    "Formula",
    "FromNetwork",
    "Harmonic",
    "History",
    "InTransit",
    "Information",
    "Kesten",
    "Linear",
    "LinearModel",
    "Lookahead",
    "Lookup",
    "Markov",
    "McClain",
    "Myopic",
    "Normal",
    "PiecewiseLinear",
    "Plan",
    "Poisson",
    "Polynomial",
    "PreDecision",
    "Process",
    "Quantity",
    "Regressor",
    "ResourceModel",
    "Ridge",
    "Sampler",
    "Situation",
    "State",
    "TrainedPolicy",
    "Uniform",
    "blood",
    "environment",
    "evaluate",
    "examples",
    "fleet",
    "load",
    "read_model",
    "solve",
    "train",
]
