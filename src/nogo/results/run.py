"""The whole state of a run between two iterations, and its stored form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from nogo.inference.certificate import Bounds
from nogo.inference.counts import Counts, Outcomes
from nogo.inference.knowledge import Knowledge
from nogo.inference.settings import Settings
from nogo.results.about import About
from nogo.results.geometry import Geometry, observed
from nogo.results.history import History
from nogo.spaces.numbering import Numbering
from nogo.storage.folder import Arrays
from nogo.storage.stored import Data, named, picked

_SETTINGS = (
    "gamma budget horizon return_range strategy constraint delta margin support deterministic seed "
    "estimate confidence_scale target_epsilon"
)
_PROGRESS, _POSITION = "steps iteration accuracy", "segment stream checked_at"
_COUNTS = "viable visited starts asked answers expert"
_BOUNDS = "value_lower value_upper lower upper error_below error_above"
_OUTCOMES = "indptr successor reward terminated hits"
NUMBERING = "role form sizes starts"


@dataclass(frozen=True, eq=False)
class Run:
    """All that is needed to go on.

    Attributes:
        segment: how many times the run was resumed on a fresh random stream.
        stream: the random state of an environment that can go on from it.
        checked_at: the steps at which the bounds were last tightened.
    """

    known: Knowledge
    observations: Numbering
    actions: Numbering
    about: About
    history: History
    segment: int = 0
    stream: dict[str, Any] | None = None
    checked_at: int = 0

    @cached_property
    def geometry(self) -> Geometry:
        """On a map, what its actions were seen to do."""
        return observed(self.about.map(), self.known.informed, slips=bool(self.about.slip))

    def stored(self) -> tuple[Data, Arrays]:
        """JSON data and arrays."""
        known = self.known
        data = {
            "settings": named(known.settings, _SETTINGS),
            "about": self.about.stored(),
            "observations": named(self.observations, NUMBERING),
            "actions": named(self.actions, NUMBERING),
            **named(known, _PROGRESS),
            **named(self, _POSITION),
            "history": self.history.rows,
        }
        groups = {
            "counts": named(known.counts, _COUNTS),
            "bounds": named(known.bounds, _BOUNDS),
            "outcomes": named(known.counts.outcomes, _OUTCOMES),
            "hints": {} if known.hints is None else named(known.hints, _OUTCOMES),
            "history": {"changes": self.history.changes},
        }
        return data, {f"{g}.{k}": v for g, group in groups.items() for k, v in group.items()}

    @classmethod
    def restored(cls, data: Data, arrays: Arrays) -> Self:
        """The reverse of `stored`."""
        outcomes = Outcomes(**picked(arrays, _OUTCOMES, "outcomes."))
        known = Knowledge(
            Settings(**data["settings"]),
            Counts(outcomes, **picked(arrays, _COUNTS, "counts.")),
            Bounds(**picked(arrays, _BOUNDS, "bounds.")),
            Outcomes(**picked(arrays, _OUTCOMES, "hints.")) if "hints.hits" in arrays else None,
            **picked(data, _PROGRESS),
        )
        spaces = Numbering(**data["observations"]), Numbering(**data["actions"])
        about = About.restored(data["about"])
        history = History(data["history"], arrays["history.changes"])
        return cls(known, *spaces, about, history, **picked(data, _POSITION))
