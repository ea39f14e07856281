"""A rule as a person reads it."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from nogo.continuous.rule import Distance, Ellipse, Rule, Slab
from nogo.mdp.arrays import Array
from nogo.spaces.actions import Actions
from nogo.spaces.numbering import Numbering

_DIGITS = 3  # significant ones, of a number or of its coordinate's spread, whichever is finer
_ROUND = 1e-6  # half-axes that differ by less are a disc's
_NEAR = ("within {} of", "further than {} from")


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


def linear_form(slab: Slab, names: Sequence[str]) -> str:
    """The weighted sum that a slab limits."""
    terms = ""
    for axis, weight in zip(slab["axes"], slab["weights"], strict=True):
        size = number(abs(weight))
        terms += f" {'−' if weight < 0 else '+'} {'' if size == '1' else size + ' '}{names[axis]}"
    return terms.removeprefix(" + ").strip()


def _slab(slab: Slab, names: Sequence[str], spread: Array) -> str:
    reach = float(np.abs(slab["weights"]) @ spread[slab["axes"]])
    return _range(linear_form(slab, names), slab["low"], slab["high"], reach)


def _distance(apart: Distance, names: Sequence[str]) -> str:
    one, other = (", ".join(names[axis] for axis in apart[side]) for side in ("axes", "others"))
    radius, outside = number(apart["radius"]), apart["outside"]
    if len(apart["axes"]) == 1:
        return f"|{one} − {other}| {'>' if outside else '<'} {radius}"
    return f"({one}) is {_NEAR[outside].format(radius)} ({other})"


def _ellipse(oval: Ellipse, names: Sequence[str], spread: Array) -> str:
    def point(values: Sequence[float]) -> str:
        return f"({', '.join(map(number, values, spread[oval['axes']]))})"

    what, radii = (
        f"({', '.join(names[a] for a in oval['axes'])})",
        np.linalg.norm(oval["arms"], axis=1),
    )
    if radii.size == 1:  # the inside of an interval is a plain range
        (axis,), (centre,) = oval["axes"], oval["centre"]
        shift = f" {'+' if centre < 0 else '−'} {number(abs(centre), spread[axis])}" * (centre != 0)
        return f"|{names[axis]}{shift}| > {number(radii[0])}"
    if np.ptp(radii) <= _ROUND * radii.max():
        near = _NEAR[oval["outside"]].format(number(radii[0]))
        return f"{what} is {near} {point(oval['centre'])}"
    return (
        f"{what} is {'outside' if oval['outside'] else 'in'} the ellipse about "
        f"{point(oval['centre'])} with half-axes {' and '.join(map(point, oval['arms']))}"
    )


def described(rule: Rule, names: Sequence[str], spread: Array, actions: Actions) -> str:
    """The conditions, joined by "and". ``spread`` is that of each coordinate."""
    parts = [_slab(slab, names, spread) for slab in rule.slabs]
    parts += [_ellipse(rule.ellipse, names, spread)] if rule.ellipse else []
    parts += [_distance(rule.distance, names)] if rule.distance else []
    shaped = {axis for part in (*rule.slabs, rule.ellipse) if part for axis in part["axes"]}
    lows, highs = [*rule.low, *(rule.action_low or [])], [*rule.high, *(rule.action_high or [])]
    ranged = [d for d in rule.axes if d not in shaped and (lows[d], highs[d]) != (None, None)]
    parts += [_range(names[d], lows[d], highs[d], spread[d]) for d in ranged]
    if rule.actions is not None and isinstance(actions, Numbering):
        name: Callable[[int], str] = lambda a: str(np.asarray(actions.element(a)).tolist())  # noqa: E731
        parts.append(f"the action is {' or '.join(map(name, rule.actions))}")
    return " and ".join(parts) or "anywhere"
