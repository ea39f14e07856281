"""A rule on finite states, and the moves that a list of them covers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from nogo.mdp.arrays import Bools, Ints
from nogo.spaces.codec import to_python
from nogo.storage.records import Arrays, Data, deserialise, serialise
from nogo.tabular.rules.factors import ACTION, STATE, STEP, format_value

PLACE = "place"
LISTED = 8  # rules, in a summary
_NOUNS = "cell", STATE, PLACE  # factors that a sentence names directly, as in "enter cell (2, 3)"


@dataclass(frozen=True)
class Rule:
    """Something that the expert never does. It prints as a sentence.

    Attributes:
        text: that sentence.
        where: the lowest and highest value of each factor that it names. With ``"action"`` among
            them it forbids taking that action there, and otherwise entering there.
        gains: the moves that break it and would beat the expert.
        settled: how many of those gains are proved.
        lapses: the expert's own moves that break it.
        basis: "pattern" if it was chosen to explain its gains, "places" if it is one of the user's
            places, "declared" if it only restates a gain of an optimal expert, and "log" if it sums
            up what `nogo.learn` found.
        saving: for a pattern, the nats by which it is a shorter description than mistakes are.

    >>> print(nogo.problem("gridworld-3", slip=0).infer().rules[0])
    Never enter cells (3, 0) to (3, 4).
    """

    text: str
    where: dict[str, tuple[Any, Any]]
    gains: int
    settled: int
    lapses: int
    basis: str
    saving: float | None = None

    @property
    def is_entering(self) -> bool:
        """Whether it forbids entering some states, and not an action."""
        return not any(map(is_action, self.where))

    @property
    def evidence(self) -> str:
        """Its gains, how many of them are proved, and its lapses, as a sentence."""
        if self.basis == "log":
            return f"It stands for {max(self.gains, 1):,} of the constraints that explain the log."
        proved = {0: "none", self.gains: "all"}.get(self.settled, f"{self.settled:,}")
        gains = f"{self.gains:,} moves against it would beat the expert ({proved} proved)"
        if self.gains == 1:
            gains = (
                f"One move against it would beat the expert ({'not ' * (not self.settled)}proved)"
            )
        return (
            f"{gains}, and the expert makes {f'only {self.lapses:,}' if self.lapses else 'none'}."
        )

    def __str__(self) -> str:
        return self.text


def is_action(name: str) -> bool:
    """Whether a factor is the action, or a part of it."""
    return name.partition("[")[0] == ACTION


def sentence(
    where: Mapping[str, tuple[Any, Any]], names: Mapping[str, Callable[[Any], str]]
) -> str:
    """Return a rule in words. ``names`` has the factors whose values are not shown as they are.

    >>> sentence({"cell": ((2, 1), (2, 4)), "load": (1, 1), "action": (0, 0)}, {})
    'Never take action 0 in cells (2, 1) to (2, 4) where load is 1.'
    """

    def span(name: str) -> str:
        return " to ".join(map(names.get(name, format_value), dict.fromkeys(where[name])))

    def noun(name: str) -> str:
        return f"{name}{'s' * (where[name][0] != where[name][1] and name.isalpha())} {span(name)}"

    actions = " with ".join(noun(name) for name in where if is_action(name))
    place = next((name for name in _NOUNS if name in where), None)
    rest = [name for name in where if name not in (place, STEP) and not is_action(name)]
    if actions:
        words = [f"take {actions}", place and f"in {noun(place)}"]
    else:
        words = ["be in" if STEP in where else "enter", noun(place) if place else "a state"]
    conditions = " and ".join(f"{name} is {span(name)}" for name in rest)
    words += [conditions and f"where {conditions}", f"at {noun(STEP)}" if STEP in where else ""]
    return f"Never {' '.join(filter(None, words))}."


class RuleSet(NamedTuple):
    """Rules, and (S, A): the number of the first that covers each move; -1 for none."""

    rules: list[Rule]
    of_move: Ints

    @classmethod
    def empty(cls, shape: tuple[int, ...]) -> Self:
        """Return no rules."""
        return cls([], np.full(shape, -1, np.int32))

    @property
    def covered(self) -> Bools:
        """(S, A): the moves that break some rule."""
        return self.of_move >= 0

    def covered_by(self, is_chosen: Callable[[Rule], bool]) -> Bools:
        """(S, A): the moves that break the chosen rules."""
        return np.array([*map(is_chosen, self.rules), False])[self.of_move]

    @property
    def entering(self) -> Bools:
        """(S, A): the moves that break a rule by where they lead."""
        return self.covered_by(lambda rule: rule.is_entering)

    def at(self, state: int, action: int) -> Rule | None:
        """Return the rule that a move breaks."""
        return self.rules[number] if (number := self.of_move[state, action]) >= 0 else None

    def serialise(self) -> tuple[Data, Arrays]:
        """Return JSON data and arrays."""
        return {"rules": [serialise(rule)[0] for rule in self.rules]}, {"rules": self.of_move}

    @classmethod
    def deserialise(cls, data: Data, arrays: Arrays) -> Self:
        """Reverse `serialise`."""
        rules = [deserialise(Rule, own, {}, where=to_python(own["where"])) for own in data["rules"]]
        return cls(rules, arrays["rules"])


def list_rules(rules: list[Rule]) -> str:
    """Return the first few rules, each on a new line."""
    more = [f"And {len(rules) - LISTED:,} more rules."] if rules[LISTED:] else []
    return "".join(f"\n  {line}" for line in (*rules[:LISTED], *more))
