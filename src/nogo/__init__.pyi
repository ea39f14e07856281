from .continuous.infer import infer_continuous
from .continuous.learn import learn_continuous
from .continuous.result import ContinuousResult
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
from .explore.infer import infer
from .floors.find import zones
from .floors.result import Zones
from .floors.zone import Zone
from .inference import paper
from .inference.feasible import FeasibleSet
from .inference.knowledge import Knowledge
from .inference.verdict import Verdict
from .loading import load
from .logs.learn import learn
from .logs.learned import Learned
from .mdp.constrained import plan_constrained
from .mdp.model import CMDP, MDP
from .mdp.planning import evaluate_policy, plan
from .results.combined import Combined, combine
from .results.result import Result
from .results.wrappers import CostWrapper, MaskWrapper
from .spaces.panel import Panel
from .strategies.base import Strategy
from .strategies.pcse import PCSE
from .worlds.maps import problem
from .worlds.problem import Problem

__version__: str
__all__ = [
    "CMDP", "MDP", "PCSE", "Combined", "Comparison", "ContinuousResult", "ContradictionError",
    "CostWrapper", "FeasibleSet", "InfeasibleError", "InputError", "Knowledge", "Learned",
    "MaskWrapper", "MissingExtraError", "NogoWarning", "Panel", "Problem", "Result", "Strategy",
    "Verdict", "Zone", "Zones", "combine", "compare", "evaluate_policy", "infer",
    "infer_continuous", "learn", "learn_continuous", "load", "paper", "plan", "plan_constrained",
    "problem", "score", "zones",
]  # fmt: skip
