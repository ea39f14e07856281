"""A rule as a person reads it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from nogo.continuous.coordinates import Coordinates
from nogo.continuous.episodes import joined
from nogo.continuous.rule import Ellipse, Rule, Slab
from nogo.mdp.arrays import Array
from nogo.spaces.actions import Actions
from nogo.spaces.numbering import Numbering
from nogo.spaces.trajectories import Trajectories

_DIGITS = 3  # significant ones, of a number or of its coordinate's spread, whichever is finer
_SAMPLE = 2_000  # observations, for that spread
_ROUND = 1e-6  # half-axes that differ by less are a disc's


def number(value: float, spread: float = math.inf) -> str:
    """With enough digits to place it among values that differ by ``spread``.

    >>> number(-0.011234), number(1003.26, 2.0), number(12345.6), number(1e-9, 1.0)
    ('−0.0112', '1003.26', '12346', '0')
    """
    size = min(max(abs(value), 0.0 if math.isinf(spread) else spread / 1e4), spread or math.inf)
    places = max(0, _DIGITS - 1 - math.floor(math.log10(size or 1)))
    text = f"{round(value, places) + 0:.{places}f}"
    return (text.rstrip("0").rstrip(".") if places else text).replace("-", "−")


def _range(what: str, low: float | None, high: float | None, spread: float) -> str:
    if low is None or high is None:
        sign, limit = ("<", high) if low is None else (">", low)
        return f"{what} {sign} {number(limit or 0.0, spread)}"
    return f"{number(low, spread)} < {what} < {number(high, spread)}"


def _slab(slab: Slab, names: Sequence[str], spread: Array) -> str:
    terms = ""
    for axis, weight in zip(slab["axes"], slab["weights"], strict=True):
        size = number(abs(weight))
        terms += f" {'−' if weight < 0 else '+'} {'' if size == '1' else size + ' '}{names[axis]}"
    reach = float(np.abs(slab["weights"]) @ spread[slab["axes"]])
    return _range(terms.removeprefix(" + ").strip(), slab["low"], slab["high"], reach)


def _ellipse(oval: Ellipse, names: Sequence[str], spread: Array) -> str:
    def point(values: Sequence[float]) -> str:
        return f"({', '.join(map(number, values, spread[oval['axes']]))})"

    what, radii = f"({', '.join(names[a] for a in oval['axes'])})", np.hypot.reduce(oval["arms"], 1)
    if np.ptp(radii) <= _ROUND * radii.max():
        near = "further than {} from" if oval["outside"] else "within {} of"
        return f"{what} is {near.format(number(radii[0]))} {point(oval['centre'])}"
    return (
        f"{what} is {'outside' if oval['outside'] else 'in'} the ellipse about "
        f"{point(oval['centre'])} with half-axes {' and '.join(map(point, oval['arms']))}"
    )


def described(rule: Rule, names: Sequence[str], spread: Array, actions: Actions) -> str:
    """The conditions, joined by "and". ``spread`` is that of each coordinate."""
    parts = [_slab(slab, names, spread) for slab in rule.slabs]
    parts += [_ellipse(rule.ellipse, names, spread)] if rule.ellipse else []
    shaped = {axis for part in (*rule.slabs, rule.ellipse) if part for axis in part["axes"]}
    lows, highs = [*rule.low, *(rule.action_low or [])], [*rule.high, *(rule.action_high or [])]
    parts += [_range(names[d], lows[d], highs[d], spread[d]) for d in rule.axes if d not in shaped]
    if rule.actions is not None and isinstance(actions, Numbering):
        name: Callable[[int], str] = lambda a: str(np.asarray(actions.element(a)).tolist())  # noqa: E731
        parts.append(f"the action is {' or '.join(map(name, rule.actions))}")
    return " and ".join(parts) or "anywhere"


def worded(
    rules: Sequence[Rule],
    coordinates: Coordinates,
    episodes: Sequence[Trajectories],
    actions: Actions,
) -> list[Rule]:
    """The rules with their text, in digits that suit what ``episodes`` range over."""
    if not rules:
        return []
    seen, taken = joined(episodes, "observation"), joined(episodes, "action")
    spread = np.append(coordinates.extended(seen[:: 1 + len(seen) // _SAMPLE]).std(0), taken.std(0))
    return [replace(r, text=described(r, coordinates.names, spread, actions)) for r in rules]
