"""The whole state of a run between two iterations, and its stored form."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from nogo.spaces.discovered import Met
from nogo.spaces.grid import Grid
from nogo.spaces.numbering import NUMBERING, Numbering
from nogo.spaces.states import States
from nogo.storage.folder import Arrays
from nogo.storage.metadata import About
from nogo.storage.stored import Data, named, picked
from nogo.tabular.inference.certificate import Bounds
from nogo.tabular.inference.counts import Counts, Outcomes
from nogo.tabular.inference.knowledge import Knowledge
from nogo.tabular.inference.settings import Settings
from nogo.tabular.results.geometry import Geometry, observed
from nogo.tabular.results.history import History
from nogo.tabular.results.place_values import restored_places, stored_places

_SETTINGS = (
    "gamma budget horizon return_range strategy constraint delta margin support deterministic seed "
    "estimate confidence_scale target_epsilon"
)
_LATER = {"finite_horizon": None, "share_steps": False, "until": "certified", "growing": False}
_PROGRESS, _POSITION = "steps iteration accuracy", "segment stream checked_at"
_COUNTS = "viable visited starts asked answers expert"
_BOUNDS = "value_lower value_upper lower upper error_below error_above"
_OUTCOMES = "indptr successor reward terminated hits"


@dataclass(frozen=True, eq=False)
class Run:
    """All that is needed to go on.

    Attributes:
        segment: how many times the run was resumed on a fresh random stream.
        stream: the random state of an environment that can go on from it.
        checked_at: the steps at which the bounds were last tightened.
    """

    known: Knowledge
    observations: Numbering | Met
    actions: Numbering
    about: About
    history: History
    segment: int = 0
    stream: dict[str, Any] | None = None
    checked_at: int = 0

    @classmethod
    def begun(cls, settings: Settings, states: States, actions: Numbering, about: About) -> Self:
        """Before any step."""
        shape = states.size, actions.size
        pool = Outcomes.none(shape[0] * shape[1]) if settings.share_steps else None
        counts = replace(Counts.empty(*shape), pool=pool, name=states.name)
        known = Knowledge(settings, counts, Bounds.widest(shape, settings), on_map=bool(about.grid))
        return cls(known, states.observations, actions, about, History.empty())

    @property
    def states(self) -> States:
        """What the rows of the tables stand for."""
        return States(self.observations, self.known.settings.finite_horizon)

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
        later = named(known.settings, " ".join(_LATER)).items()
        if isinstance(self.observations, Met):
            observations, met = self.observations.stored(len(known.viable) // self.states.period)
        else:
            observations, met = named(self.observations, NUMBERING), {}
        data = {
            "settings": named(known.settings, _SETTINGS)
            | {k: v for k, v in later if v != _LATER[k]},
            "about": self.about.stored(),
            "observations": observations,
            "actions": named(self.actions, NUMBERING),
            **named(known, _PROGRESS),
            **named(self, _POSITION),
            "history": self.history.rows,
            "shown_threshold": known.settings.shown_threshold,
            **places,
        }
        groups = {
            "counts": named(known.counts, f"{_COUNTS} lost cut_at"),
            "bounds": named(known.bounds, _BOUNDS),
            "outcomes": named(known.counts.outcomes, _OUTCOMES),
            "hints": {} if known.hints is None else named(known.hints, _OUTCOMES),
            "pool": {} if known.counts.pool is None else named(known.counts.pool, _OUTCOMES),
            "history": {"changes": self.history.changes},
        }
        arrays = {f"{g}.{k}": v for g, group in groups.items() for k, v in group.items()}
        return data, arrays | of_state | met

    @classmethod
    def restored(cls, data: Data, arrays: Arrays) -> Self:
        """The reverse of `stored`."""
        tables = {
            name: Outcomes(**picked(arrays, _OUTCOMES, f"{name}."))
            for name in ("outcomes", "hints", "pool")
            if f"{name}.hits" in arrays
        }
        settings = Settings(**data["settings"], shown_threshold=data.get("shown_threshold"))
        space, about = data["observations"], About.restored(data["about"])
        observations = Met.restored(space, arrays) if settings.growing else Numbering(**space)
        counts = Counts(
            tables["outcomes"],
            **picked(arrays, _COUNTS, "counts."),
            lost=arrays.get("counts.lost", arrays["counts.asked"] < 0),
            cut_at=arrays.get("counts.cut_at", 0 * arrays["counts.asked"]),
            pool=tables.get("pool"),
            name=States(observations, settings.finite_horizon).name,
        )
        known = Knowledge(
            settings,
            counts,
            Bounds(**picked(arrays, _BOUNDS, "bounds.")),
            tables.get("hints"),
            **picked(data, _PROGRESS),
            places=restored_places(data, arrays),
            on_map=bool(about.grid),
        )
        history = History(data["history"], arrays["history.changes"])
        actions = Numbering(**data["actions"])
        return cls(known, observations, actions, about, history, **picked(data, _POSITION))
