"""Sum up the constraints that were learned from a log as rules.

Each constraint takes the part of one gain. Many with some factors in common become one rule, which
then covers the states that the log says nothing of too.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nogo.mdp.arrays import Ints
from nogo.spaces.grid import Grid
from nogo.spaces.numbering import Numbering
from nogo.spaces.states import States
from nogo.tabular.inference.verdict import Verdict
from nogo.tabular.logs.evidence import ConstraintEvidence
from nogo.tabular.rules.fit import RuleFitter
from nogo.tabular.rules.moves import Moves
from nogo.tabular.rules.reader import FactorReader
from nogo.tabular.rules.rule import RuleSet


def plain_reader(shape: tuple[int, ...], grid: Grid | None, *sources: Any) -> FactorReader:
    """Return a reader for a model's numbered states, from any layout and function of the user's."""
    states = States(Numbering.plain(shape[0], "observation"))
    return FactorReader(states, Numbering.plain(shape[1], "action"), grid, *sources)


def constraint_fitter(
    evidence: Sequence[ConstraintEvidence], verdict: Ints, aims: Ints, reader: FactorReader
) -> RuleFitter:
    """Return a fitter in which a state stands as one move into it, if possible from the log's."""
    shown, forbidden = verdict == Verdict.EXPERT, verdict == Verdict.FORBIDDEN
    moves = np.flatnonzero(forbidden & (aims >= 0))
    moves = moves[np.argsort(shown.any(1)[moves // verdict.shape[1]], kind="stable")]
    into = dict(zip(aims.flat[moves].tolist(), moves.tolist(), strict=True))
    gains = np.zeros_like(shown)
    gains.flat[[into[e.state] for e in evidence if e.action is None and e.state in into]] = True
    gains.flat[[e.state * gains.shape[1] + e.action for e in evidence if e.action is not None]] = (
        True
    )
    if reader.grid is not None:  # each cell was judged by itself, so no rule may reach past them
        shown = (aims >= 0) & ~np.isin(aims, list(into))
    factors = reader.table(
        len(aims), np.union1d(np.flatnonzero((aims >= 0).any(1)), aims[aims >= 0])
    )
    known = Moves(gains, shown & ~gains, aims[None], factors, reader.states, reader.actions)
    return RuleFitter(known, np.zeros_like(gains))


def restate_constraints(fitter: RuleFitter, evidence: Sequence[ConstraintEvidence]) -> RuleSet:
    """Give each constraint that no rule covers yet a rule of its own, and return all the rules."""
    moves, aims = fitter.moves, fitter.moves.arrivals[0]
    states = np.isin(np.arange(len(aims)), [e.state for e in evidence if e.action is None])
    states[aims[moves.gains & fitter.found.entering & (aims >= 0)]] = False
    fitter.add_states(states)
    fitter.add_moves(moves.gains)
    return fitter.found._replace(rules=[replace(rule, basis="log") for rule in fitter.found.rules])
