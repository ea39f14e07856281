"""What a strategy is, and the built-in ones by name."""

import pkgutil
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from nogo.errors import InputError
from nogo.mdp import checks
from nogo.mdp.arrays import Floats, Ints
from nogo.tabular.inference.knowledge import Knowledge


@runtime_checkable
class Strategy(Protocol):
    """Chooses how to explore next. See docs/strategies.md."""

    def policy(self, known: Knowledge, rng: np.random.Generator) -> Any:
        """The next iteration's policy: (S, A) weights or (S,) actions.

        Weights need not sum to 1. Those on moves that turn out not to be viable are dropped, and
        a state with none left takes a random viable action.
        """


class Quota(NamedTuple):
    """In place of a policy: take each move ``need`` times, within ``steps`` steps.

    With ``prefer_reset``, a new episode is taken to reach a state sooner than a route would.
    """

    need: Ints
    steps: int
    prefer_reset: bool = False


class Sweep(NamedTuple):
    """In place of a policy: draw every move ``times`` times from a generative model."""

    times: int


Plan = Floats | Quota | Sweep

_BUILT_IN = {
    "focus": "focus:Focus",
    "pcse": "pcse:PCSE",
    "bear": "bear:Bear",
    "random": "baselines:Random",
    "epsilon-greedy": "baselines:EpsilonGreedy",
    "max-entropy": "baselines:MaxEntropy",
    "ucb": "baselines:UpperConfidence",
    "uniform": "baselines:Uniform",
}


def resolve_strategy(strategy: Any) -> tuple[str, Strategy]:
    """A strategy and its name, from a built-in name, an object or a class."""
    if isinstance(strategy, str) and strategy in _BUILT_IN:
        return strategy, pkgutil.resolve_name(f"{__package__}.{_BUILT_IN[strategy]}")()
    made = strategy() if isinstance(strategy, type) else strategy
    if not isinstance(made, Strategy):
        raise InputError(
            f"{strategy!r} is not a strategy. Choose one of {', '.join(_BUILT_IN)}, or give an "
            "object with a method policy(known, rng)."
        )
    return str(getattr(made, "name", type(made).__name__)), made


def check_plan(policy: object, shape: tuple[int, ...]) -> Plan:
    """What a strategy answered, with a policy as (S, A) weights."""
    if isinstance(policy, Quota | Sweep):
        return policy
    table = checks.as_float_array("strategy's policy", policy)
    if table.shape == shape[:1]:
        return checks.policy_table("strategy's policy", table, shape)
    if table.shape != shape or not (np.isfinite(table) & (table >= 0)).all():
        raise InputError(
            f"A strategy's policy must be {shape} finite weights, none negative, or {shape[0]} "
            f"actions. This one has shape {table.shape}."
        )
    return np.array(table, order="C")
