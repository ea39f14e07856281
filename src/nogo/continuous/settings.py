"""The checked settings of a run with continuous observations."""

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
