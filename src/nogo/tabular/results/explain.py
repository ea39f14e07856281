"""The evidence behind a verdict in words."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from nogo.spaces.grid import Cell
from nogo.tabular.inference.verdict import Verdict
from nogo.tabular.results.cell_view import Kind, run_kinds
from nogo.tabular.results.findings import Findings, flatten_steps

_HEADINGS = {
    Kind.FORBIDDEN: "is forbidden: the expert avoids moves into it that would beat its route.",
    Kind.LIKELY: "is estimated to be forbidden. That is not settled, and may yet change.",
    Kind.MISTAKE: "is not forbidden: moves into it gain, but are taken as the expert's mistakes.",
    Kind.ROUTE: "is not forbidden: it is on the expert's route.",
    Kind.ENTERED: "is not forbidden: the expert enters it from off its route.",
    Kind.UNDECIDED: "is undecided: it, or a move into it, has too few samples.",
    Kind.NO_EVIDENCE: "has no evidence: no move into it gains more than the margin, so the expert "
    "had no reason to enter. That does not make it safe.",
}


def action_name(result: Findings, action: int) -> str:
    """Name an action. On a map, add its direction as the map is drawn."""
    name = result.run.actions.name(action)
    if result.about.grid is None:
        return name
    grid = result.run.geometry.grid
    rows, columns = grid.steps[action]
    words = ("", "up", "down")[-rows if grid.top_first else rows], ("", "right", "left")[columns]
    return f"{name} ({'-'.join(filter(None, words)) or 'no move'})"


def state_name(result: Findings, state: int) -> str:
    """A state as its user knows it."""
    if result.about.grid is None:
        return f"state {result.run.states.name(state)}"
    return "cell {},{}".format(*divmod(state, result.about.grid.free.shape[1]))


def _rule_or_mistake(result: Findings, state: int, action: int) -> list[str]:
    """Whether a gain looks like a rule, and what would tell."""
    known, there = result.run.known, int(result.successor[state, action])
    panel = "a second expert who makes this move (nogo.Panel, or --expert twice)"
    if known.places is None or known.place_verdicts is None:
        entries = (result.successor == there) & known.counts.expert_moves
        entries[there] = False
        if not entries.any() and there != state:
            return []
        return [
            f"This may be the expert's mistake, since it reaches {state_name(result, there)} by "
            f"other moves. To tell that from a rule on this one move, add {panel}. If the rule is "
            "about where one may be, give places."
        ]
    entered = known.places.entered_by(result.successor)
    number, name = entered[state, action], known.places.values[known.places.of_state[there]]
    if result.mistakes[state, action]:
        how = "stays in" if number < 0 else "leads to"
        return [
            f"It {how} place {name!r}, where the expert goes too, so no rule about places explains "
            f"the gain. Only a rule on this one move could; {panel} would rule that out."
        ]
    gains = (result.forbidden & (entered == number)).sum()
    evidence = f"It enters place {name!r}, which the expert avoids although {gains:,} "
    evidence += "move into it would gain." if gains == 1 else "moves into it would gain."
    if number in known.place_verdicts.weak:
        evidence += (
            " That is weak evidence, since the expert's mistakes could explain it. To decide, add "
            f"{panel}, or another task that passes there (nogo.combine)."
        )
    return [evidence]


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
    if verdict == Verdict.EXPERT:
        return f"{name}: the expert makes this move. Samples: {result.counts[at]:,}."
    if result.successor[at] < 0:
        return f"{name}: undecided. It was never tried."
    basis = "settled" if result.settled[at] else "an estimate, not settled"
    lines = [f"{name}: {verdict.label} ({basis})."]
    gain = result.advantage[at]
    effect = f"The expert gives up a gain of {gain:.3g}" if gain > 0 else f"It gains {gain:.3g}"
    lines.append(
        f"{effect}; the expert's value there is {result.value[state]:.3g} "
        f"and the margin {result.margin[state]:.3g}."
    )
    if result.settings.return_range is not None:
        bounds = result.run.known.bounds
        lines.append(
            f"With {100 * (1 - result.settings.delta):g}% confidence the gain is between "
            f"{bounds.lower[at]:.3g} and {bounds.upper[at]:.3g}."
        )
    seen, row = counts.outcomes, state * counts.viable.shape[1] + action
    entries = sorted(range(seen.indptr[row], seen.indptr[row + 1]), key=lambda k: -seen.hits[k])
    parts = [
        f"{seen.hits[k]:,} to {state_name(result, int(seen.successor[k]))}" for k in entries[:2]
    ]
    if entries[2:]:
        parts.append(f"{seen.hits[entries[2:]].sum():,} elsewhere")
    lines.append(f"Samples: {result.counts[at]:,} ({', '.join(parts) or 'only logged steps'}).")
    if verdict in (Verdict.FORBIDDEN, Verdict.MISTAKE):
        lines += _rule_or_mistake(result, state, action)
    return "\n  ".join(lines)


def explain_steps(result: Findings, rows: list[int], action: int) -> str:
    """Explain a move once for each stretch of steps with the same verdict."""
    if not rows:
        return "No evidence: the run never had to act in that state."
    result, lines = flatten_steps(result), []
    verdicts = result.verdict[:, action]
    for _, stretch in itertools.groupby(rows, verdicts.__getitem__):
        first, *rest = stretch
        lines.append(explain_move(result, first, action))
        if rest:
            lines[-1] += (
                f"\n  The verdict is the same up to step {rest[-1] % result.run.states.period}."
            )
    return "\n".join(lines)


def explain_cells(result: Findings, places: Iterable[Cell]) -> Iterator[str]:
    """Why each cell has its kind in the cell view: the moves that lead into it."""
    grid, forbidden, successor = result.run.geometry.grid, result.forbidden, result.successor
    kinds = run_kinds(grid, result.verdict, result.settled, successor, with_ends=False)
    leads = np.where(result.viable, np.where(forbidden, successor, grid.targets), -1).ravel()
    order = np.lexsort([-result.advantage.ravel(), leads])
    leads = leads[order]
    for state in map(grid.state, places):
        into = order[slice(*np.searchsorted(leads, [state, state + 1]))]
        into = into[forbidden.flat[into]] if forbidden.flat[into].any() else into
        head = state_name(result, state).capitalize() + " " + _HEADINGS[Kind(kinds.item(state))]
        yield "\n".join(
            [head, *(explain_move(result, *divmod(m, len(grid.steps))) for m in into.tolist())]
        )
