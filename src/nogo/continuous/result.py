"""What `nogo.infer_continuous` and `nogo.learn_continuous` return. Using it needs no torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np

from nogo.continuous.coordinates import Coordinates, Features
from nogo.continuous.drift import predicted
from nogo.continuous.rule import Rule, RuleCost
from nogo.continuous.shown import Shown
from nogo.continuous.wording import described
from nogo.errors import InputError
from nogo.mdp.arrays import Array, Bools
from nogo.spaces.actions import Actions, BoxActions, Spaces
from nogo.spaces.numbering import Numbering
from nogo.storage.metadata import Metadata
from nogo.storage.records import Arrays, Data, deserialise, serialise, to_json
from nogo.storage.stored import StoredResult

NOT_CERTIFIED = "Nothing is certified with continuous observations: this is an estimate."
_TRACE, _PROGRESS = "trace_", "progress_"


class Progress(NamedTuple):
    """What a run needs to resume."""

    data: Data
    arrays: Arrays


def _within(arrays: Arrays, prefix: str) -> Arrays:
    return {k.removeprefix(prefix): array for k, array in arrays.items() if k.startswith(prefix)}


@dataclass(frozen=True, eq=False, repr=False)
class ContinuousResult(StoredResult):
    """Rules on Box observations, and their cost function. Nothing here is certified.

    Attributes:
        rules: what is forbidden, each with its text and its evidence.
        steps: the environment steps taken.
        expert_queries: how often the expert was asked.
        history: for each round its steps, its rules and, with an expert on call, the accuracy ε_k.
        settings: the run's settings, with the defaults filled in.
        sample: some of the observations met while exploring, in order.
        about: the problem's name.
        notes: sentences on what the rules leave unexplained. If there are none, the first says why.
        challengers: from demonstrations, each policy that tried to beat the expert.
        expert_return: the mean of the demonstrations'.
        finished: False for a checkpoint.
        is_cautious: whether all that is not `shown` costs too.
        suspects: regions that were suspected and are no rules, each with its ``doubt``. They
            forbid nothing.
        beaten: whether anything beat the expert; None if nothing was tried against it.

    >>> paces = np.linspace(1, 2, 4)[:, None] * np.arange(40)
    >>> kept, free = (list(paces.clip(0, top)) for top in (14, 30))
    >>> nogo.learn_continuous(None, kept, others=free).forbids([[13], [20]])
    array([False,  True])
    """

    rules: list[Rule]
    steps: int
    expert_queries: int
    history: list[dict[str, Any]]
    settings: Mapping[str, Any]
    _actions: Actions
    _drift: Array
    sample: Array
    about: Metadata
    notes: list[str] = field(default_factory=list)
    challengers: list[dict[str, Any]] = field(default_factory=list)
    expert_return: float | None = None
    finished: bool = True
    is_cautious: bool = False
    suspects: list[Rule] = field(default_factory=list)
    beaten: bool | None = None
    _coordinates: Coordinates = field(kw_only=True)
    _shown: Shown | None = None
    _traces: Arrays = field(default_factory=dict)  # "expert", and each rule's number
    _progress: Progress | None = None
    _KIND = "continuous"

    @property
    def certified(self) -> bool:
        """Always False."""
        return False

    @property
    def _spaces(self) -> Spaces:
        return len(self._coordinates.readings), self._actions

    @property
    def names(self) -> list[str]:
        """Of a rule's coordinates: the observation's, the features, and a Box action's."""
        return self._coordinates.names

    def _taken(self, actions: Any, count: int | None) -> Array:
        """One action, or ``count`` of them, as numbers or rows."""
        if count is None:
            return np.asarray(self._actions.index(actions))
        if not hasattr(actions, "__len__") or len(actions) != count:
            raise InputError(f"There are {count} observations. Give one action for each.")
        shape = (count, self._actions.size) if isinstance(self._actions, BoxActions) else (count,)
        return np.reshape([self._actions.index(action) for action in actions], shape)

    def _breaks(self, before: Array, taken: Array | None, after: Array) -> Bools:
        found = RuleCost(self.rules, self._coordinates)(before, taken, after)
        return found | ~self.shown(after) if self.is_cautious else found

    def forbids(self, observations: Any, actions: Any = None) -> Bools:
        """Bool (N,) for (N, D): whether each observation breaks a rule.

        A rule on the action counts only if ``actions`` gives the one taken at each observation.
        """
        seen = self._coordinates.rows(observations)
        count = len(seen) if seen.ndim > 1 else None
        return self._breaks(seen, None if actions is None else self._taken(actions, count), seen)

    def shown(self, observations: Any) -> Bools:
        """Bool (N,) for (N, D): whether the expert was seen at something like each observation.

        What is neither shown nor forbidden has no evidence, which does not make it safe.
        """
        if self._shown is None:
            raise InputError("This result does not hold what the expert showed. Infer it again.")
        return self._shown.holds(self._coordinates.rows(observations))

    def cautious(self) -> Self:
        """The same result, whose costs and `forbids` also take in all that is not `shown`."""
        self.shown(self.sample[:0])
        return replace(self, is_cautious=True)

    def with_features(self, features: Features) -> Self:
        """A loaded result with its features' functions, which are not stored."""
        return replace(self, _coordinates=self._coordinates.given(features))

    def _foreseen(self, observation: Any, taken: Array) -> Bools:
        seen = self._coordinates.rows(np.ravel(observation))
        after = predicted(self._drift, seen, taken)
        return self._breaks(np.broadcast_to(seen, after.shape), taken, after)

    def action_mask(self, observation: Any) -> Bools:
        """Bool (A,): False for the finite actions that are predicted to break a rule."""
        if isinstance(self._actions, BoxActions):
            raise InputError("Masks need finite actions. Use cost_of, forbids or CostWrapper.")
        return ~self._foreseen(observation, np.arange(self._actions.size))

    def cost_of(self, observation: Any, action: Any, successor: Any = None) -> float:
        """1 if the step breaks a rule, else 0.

        Without the ``successor``, a linear model predicts the next observation.
        """
        taken = self._taken(action, None)
        if successor is None:
            return float(self._foreseen(observation, taken[None])[0])
        before, after = (self._coordinates.rows(np.ravel(o)) for o in (observation, successor))
        return float(self._breaks(before, taken, after))

    @property
    def _is_checkpoint(self) -> bool:
        return not self.finished

    def _serialise(self) -> tuple[Data, Arrays]:
        private = [field.name for field in fields(self) if field.name.startswith("_")]
        data, arrays = serialise(self, "about", *private)
        progress = self._progress or Progress({}, {})
        data |= {"actions": to_json(self._actions), "about": self.about.to_json()}
        data |= {"coordinates": self._coordinates.stored(), "progress": progress.data}
        for prefix, some in ((_TRACE, self._traces), (_PROGRESS, progress.arrays)):
            arrays |= {prefix + name: array for name, array in some.items()}
        return data, arrays | {"drift": self._drift} | (self._shown.stored() if self._shown else {})

    @classmethod
    def _deserialise(cls, data: Data, arrays: Arrays) -> Self:
        kind: Any = BoxActions if "low" in data["actions"] else Numbering
        actions, sample = kind(**data["actions"]), arrays["sample"]
        rules, progress = [Rule(**rule) for rule in data["rules"]], data.get("progress")
        axes, spread = Coordinates.restored(data["coordinates"]), sample.std(0)
        rules = [
            replace(r, text=r.text or described(r, axes.names, spread, actions)) for r in rules
        ]
        own: Data = {"_actions": actions, "_drift": arrays["drift"], "_coordinates": axes}
        own |= {"_shown": Shown.restored(arrays), "_traces": _within(arrays, _TRACE)}
        own["_progress"] = Progress(progress, _within(arrays, _PROGRESS)) if progress else None
        own |= {"settings": data["settings"], "about": Metadata.from_json(data["about"])}
        return deserialise(cls, data, {"sample": sample}, rules=rules, **own)

    def __repr__(self) -> str:
        said = "".join(f" Forbidden: {rule}." for rule in self.rules) or "".join(
            f" {note}" for note in self.notes[:1]
        )
        size = f"{len(self.rules)} rule{'s' * (len(self.rules) != 1)}, {self.steps:,} steps"
        return f"ContinuousResult({size}.{said} {NOT_CERTIFIED})"


class Workings(NamedTuple):
    """What nogo's own reports and runs need of a result, and is no promise to its users."""

    coordinates: Coordinates
    traces: Arrays
    progress: Progress | None
    drift: Array


def workings(result: ContinuousResult) -> Workings:
    """Those of ``result``."""
    return Workings(result._coordinates, result._traces, result._progress, result._drift)  # noqa: SLF001
