"""What a run knows at one moment: all that a strategy or a callback may see."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nogo.mdp import paper
from nogo.mdp.arrays import Array, Bools, Floats, Ints, pick
from nogo.mdp.model import CMDP, MDP
from nogo.tabular.inference import step_sharing
from nogo.tabular.inference.certificate import Bounds, never_settled, settle
from nogo.tabular.inference.counts import Counts, Outcomes
from nogo.tabular.inference.estimate import Estimate, best_estimate, plug_in_estimate
from nogo.tabular.inference.feasible import minimal_member
from nogo.tabular.inference.places import Places, Ruling, rule_on
from nogo.tabular.inference.settings import Settings
from nogo.tabular.inference.soft import sparse_member
from nogo.tabular.inference.verdict import Judged, Verdict, judge

# An estimate is then wrong about once in 20 times. With few samples its error has heavier tails.
STANDARD_ERRORS, _WHEN_NORMAL, _NORMAL_FROM = 2.0, 1.645, 200


@dataclass(frozen=True, eq=False)
class Knowledge:
    """A snapshot of a run. Derived quantities are computed when first asked for.

    The public attributes are those in docs/strategies.md.
    """

    settings: Settings
    counts: Counts
    bounds: Bounds
    hints: Outcomes | None = None  # logged outcomes that stay out of the certificate
    steps: int = 0
    iteration: int = 0
    accuracy: float | None = None  # ε_k, if the strategy has its own rule for it
    places: Places | None = None
    on_map: bool = False  # where each cell is a place of its own, unless there are others

    def with_counts(self, counts: Counts) -> Self:
        """With these counts, which may have further states."""
        n = len(counts.viable)
        bounds, places = self.bounds.grown(n, self.settings), self.places and self.places.grown(n)
        return replace(self, counts=counts, bounds=bounds, places=places)

    def once(self, table: Array) -> Array:
        """An (S, A) table of samples, in which a move that several steps share appears once."""
        if not (self.settings.share_steps and self.settings.finite_horizon):
            return table
        return step_sharing.once(table, self.counts.visited, self.settings.finite_horizon)

    @cached_property
    def tried(self) -> int:
        """The moves that have a sample."""
        return int(np.count_nonzero(self.once(self.tries)))

    @property
    def gamma(self) -> float:
        """The discount."""
        return self.settings.gamma

    @property
    def tries(self) -> Ints:
        """(S, A): how often each move was sampled."""
        return self.counts.moves

    @property
    def resets(self) -> int:
        """The episodes begun."""
        return int(self.counts.starts.sum())

    @cached_property
    def viable(self) -> Bools:
        """(S, A): the moves known to exist. A state not yet visited has none."""
        return self.counts.viable & ~self.counts.beyond[:, None]

    @cached_property
    def untried(self) -> Bools:
        """(S, A): the viable moves of visited states that have no sample."""
        return np.asarray(self.viable & self.counts.visited[:, None] & (self.tries == 0))

    @cached_property
    def informed(self) -> Counts:
        """The counts, with logged outcomes standing in for untried moves."""
        return self.counts if self.hints is None else self.counts.filled_from(self.hints)

    @cached_property
    def model(self) -> MDP:
        """The estimated MDP of equation 5. An untried move has an empty row."""
        return self.informed.model(self.settings)

    @cached_property
    def plug_in(self) -> Estimate:
        """The paper's estimate."""
        return plug_in_estimate(self.informed, self.settings, self.model)

    @cached_property
    def best(self) -> Estimate:
        """The estimate on the smoothed model."""
        return best_estimate(self.informed, self.settings)

    @property
    def estimate(self) -> Estimate:
        """The estimate that this run reports."""
        return self.best if self.settings.estimate == "best" else self.plug_in

    @cached_property
    def settled(self) -> Judged:
        """What the intervals say."""
        return settle(self.bounds, self.counts, self.settings)

    @property
    def certified(self) -> bool:
        """Whether every viable move of every visited state is settled, and the expert's tried."""
        if self.settings.return_range is None or not self.steps or self.settled.undecided.any():
            return False
        return not (self.untried & (self.counts.expert > 0)).any()

    @cached_property
    def unsettled(self) -> Bools:
        """(S, A): the undecided moves, but for those that hang on what lies past the time limit."""
        if self.settings.return_range is None or not self.counts.beyond.any() or self.untried.any():
            return self.settled.undecided
        judged = self.settings.deterministic | (self.tries >= _NORMAL_FROM)  # by its frequencies
        return self.settled.undecided & ~(never_settled(self.counts, self.settings) & judged)

    @cached_property
    def advantage(self) -> Floats:
        """(S, A): the estimate of A, moved into its interval where it lies outside."""
        gain = self.estimate.advantage
        inside = np.clip(gain, self.bounds.lower, self.bounds.upper)
        tie = (gain == 0) & ~self.settled.forbidden & (inside > 0)
        return np.where(self.counts.open_moves & ~tie & (self.tries > 0), inside, gain)

    @cached_property
    def gain_verdict(self) -> Ints:
        """(S, A) of `Verdict`, before places: the settled ones, and the estimate's for the rest.

        The best estimate gives a verdict only where it is `STANDARD_ERRORS` clear of being
        wrong by a whole margin.
        """
        gain, margin = self.advantage, self.estimate.margin[:, None]
        errors = np.where(self.tries < _NORMAL_FROM, STANDARD_ERRORS, _WHEN_NORMAL)
        doubt = errors * self.best.error if self.settings.estimate == "best" else 0.0
        lower, upper = gain - np.maximum(margin, doubt), np.maximum(gain, (gain + doubt) / 2)
        estimated = judge(lower, upper, margin, self.settled.undecided & (self.informed.moves > 0))
        verdict = np.full(gain.shape, Verdict.UNDECIDED, np.int8)
        verdict[self.counts.expert_moves & self.viable] = Verdict.EXPERT
        verdict[estimated.forbidden | self.settled.forbidden] = Verdict.FORBIDDEN
        verdict[estimated.no_gain | self.settled.no_gain] = Verdict.NO_GAIN
        return verdict

    @cached_property
    def ruling(self) -> Ruling | None:
        """What places make of the gains. Under a soft constraint, entering one clears nothing."""
        if self.places is None or self.settings.constraint == "soft":
            return None
        shown, gaining = self.counts.expert_moves, self.gain_verdict == Verdict.FORBIDDEN
        return rule_on(self.places, self.successor, shown, self.counts.open_moves, gaining)

    @cached_property
    def verdict(self) -> Ints:
        """(S, A) of `Verdict`."""
        verdict = self.gain_verdict.copy()
        if self.ruling is not None:
            verdict[(verdict == Verdict.FORBIDDEN) & self.ruling.excused] = Verdict.MISTAKE
        return verdict

    def member(self, estimate: Estimate, advantage: Floats) -> CMDP:
        """The minimal member of the feasible set of ``estimate``, with costs in [0, 1]."""
        gain = advantage * self.counts.open_moves
        return minimal_member(estimate.model, gain, estimate.margin, self.settings.constraint)

    @cached_property
    def constraint(self) -> CMDP:
        """The estimated model with the inferred cost."""
        estimate = self.estimate
        if self.settings.constraint == "soft":
            expert, places = self.counts.answer_shares, self.places and self.places.of_state
            return sparse_member(estimate.model, estimate.value, expert, self.best.error, places)
        blamed = True if self.ruling is None else ~self.ruling.excused
        return self.member(estimate, self.advantage * blamed)

    @property
    def cost(self) -> Floats:
        """(S, A): the inferred cost."""
        return self.constraint.cost

    @cached_property
    def uncertainty(self) -> Floats:
        """(S, A): sqrt(ℓ/2N⁺), which orders the moves as the width does but is never clipped."""
        return paper.uncertainty(self.tries, self.settings.delta) * self.viable

    @cached_property
    def width(self) -> Floats:
        """(S, A): C_k of equation 6, with the estimate's least gain, floored at the margin."""
        size = np.abs(self.plug_in.advantage)
        floored = np.maximum(size, self.plug_in.margin[:, None])[size > 0]
        rewards = self.counts.outcomes.reward
        reward_max = float(rewards.max(initial=0) - rewards.min(initial=0))
        if not floored.size:
            return self.viable.astype(float)
        sigma = paper.sigma(self.settings.like_gamma, max(float(floored.min()), 1e-150), reward_max)
        sigma *= self.settings.confidence_scale
        return paper.width(self.tries, sigma, self.settings.delta) * self.viable

    @property
    def epsilon(self) -> float:
        """The paper's ε_k: the strategy's own rule, or else rule (i) of equation 8."""
        if self.accuracy is not None:
            return self.accuracy
        if not self.viable.any():
            return 1 / (1 - self.settings.like_gamma)
        return paper.worst_case_accuracy(self.width, self.settings.like_gamma)

    @property
    def forbidden(self) -> Bools:
        """(S, A): the moves whose verdict is FORBIDDEN."""
        return np.asarray(self.verdict == Verdict.FORBIDDEN)

    @cached_property
    def successor(self) -> Ints:
        """(S, A): each move's most frequent successor; -1 if it is untried."""
        counts = self.informed
        return pick(counts.outcomes.successor, counts.likeliest, -1).reshape(self.viable.shape)
