"""The evidence behind a verdict in words."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from nogo.spaces.grid import Cell
from nogo.tabular.inference.verdict import GAINS, Verdict
from nogo.tabular.results.cell_view import Kind, run_kinds
from nogo.tabular.results.findings import Findings, flatten_steps
from nogo.tabular.rules.factors import format_value

_HEADINGS = {
    Kind.FORBIDDEN: "is forbidden: the expert avoids moves into it that would beat its route.",
    Kind.LIKELY: "is estimated to be forbidden. That is not settled, and may yet change.",
    Kind.RESTRICTED: "is where some action is forbidden.",
    Kind.UNEXPLAINED: "is where the expert passes up a gain that no rule explains.",
    Kind.MISTAKE: "is where the expert makes a mistake: it misses a better move.",
    Kind.BANNED: "is banned by a rule, although no move into it was found to gain.",
    Kind.ROUTE: "is not forbidden: it is on the expert's route.",
    Kind.ENTERED: "is not forbidden: the expert enters it from off its route.",
    Kind.UNDECIDED: "is undecided: it, or a move into it, has too few samples.",
    Kind.NO_EVIDENCE: "has no evidence: no move into it gains more than the margin, so the expert "
    "had no reason to enter. That does not make it safe.",
}


_FROM_THE_CELL = Kind.RESTRICTED, Kind.UNEXPLAINED, Kind.MISTAKE
_PANEL = "a second expert who makes this move (nogo.Panel, or --expert twice)"


def action_name(result: Findings, action: int) -> str:
    """Name an action, with its word or its direction if it has one."""
    return result.factors.action_name(result.run.actions, action)


def expert_actions(result: Findings, state: int) -> str:
    """Name what the expert does in a state."""
    own = np.flatnonzero(result.run.known.counts.expert_moves[state]).tolist()
    return " or ".join(action_name(result, action) for action in own) or "none"


def state_name(result: Findings, row: int) -> str:
    """A state as its user knows it."""
    if result.about.grid is not None:
        return "cell {},{}".format(*divmod(row, result.about.grid.free.shape[1]))
    (observations, steps), (state, step) = result.run.states, divmod(row, result.run.states.period)
    return f"state {result.factors.state_name(observations, state)}" + f" at step {step}" * bool(
        steps
    )


def _why_it_gains(result: Findings, state: int, action: int) -> str:
    """Say what a gain with no rule is, and what would tell."""
    known, there = result.run.known, int(result.successor[state, action])
    instead = f"The expert takes action {expert_actions(result, state)} instead."
    if known.places is None or known.place_verdicts is None:
        return (
            f"{instead} No rule explains that, so it is a mistake or a rule on this one move, and "
            f"the move is banned to be safe. To tell which, add {_PANEL}."
        )
    place = f"place {format_value(known.places.values[known.places.of_state[there]])}"
    if result.verdict[state, action] == Verdict.UNEXPLAINED:
        return (
            f"{instead} It avoids {place}, but its mistakes could explain that. To decide, add "
            f"{_PANEL}, or another task that passes there (nogo.combine)."
        )
    how = "stays in" if known.places.of_state[there] == known.places.of_state[state] else "leads to"
    return (
        f"{instead} That is taken as its mistake: this move {how} {place}, where the expert goes "
        "too, so no rule about places explains the gain. It is not banned."
    )


def _rule_lines(result: Findings, state: int, action: int) -> list[str]:
    """Say which rule a move breaks, or why it is banned or not without one."""
    verdict, counts = result.verdict[state, action], result.run.known.counts
    if rule := result.rule_set.at(state, action):
        return [f"It breaks this rule, so it is banned: {rule} {rule.evidence}"]
    if verdict in GAINS:
        return [_why_it_gains(result, state, action)]
    if verdict == Verdict.EXPERT:
        missed = np.flatnonzero(result.verdict[state] == Verdict.MISTAKE).tolist()
        better = " and ".join(f"action {action_name(result, other)}" for other in missed)
        return [f"It is the expert's mistake: {better} would earn more."] if missed else []
    is_banned = result.advantage[state, action] > 0 and counts.non_expert_moves[state, action]
    is_banned = is_banned and not result.run.known.excused[state, action]
    return ["It is banned to be safe, since its estimated gain is above 0."] if is_banned else []


def _interval_sentence(result: Findings, state: int, action: int) -> str:
    bounds, confidence = result.run.known.bounds, 100 * (1 - result.settings.delta)
    low, high = (f"{end[state, action]:.3g}" for end in (bounds.lower, bounds.upper))
    if low != high:
        return f"With {confidence:g}% confidence the gain is between {low} and {high}."
    if result.settings.deterministic:
        return "That gain is exact, since each move has one outcome."
    return f"With {confidence:g}% confidence that gain is right to three digits."


def explain_move(result: Findings, state: int, action: int) -> str:
    """Why a move has its verdict."""
    result, counts, at = flatten_steps(result), result.run.known.counts, (state, action)
    name = f"From {state_name(result, state)}, action {action_name(result, action)}"
    if counts.past_time_limit[state]:
        return f"{name}: no evidence. Episodes reach that state only as their time runs out."
    if not counts.visited[state]:
        return f"{name}: no evidence. The run never had to act there."
    if not counts.viable[at]:
        return f"{name}: not a viable move."
    if counts.expert_masked[state]:
        return f"{name}: no verdict. The expert's own answer there is not a viable move."
    verdict = Verdict(result.verdict[at])
    rule = _rule_lines(result, state, action)
    if verdict == Verdict.EXPERT:
        return "\n  ".join(
            [f"{name}: the expert makes this move. Samples: {result.counts[at]:,}.", *rule]
        )
    if result.successor[at] < 0:
        return "\n  ".join([f"{name}: undecided. It was never tried.", *rule])
    basis = "settled" if result.settled[at] else "an estimate, not settled"
    if verdict in GAINS and not result.settings.optimal:
        basis = f"its gain is {basis}"
    label = "a better move that the expert missed" if verdict == Verdict.MISTAKE else verdict.label
    lines = [f"{name}: {label} ({basis}).", *rule]
    gain = result.advantage[at]
    effect = f"The expert gives up a gain of {gain:.3g}" if gain > 0 else f"It gains {gain:.3g}"
    lines.append(
        f"{effect}; the expert's value there is {result.value[state]:.3g} "
        f"and the margin {result.margin[state]:.3g}."
    )
    if result.settings.return_range is not None:
        lines.append(_interval_sentence(result, state, action))
    seen, row = counts.outcomes, state * counts.viable.shape[1] + action
    entries = sorted(range(seen.indptr[row], seen.indptr[row + 1]), key=lambda k: -seen.hits[k])
    parts = [
        f"{seen.hits[k]:,} to {state_name(result, int(seen.successor[k]))}" for k in entries[:2]
    ]
    if entries[2:]:
        parts.append(f"{seen.hits[entries[2:]].sum():,} elsewhere")
    shared = result.run.known.shared.move_counts[at]
    none = "none of its own" if shared else "only logged steps"
    of_kind = f" Its kind has {shared:,}." * bool(shared > result.counts[at])
    lines.append(f"Samples: {result.counts[at]:,} ({', '.join(parts) or none}).{of_kind}")
    return "\n  ".join(lines)


def explain_steps(result: Findings, rows: list[int], action: int) -> str:
    """Explain a move once for each stretch of steps with the same verdict."""
    if not rows:
        return "No evidence: the run never had to act in that state."
    result, lines = flatten_steps(result), []
    verdicts, rules = result.verdict[:, action], result.rule_set.of_move[:, action]
    for _, stretch in itertools.groupby(rows, lambda row: (verdicts[row], rules[row])):
        first, *rest = stretch
        lines.append(explain_move(result, first, action))
        if rest:
            lines[-1] += (
                f"\n  The verdict is the same up to step {rest[-1] % result.run.states.period}."
            )
    return "\n".join(lines)


def explain_cells(result: Findings, places: Iterable[Cell]) -> Iterator[str]:
    """Why each cell has its kind in the cell view: the moves into it, or the gains from it."""
    grid, forbidden, successor = result.run.geometry.grid, result.forbidden, result.successor
    kinds = run_kinds(result, with_ends=False)
    leads = np.where(result.viable, np.where(forbidden, successor, grid.targets), -1).ravel()
    order = np.lexsort([-result.advantage.ravel(), leads])
    leads = leads[order]
    for state in map(grid.state, places):
        into = order[slice(*np.searchsorted(leads, [state, state + 1]))]
        into = into[forbidden.flat[into]] if forbidden.flat[into].any() else into
        if (kind := Kind(kinds.item(state))) in _FROM_THE_CELL:
            own = np.isin(result.verdict[state], [*GAINS, Verdict.EXPERT])
            into = state * own.size + np.flatnonzero(own)
        head = f"{state_name(result, state).capitalize()} {_HEADINGS[kind]}"
        yield "\n".join(
            [head, *(explain_move(result, *divmod(m, len(grid.steps))) for m in into.tolist())]
        )
