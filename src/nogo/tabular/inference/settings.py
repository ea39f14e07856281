"""The checked settings of a run."""

import math
from dataclasses import dataclass

from nogo.errors import InputError, number_in, whole_number
from nogo.mdp import horizon


def _check_choice(name: str, value: str, *options: str) -> None:
    if value not in options:
        raise InputError(f"{name} is {value!r}; choose {' or '.join(map(repr, options))}.")


def _interval(given: object) -> tuple[float, float]:
    try:
        low, high = (float(end) for end in given)  # type: ignore[attr-defined]
    except (TypeError, ValueError):
        low = high = math.nan
    if not (math.isfinite(low) and math.isfinite(high) and low <= high):
        raise InputError(
            f"return_range is {given!r}; give two finite numbers (low, high), the lower first."
        )
    return low, high


@dataclass(frozen=True)
class RunSettings:
    """What `nogo.infer` was asked, with its defaults filled in. See there for each field."""

    gamma: float
    budget: int
    horizon: int
    return_range: tuple[float, float] | None = None
    strategy: str = "focus"
    constraint: str = "hard"
    delta: float = 0.1
    margin: float | None = None
    support: str | None = None  # a digest of the declared support
    deterministic: bool = False
    seed: int = 0
    estimate: str = "best"
    confidence_scale: float = 1.0
    target_epsilon: float | None = None
    shown_threshold: float | None = None
    finite_horizon: int | None = None
    share_steps: bool = False  # whether samples are shared between the steps of that horizon
    until: str = "certified"
    optimal: bool = False
    growing: bool = False  # whether states are numbered as they are met
    kinds: str | None = None  # "neighbours", or a digest of the declared kinds of move

    @property
    def effective_gamma(self) -> float:
        """The discount under which endless steps weigh as much as the horizon's do."""
        if self.finite_horizon is None:
            return self.gamma
        return 1 - 1 / float(horizon.total_weight(self.gamma, self.finite_horizon))

    def __post_init__(self) -> None:
        _check_choice("constraint", self.constraint, "hard", "soft")
        _check_choice("estimate", self.estimate, "best", "plug-in")
        _check_choice("until", self.until, "certified", "forbidden")
        gamma, steps = horizon.check_discount(self.gamma, self.finite_horizon, "()")
        checked: dict[str, object] = {
            "gamma": gamma,
            "finite_horizon": steps,
            "share_steps": bool(self.share_steps) and (steps or 1) > 1,
            "delta": number_in("delta", self.delta, 0, 1, "()"),
            "budget": whole_number("budget", self.budget, 1),
            "horizon": whole_number("horizon", self.horizon, 1),
            "seed": whole_number("seed", self.seed),
            "optimal": bool(self.optimal),
            "deterministic": bool(self.deterministic),
            "confidence_scale": number_in(
                "confidence_scale", self.confidence_scale, 0, math.inf, "()"
            ),
        }
        for name in ("margin", "target_epsilon"):
            if getattr(self, name) is not None:
                checked[name] = number_in(name, getattr(self, name), 0, math.inf)
        if self.shown_threshold is not None:
            checked["shown_threshold"] = number_in("shown_threshold", self.shown_threshold, 0, 1)
        if self.return_range is not None:
            checked["return_range"] = _interval(self.return_range)
        for name, value in checked.items():
            object.__setattr__(self, name, value)
