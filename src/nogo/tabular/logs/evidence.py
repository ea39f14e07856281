"""The evidence for one constraint that was learned from a log."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ConstraintEvidence:
    """Why one state, or one move, is taken to be forbidden.

    Attributes:
        state: the state, which no move may aim at; or the move's state.
        action: the move's action; None for a whole state.
        gain: the log-likelihood that the log loses if this constraint alone is lifted, in nats.
        detours: the episodes that would then have made a mistake.
        violations: the steps that broke it all the same.
        reason: "detour", or "avoided" for a state on a shortcut that chance alone would have
            entered, had it been allowed.
    """

    state: int
    action: int | None
    gain: float
    detours: int
    violations: int
    reason: str
