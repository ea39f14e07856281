"""All that a result was made from, which it keeps so that later logs can be added to it."""

from typing import Any, NamedTuple, Self

from nogo.readers.nav2 import Map
from nogo.readers.routes import stored
from nogo.readers.routes.rows import Positions
from nogo.storage.records import Arrays, Data, deserialise, serialise, to_json

_MAPS = ("plan", "compare", "merge", "inherited")


class Sources(NamedTuple):
    """The map and the user's masks, the rows of each log, and the options of `nogo.zones`.

    ``inherited`` is the part of the mask to merge that nogo itself had learned.
    """

    plan: Map | None
    compare: Map | None
    merge: Map | None
    inherited: Map | None
    logs: list[Positions]
    options: dict[str, Any]

    def serialise(self) -> tuple[Data, Arrays]:
        """As JSON data and arrays."""
        data: Data = {"options": to_json(self.options), "logs": []}
        arrays: Arrays = {}
        for name in _MAPS:
            if (image := getattr(self, name)) is not None:
                data[name], pixels = serialise(image, prefix=f"sources.{name}.")
                arrays |= pixels
        for number, log in enumerate(self.logs):
            about, rows = stored.to_stored(log, f"sources.{number}.")
            data["logs"].append(about)
            arrays |= rows
        return data, arrays

    @classmethod
    def deserialise(cls, data: Data, arrays: Arrays) -> Self:
        """Reverse `serialise`."""
        plan, compare, merge, inherited = (
            deserialise(Map, data[name], arrays, f"sources.{name}.") if name in data else None
            for name in _MAPS
        )
        logs = [
            stored.from_stored(log, arrays, f"sources.{n}.") for n, log in enumerate(data["logs"])
        ]
        return cls(plan, compare, merge, inherited, logs, data["options"])
