"""The paper's gridworld experiment (section 6.1 and appendix D.1)."""

from pathlib import Path
from typing import Any

from scipy.signal import lfilter

from nogo.evaluate.compare import PAPER_STRATEGIES, compare
from nogo.evaluate.comparison import Comparison
from nogo.mdp.arrays import Floats
from nogo.tabular.strategies.pcse import PCSE
from nogo.worlds.maps import GRIDWORLDS

SEEDS = (123456, 123, 1234, 36, 34)
BUDGET = 10_000
EPISODE = 50
_OLD = 0.2
TUNED_SCALE, _TUNED_SLACK = 1e-5, 0.5  # the best of the sweep in docs/reproduction.md
_MOST_POINTS = 200  # on a curve; each is a scoring of every run


def tuned_pcse() -> PCSE:
    """PCSE at its best on the four gridworlds, together with `TUNED_SCALE`."""
    strategy = PCSE(reward_slack=_TUNED_SLACK)
    strategy.name = "pcse-tuned"
    return strategy


def running_score(curves: Floats) -> Floats:
    """The paper's 0.2·old + 0.8·new along the last axis, starting from the first value."""
    return lfilter([1 - _OLD], [1, -_OLD], curves, zi=_OLD * curves[..., :1])[0]


def gridworld_experiment(folder: Path, seeds: int, budget: int, **running: Any) -> Comparison:
    """The six strategies and the tuned PCSE with the paper's estimate, and ``focus`` with its own.

    The paper's five seeds come first; further ones count from 0.
    """
    chosen = [*SEEDS, *(seed for seed in range(seeds) if seed not in SEEDS)][:seeds]
    points = max(1, min(budget // EPISODE, _MOST_POINTS))
    common: dict[str, Any] = {"seeds": chosen, "budget": budget, "points": points}
    common |= {"with_cells": True, **running}
    worlds = list(GRIDWORLDS)
    paper = compare(
        worlds, strategies=PAPER_STRATEGIES, estimate="plug-in", out=folder / "paper", **common
    )
    ours = compare(worlds, strategies=["focus"], out=folder / "focus", **common)
    common |= {"estimate": "plug-in", "confidence_scale": TUNED_SCALE}
    tuned = compare(worlds, strategies=[tuned_pcse()], out=folder / "tuned", **common)
    settings = paper.settings.copy()
    settings["strategies"] = [*PAPER_STRATEGIES, "focus", tuned_pcse().name]
    settings["options"] = {"estimate": "plug-in, but best for focus"}
    failures = paper.failures + ours.failures + tuned.failures
    joined = Comparison(settings, paper.runs + ours.runs + tuned.runs, failures, 0)
    joined.save(folder, force=True)
    return joined
