"""The checked settings of the two kinds of run with continuous observations."""

from typing import TypedDict


class Settings(TypedDict):
    """What `nogo.infer_continuous` was asked, with its defaults filled in."""

    gamma: float
    strategy: str
    budget: int
    hold: int
    horizon: int
    delta: float
    target_epsilon: float | None
    seed: int


class ContestSettings(TypedDict):
    """What `nogo.learn_continuous` was asked, with its defaults filled in."""

    gamma: float
    budget: int
    minutes: float | None
    horizon: int
    seed: int
