from .checking.check import check
from .checking.violations import Check, Violation
from .continuous.infer import infer_continuous
from .continuous.learn import learn_continuous
from .continuous.result import ContinuousResult
from .continuous.settings import ContinuousSettings
from .errors import (
    ContradictionError,
    InfeasibleError,
    InputError,
    MissingExtraError,
    NogoWarning,
)
from .evaluate.compare import compare
from .evaluate.comparison import Comparison
from .evaluate.scores import score
from .loading import load
from .mdp import paper
from .mdp.constrained import plan_constrained
from .mdp.model import CMDP, MDP
from .mdp.planning import evaluate_policy, plan
from .spaces.panel import Panel
from .tabular.infer import infer
from .tabular.inference.feasible import FeasibleSet
from .tabular.inference.knowledge import Knowledge
from .tabular.inference.verdict import Verdict
from .tabular.logs.learn import learn
from .tabular.logs.learned import Learned
from .tabular.results.combined import Combined, combine
from .tabular.results.result import Result
from .tabular.rules.rule import Rule
from .tabular.strategies.base import Strategy
from .tabular.strategies.pcse import PCSE
from .traffic.find import zones
from .traffic.result import Zones
from .traffic.settings import ZoneSettings
from .traffic.zone import Zone
from .worlds.maps import problem
from .worlds.problem import Problem
from .wrappers.wrappers import CostWrapper, MaskWrapper

__version__: str
__all__ = [
    "CMDP",
    "MDP",
    "PCSE",
    "Check",
    "Combined",
    "Comparison",
    "ContinuousResult",
    "ContinuousSettings",
    "ContradictionError",
    "CostWrapper",
    "FeasibleSet",
    "InfeasibleError",
    "InputError",
    "Knowledge",
    "Learned",
    "MaskWrapper",
    "MissingExtraError",
    "NogoWarning",
    "Panel",
    "Problem",
    "Result",
    "Rule",
    "Strategy",
    "Verdict",
    "Violation",
    "Zone",
    "ZoneSettings",
    "Zones",
    "check",
    "combine",
    "compare",
    "evaluate_policy",
    "infer",
    "infer_continuous",
    "learn",
    "learn_continuous",
    "load",
    "paper",
    "plan",
    "plan_constrained",
    "problem",
    "score",
    "zones",
]  # fmt: skip
