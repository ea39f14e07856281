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
from nogo.results.place_values import restored_places, stored_places
from nogo.spaces.grid import Grid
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

    @property
    def floor(self) -> tuple[Grid, float, float]:
        """What a model of the map is made of: that grid, the slip and γ."""
        return self.geometry.grid, self.about.slip or 0.0, self.known.gamma

    def stored(self) -> tuple[Data, Arrays]:
        """JSON data and arrays."""
        known, (places, of_state) = self.known, stored_places(self.known.places)
        data = {
            "settings": named(known.settings, _SETTINGS),
            "about": self.about.stored(),
            "observations": named(self.observations, NUMBERING),
            "actions": named(self.actions, NUMBERING),
            **named(known, _PROGRESS),
            **named(self, _POSITION),
            "history": self.history.rows,
            "shown_threshold": known.settings.shown_threshold,
            **places,
        }
        groups = {
            "counts": named(known.counts, f"{_COUNTS} lost"),
            "bounds": named(known.bounds, _BOUNDS),
            "outcomes": named(known.counts.outcomes, _OUTCOMES),
            "hints": {} if known.hints is None else named(known.hints, _OUTCOMES),
            "history": {"changes": self.history.changes},
        }
        arrays = {f"{g}.{k}": v for g, group in groups.items() for k, v in group.items()}
        return data, arrays | of_state

    @classmethod
    def restored(cls, data: Data, arrays: Arrays) -> Self:
        """The reverse of `stored`."""
        outcomes = Outcomes(**picked(arrays, _OUTCOMES, "outcomes."))
        lost = arrays.get("counts.lost", arrays["counts.asked"] < 0)
        known = Knowledge(
            Settings(**data["settings"], shown_threshold=data.get("shown_threshold")),
            Counts(outcomes, **picked(arrays, _COUNTS, "counts."), lost=lost),
            Bounds(**picked(arrays, _BOUNDS, "bounds.")),
            Outcomes(**picked(arrays, _OUTCOMES, "hints.")) if "hints.hits" in arrays else None,
            **picked(data, _PROGRESS),
            places=restored_places(data, arrays),
        )
        spaces = Numbering(**data["observations"]), Numbering(**data["actions"])
        about = About.restored(data["about"])
        history = History(data["history"], arrays["history.changes"])
        return cls(known, *spaces, about, history, **picked(data, _POSITION))
