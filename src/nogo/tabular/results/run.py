"""The whole state of a run between two iterations, and its stored form."""

from dataclasses import dataclass, replace
from typing import Any, Self, cast

from nogo.spaces.discovered import DiscoveredStates
from nogo.spaces.grid import Grid
from nogo.spaces.numbering import Numbering
from nogo.spaces.states import States
from nogo.storage.metadata import Metadata
from nogo.storage.records import Arrays, Data, deserialise, serialise
from nogo.tabular.inference.bounds import Bounds
from nogo.tabular.inference.counts import Counts, Outcomes
from nogo.tabular.inference.geometry import Geometry
from nogo.tabular.inference.kinds import Kinds
from nogo.tabular.inference.knowledge import Knowledge
from nogo.tabular.inference.settings import RunSettings
from nogo.tabular.results.history import History
from nogo.tabular.rules.place_values import deserialise_places, serialise_places
from nogo.tabular.rules.reader import FactorReader


@dataclass(frozen=True, eq=False)
class Run:
    """All that is needed to go on.

    Attributes:
        segment: how many times the run was resumed on a fresh random stream.
        stream: the random state of an environment that can go on from it.
        checked_at: the steps at which the bounds were last tightened.
        has_older_bounds: whether they rest on another proof, whose δ the new ones must not add to.
    """

    known: Knowledge
    observations: Numbering | DiscoveredStates
    actions: Numbering
    about: Metadata
    history: History
    segment: int = 0
    stream: dict[str, Any] | None = None
    checked_at: int = 0
    has_older_bounds: bool = False

    @classmethod
    def start(
        cls,
        settings: RunSettings,
        reader: FactorReader,
        about: Metadata,
        kinds: Kinds | None = None,
    ) -> Self:
        """Return a run that has taken no step."""
        states, actions = reader.states, reader.actions
        shape = states.size, actions.size
        pool = Outcomes.empty(shape[0] * shape[1]) if settings.share_steps else None
        counts = replace(Counts.empty(*shape), pool=pool, name=states.name)
        known = Knowledge(
            settings,
            counts,
            Bounds.widest(shape, settings),
            reader,
            slips=bool(about.slip),
            kinds=kinds,
        )
        return cls(known, states.observations, actions, about, History.empty())

    @property
    def states(self) -> States:
        """What the rows of the tables stand for."""
        return States(self.observations, self.known.settings.finite_horizon)

    @property
    def geometry(self) -> Geometry:
        """On a map, what its actions were seen to do."""
        self.about.map()  # which refuses any other result
        return cast("Geometry", self.known.geometry)

    @property
    def floor(self) -> tuple[Grid, float, float]:
        """What a model of the map is made of: that grid, the slip and γ."""
        return self.geometry.grid, self.about.slip or 0.0, self.known.gamma

    def serialise(self) -> tuple[Data, Arrays]:
        """Return JSON data and arrays."""
        known, counts, space = self.known, self.known.counts, self.observations
        data, arrays = serialise_places(known.places)
        data |= serialise(self, "known", "observations", "about", "history")[0]
        data |= serialise(
            known, "counts", "bounds", "logged", "places", "reader", "slips", "kinds"
        )[0]
        size = len(known.viable) // self.states.period
        form, met = (
            space.serialise(size) if isinstance(space, DiscoveredStates) else serialise(space)
        )
        data |= {"about": self.about.to_json(), "history": self.history.rows, "observations": form}
        tables: Data = {"counts": counts, "bounds": known.bounds, "history": self.history}
        tables |= {"outcomes": counts.outcomes, "logged": known.logged, "pool": counts.pool}
        tables["kinds"] = known.kinds
        for name, table in tables.items():
            if table is not None:
                arrays |= serialise(table, "outcomes", "pool", "name", prefix=f"{name}.")[1]
        return data, arrays | met

    @classmethod
    def deserialise(cls, data: Data, arrays: Arrays) -> Self:
        """Reverse `serialise`."""

        def table(kind: Any, name: str, /, **given: Any) -> Any:
            is_stored = any(key.startswith(f"{name}.") for key in arrays)
            return deserialise(kind, {}, arrays, f"{name}.", **given) if is_stored else None

        space, about = data["observations"], Metadata.from_json(data["about"])
        observations = (
            DiscoveredStates.deserialise(space, arrays) if "met" in space else Numbering(**space)
        )
        states, actions = (
            States(observations, data["settings"].get("finite_horizon")),
            Numbering(**data["actions"]),
        )
        outcomes, logged, pool = (table(Outcomes, key) for key in ("outcomes", "logged", "pool"))
        counts = table(Counts, "counts", outcomes=outcomes, pool=pool, name=states.name)
        parts = {"counts": counts, "bounds": table(Bounds, "bounds"), "logged": logged}
        parts |= {"places": deserialise_places(data, arrays), "slips": bool(about.slip)}
        parts["kinds"] = table(Kinds, "kinds")
        parts["reader"] = FactorReader(states, actions, about.grid)
        own = {"known": deserialise(Knowledge, data, {}, **parts), "observations": observations}
        history = table(History, "history", rows=data["history"])
        return deserialise(cls, data, {}, **own, about=about, history=history)
