"""Find the constraints that an expert obeys but nobody wrote down.

The names in ``__all__`` are the public interface. They load on first use, which keeps
``import nogo`` and ``nogo --help`` quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from nogo.worlds.registry import register as _register

if TYPE_CHECKING:
    from nogo.continuous.infer import infer_continuous
    from nogo.continuous.result import ContinuousResult
    from nogo.demos.learn import learn
    from nogo.demos.learned import Learned
    from nogo.errors import (
        ContradictionError,
        InfeasibleError,
        InputError,
        MissingExtraError,
        NogoWarning,
    )
    from nogo.evaluate.compare import compare
    from nogo.evaluate.comparison import Comparison
    from nogo.evaluate.scores import score
    from nogo.explore.infer import infer
    from nogo.explore.pcse import PCSE
    from nogo.explore.strategy import Strategy
    from nogo.floors.find import zones
    from nogo.floors.result import Zones
    from nogo.floors.zone import Zone
    from nogo.inference import widths as paper
    from nogo.inference.feasible import FeasibleSet
    from nogo.inference.knowledge import Knowledge
    from nogo.inference.verdict import Verdict
    from nogo.loading import load
    from nogo.mdp.constrained import plan_constrained
    from nogo.mdp.model import CMDP, MDP
    from nogo.mdp.planning import evaluate_policy, plan
    from nogo.results.result import Result
    from nogo.results.wrappers import CostWrapper, MaskWrapper
    from nogo.worlds.maps import problem
    from nogo.worlds.problem import Problem

__version__ = "0.1.0"

_HOMES = {
    "continuous.infer": "infer_continuous",
    "continuous.result": "ContinuousResult",
    "demos.learn": "learn",
    "demos.learned": "Learned",
    "errors": "ContradictionError InfeasibleError InputError MissingExtraError NogoWarning",
    "evaluate.compare": "compare",
    "evaluate.comparison": "Comparison",
    "evaluate.scores": "score",
    "explore.infer": "infer",
    "explore.pcse": "PCSE",
    "explore.strategy": "Strategy",
    "floors.find": "zones",
    "floors.result": "Zones",
    "floors.zone": "Zone",
    "inference.feasible": "FeasibleSet",
    "inference.knowledge": "Knowledge",
    "inference.verdict": "Verdict",
    "loading": "load",
    "mdp.constrained": "plan_constrained",
    "mdp.model": "CMDP MDP",
    "mdp.planning": "evaluate_policy plan",
    "results.result": "Result",
    "results.wrappers": "CostWrapper MaskWrapper",
    "worlds.maps": "problem",
    "worlds.problem": "Problem",
}

__all__ = [
    "CMDP", "MDP", "PCSE", "Comparison", "ContinuousResult", "ContradictionError", "CostWrapper",
    "FeasibleSet", "InfeasibleError", "InputError", "Knowledge", "Learned", "MaskWrapper",
    "MissingExtraError", "NogoWarning", "Problem", "Result", "Strategy", "Verdict", "Zone", "Zones",
    "compare", "evaluate_policy", "infer", "infer_continuous", "learn", "load", "paper", "plan",
    "plan_constrained", "problem", "score", "zones",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name == "paper":
        return importlib.import_module("nogo.inference.widths")
    for home, names in _HOMES.items():
        if name in names.split():
            globals()[name] = getattr(importlib.import_module(f"nogo.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module 'nogo' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


_register()
