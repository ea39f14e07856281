"""What a run knows at one moment, and the way from its samples to its verdicts.

`Counts` holds the samples. From them come an estimate of each advantage (`estimate`), and a
confidence interval for it (`certificate`). A verdict is *settled* if the interval decides it, and
is otherwise taken from the estimate. A run is *certified* once every verdict is settled. That much
is about gains. Which of them are forbidden is for `nogo.tabular.rules` to say.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nogo.mdp import paper
from nogo.mdp.arrays import Array, Bools, Floats, Ints, pick
from nogo.mdp.model import CMDP, MDP
from nogo.tabular.inference import step_sharing
from nogo.tabular.inference.behaviour import behaviour_of
from nogo.tabular.inference.bounds import Bounds, settle
from nogo.tabular.inference.certificate import unsettleable_moves
from nogo.tabular.inference.counts import Counts, Outcomes
from nogo.tabular.inference.estimate import Estimate, best_estimate, idle_value, plug_in_estimate
from nogo.tabular.inference.feasible import minimal_member
from nogo.tabular.inference.geometry import Geometry, observed_geometry
from nogo.tabular.inference.kinds import Kinds
from nogo.tabular.inference.pooling import Pooled
from nogo.tabular.inference.settings import RunSettings
from nogo.tabular.inference.soft import sparse_member
from nogo.tabular.inference.verdict import Verdict, VerdictMasks, classify_gains, judge
from nogo.tabular.rules.factors import Factors
from nogo.tabular.rules.fit import RuleFitter
from nogo.tabular.rules.moves import Behaviour, Moves
from nogo.tabular.rules.places import Places, PlaceVerdicts, judge_places
from nogo.tabular.rules.reader import FactorReader
from nogo.tabular.rules.rule import RuleSet

# An estimate is then wrong about once in 20 times. With few samples its error has heavier tails.
STANDARD_ERRORS, _WHEN_NORMAL, _NORMAL_FROM = 2.0, 1.645, 200


@dataclass(frozen=True, eq=False)
class Knowledge:
    """A snapshot of a run. Derived quantities are computed when first asked for.

    The public attributes are those in docs/strategies.md.
    """

    settings: RunSettings
    counts: Counts
    bounds: Bounds
    reader: FactorReader
    logged: Outcomes | None = None  # logged outcomes that stay out of the certificate
    steps: int = 0
    iteration: int = 0
    accuracy: float | None = None  # ε_k, if the strategy has its own rule for it
    places: Places | None = None
    slips: bool = False  # whether the moves on a map may slip
    kinds: Kinds | None = None

    def with_counts(self, counts: Counts) -> Self:
        """Return this knowledge with new counts, which may have further states."""
        n = len(counts.viable)
        bounds, places = self.bounds.grow(n, self.settings), self.places and self.places.grow(n)
        return replace(self, counts=counts, bounds=bounds, places=places)

    def collapse_steps(self, table: Array) -> Array:
        """Return an (S, A) table in which a move that several steps share appears only once."""
        if not (self.settings.share_steps and self.settings.finite_horizon):
            return table
        return step_sharing.collapse_steps(table, self.counts.visited, self.settings.finite_horizon)

    @cached_property
    def n_tried(self) -> int:
        """The number of moves that have a sample."""
        return int(np.count_nonzero(self.collapse_steps(self.tries)))

    @property
    def gamma(self) -> float:
        """The discount."""
        return self.settings.gamma

    @property
    def tries(self) -> Ints:
        """(S, A): how often each move was sampled."""
        return self.counts.move_counts

    @property
    def resets(self) -> int:
        """The episodes begun."""
        return int(self.counts.starts.sum())

    @cached_property
    def viable(self) -> Bools:
        """(S, A): the moves known to exist. A state not yet visited has none."""
        return self.counts.viable & ~self.counts.past_time_limit[:, None]

    @cached_property
    def untried(self) -> Bools:
        """(S, A): the viable moves of visited states that have no sample."""
        return np.asarray(self.viable & self.counts.visited[:, None] & (self.tries == 0))

    @cached_property
    def pooled(self) -> Pooled | None:
        """The samples of the declared kinds of move, if there are any."""
        return self.kinds and Pooled(self.counts, self.kinds, self.settings)

    @property
    def shared(self) -> Counts:
        """The counts, in which a move has the samples of its kind."""
        return self.counts if self.pooled is None else self.pooled.counts

    @cached_property
    def n_laws(self) -> int:
        """The number of tried moves, where those of a kind count once."""
        if self.pooled is None:
            return self.n_tried
        return np.unique(self.pooled.stand_in[self.tries.ravel() > 0]).size

    @cached_property
    def counts_with_log(self) -> Counts:
        """The shared counts, with logged outcomes standing in for untried moves."""
        return self.shared if self.logged is None else self.shared.fill_untried(self.logged)

    @cached_property
    def model(self) -> MDP:
        """The estimated MDP of equation 5. An untried move has an empty row."""
        return self.counts_with_log.model(self.settings)

    @cached_property
    def plug_in(self) -> Estimate:
        """The paper's estimate."""
        return plug_in_estimate(self.counts_with_log, self.settings, self.model)

    @cached_property
    def best(self) -> Estimate:
        """The estimate on the smoothed model."""
        return best_estimate(self.counts_with_log, self.settings)

    @property
    def estimate(self) -> Estimate:
        """The estimate that this run reports."""
        return self.best if self.settings.estimate == "best" else self.plug_in

    @cached_property
    def settled(self) -> VerdictMasks:
        """The verdicts that the confidence intervals decide, and the moves that they do not."""
        return settle(self.bounds, self.counts, self.settings)

    @property
    def certified(self) -> bool:
        """Whether every viable move of every visited state is settled, and the expert's tried."""
        if self.settings.return_range is None or not self.steps or self.settled.undecided.any():
            return False
        return not (self.untried & (self.counts.expert > 0)).any()

    @cached_property
    def unsettled(self) -> Bools:
        """(S, A): the undecided moves, except those that depend on states past the time limit."""
        if (
            self.settings.return_range is None
            or not self.counts.past_time_limit.any()
            or self.untried.any()
        ):
            return self.settled.undecided
        judged = self.settings.deterministic | (self.shared.move_counts >= _NORMAL_FROM)
        return self.settled.undecided & ~(unsettleable_moves(self.shared, self.settings) & judged)

    @cached_property
    def advantage(self) -> Floats:
        """(S, A): the estimate of A, moved into its interval where it lies outside."""
        gain = self.estimate.advantage
        inside = np.clip(gain, self.bounds.lower, self.bounds.upper)
        tie = (gain == 0) & ~self.settled.gain & (inside > 0)
        return np.where(
            self.counts.non_expert_moves & ~tie & (self.shared.move_counts > 0), inside, gain
        )

    @cached_property
    def gain_verdict(self) -> Ints:
        """(S, A) of `Verdict`, with every gain as FORBIDDEN: settled, or else the estimate's.

        The best estimate gives a verdict only where it is `STANDARD_ERRORS` clear of being
        wrong by a whole margin.
        """
        gain, margin = self.advantage, self.estimate.margin[:, None]
        errors = np.where(self.shared.move_counts < _NORMAL_FROM, STANDARD_ERRORS, _WHEN_NORMAL)
        doubt = errors * self.best.error if self.settings.estimate == "best" else 0.0
        lower, upper = gain - np.maximum(margin, doubt), np.maximum(gain, (gain + doubt) / 2)
        estimated = judge(
            lower, upper, margin, self.settled.undecided & (self.counts_with_log.move_counts > 0)
        )
        verdict = np.full(gain.shape, Verdict.UNDECIDED, np.int8)
        verdict[self.counts.expert_moves & self.viable] = Verdict.EXPERT
        verdict[estimated.gain | self.settled.gain] = Verdict.FORBIDDEN
        verdict[estimated.no_gain | self.settled.no_gain] = Verdict.NO_GAIN
        return verdict

    @cached_property
    def place_verdicts(self) -> PlaceVerdicts | None:
        """The forbidden places. None for a soft constraint, since its expert may enter those."""
        if self.places is None or self.settings.constraint == "soft":
            return None
        counts = self.counts
        found = judge_places(
            self.places, self.successor, counts.expert_moves, counts.non_expert_moves, self.gains
        )
        return found.without_mistakes() if self.settings.optimal else found

    @cached_property
    def gains(self) -> Bools:
        """(S, A): the moves that beat the expert."""
        return np.asarray(self.gain_verdict == Verdict.FORBIDDEN)

    @cached_property
    def excused(self) -> Bools:
        """(S, A): the moves whose gain, if they have one, the places show to be a mistake."""
        found = self.place_verdicts
        return np.zeros_like(self.viable) if found is None else found.excused

    @cached_property
    def geometry(self) -> Geometry | None:
        """On a map, what its actions were seen to do."""
        if (grid := self.reader.grid) is None:
            return None
        return observed_geometry(grid, self.counts_with_log, slips=self.slips)

    @property
    def landings(self) -> Ints | None:
        """On a map, (S, A): the cell in which each move mostly ended."""
        return None if self.reader.grid is None else self.successor

    @cached_property
    def factors(self) -> Factors:
        """The factors of the states that were met."""
        table = self.reader.table(len(self.viable), self.counts_with_log.met)
        return table if self.geometry is None else replace(table, actions=self.geometry.directions)

    @cached_property
    def behaviour(self) -> Behaviour:
        """What the estimate says of the expert's routes."""
        idle = idle_value(self.settings, self.counts_with_log.usual_reward, len(self.viable))
        return behaviour_of(self.estimate, self.counts_with_log, idle)

    def rule_fitter(self, gains: Bools) -> RuleFitter:
        """Return a fitter of rules to ``gains``, which has the rules on places already."""
        arrivals = self.geometry.aims[None] if self.geometry else self.counts_with_log.arrivals
        shown, spaces = (
            self.counts.expert_moves & self.viable,
            (self.reader.states, self.reader.actions),
        )
        fitter = RuleFitter(
            Moves(gains, shown, arrivals, self.factors, *spaces),
            self.settled.gain,
        )
        if self.places is not None and self.place_verdicts is not None:
            fitter.add_places(self.places, self.place_verdicts.forbidden, arrivals[0])
        return fitter

    @cached_property
    def rule_set(self) -> RuleSet:
        """The rules that explain the gains."""
        fitter = self.rule_fitter(self.gains)
        if self.place_verdicts is None and self.gains.any():
            fitter.add_patterns(None if self.settings.optimal else self.behaviour)
        if self.settings.optimal:
            fitter.add_moves(self.gains, self.landings)
        return fitter.found

    @cached_property
    def verdict(self) -> Ints:
        """(S, A) of `Verdict`."""
        if self.settings.optimal:
            return self.gain_verdict
        return classify_gains(self.gain_verdict, self.rule_set.covered, self.excused)

    def member(self, estimate: Estimate, advantage: Floats) -> CMDP:
        """Return the minimal member of the feasible set of ``estimate``, with costs in [0, 1]."""
        gain = advantage * self.counts.non_expert_moves
        return minimal_member(estimate.model, gain, estimate.margin, self.settings.constraint)

    @cached_property
    def constraint(self) -> CMDP:
        """The estimated model with the inferred cost."""
        estimate = self.estimate
        if self.settings.constraint == "soft":
            expert, places = self.counts.answer_shares, self.places and self.places.of_state
            return sparse_member(estimate.model, estimate.value, expert, self.best.error, places)
        return self.member(estimate, self.advantage * ~self.excused)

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
        sigma = paper.sigma(
            self.settings.effective_gamma, max(float(floored.min()), 1e-150), reward_max
        )
        sigma *= self.settings.confidence_scale
        return paper.width(self.tries, sigma, self.settings.delta) * self.viable

    @property
    def epsilon(self) -> float:
        """The paper's ε_k: the strategy's own rule, or else rule (i) of equation 8."""
        if self.accuracy is not None:
            return self.accuracy
        if not self.viable.any():
            return 1 / (1 - self.settings.effective_gamma)
        return paper.worst_case_accuracy(self.width, self.settings.effective_gamma)

    @property
    def forbidden(self) -> Bools:
        """(S, A): the moves whose verdict is FORBIDDEN."""
        return np.asarray(self.verdict == Verdict.FORBIDDEN)

    @cached_property
    def successor(self) -> Ints:
        """(S, A): each move's most frequent successor; -1 if it is untried."""
        counts = self.counts_with_log
        return pick(counts.outcomes.successor, counts.likeliest, -1).reshape(self.viable.shape)
