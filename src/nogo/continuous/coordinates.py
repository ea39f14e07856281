"""What rules are written in: the observation's numbers, the user's features, the action's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from nogo import limits
from nogo.continuous.episodes import whole
from nogo.errors import InputError
from nogo.mdp.arrays import Array
from nogo.spaces.actions import Actions, BoxActions
from nogo.spaces.trajectories import Trajectories

Features = Mapping[str, Callable[[Array], Any]]


def observation_size(env: Any, caller: str, finite: str) -> int:
    """The numbers in an observation, which must be a Box. ``finite`` is what takes other ones."""
    if not isinstance(space := getattr(env, "observation_space", None), spaces.Box):
        raise InputError(
            f"{caller} needs an environment with a Box observation. Use {finite} for finite "
            "ones, and gymnasium.wrappers.FlattenObservation for a Dict."
        )
    size = int(np.prod(space.shape))
    cure = "Rules are written on readings, not on pixels: pick some in a wrapper."
    limits.check("Numbers in an observation", size, limits.READINGS, cure)
    return size


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Their names, and how to compute the features.

    Attributes:
        readings: the names of the observation's numbers.
        features: name -> function of one observation. It is None once stored, as code is not.
        controls: the names of a Box action's numbers.
    """

    readings: list[str]
    features: dict[str, Callable[[Array], Any] | None] = field(default_factory=dict)
    controls: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        size: int,
        actions: Actions,
        names: Sequence[str] | None = None,
        features: Features | None = None,
        known: Sequence[str] = (),
    ) -> Self:
        """From what a user gave: names for the observation, and perhaps the action after it.

        Without ``names``, the observation's first numbers have the ``known`` ones.
        """
        width = actions.size if isinstance(actions, BoxActions) else 0
        usual = [f"observation[{d}]" for d in range(size)]
        usual += ["action"] if width == 1 else [f"action[{d}]" for d in range(width)]
        given = [] if names is None else [names] if isinstance(names, str) else list(names)
        if names is not None and len(given) not in (size, size + width):
            more = f", or {size + width} to name the action's too" if width else ""
            raise InputError(
                f"names has {len(given)} entries, and the observation has {size} numbers. Give "
                f"{size} names{more}."
            )
        if not isinstance(features or {}, Mapping) or not all(
            map(callable, (features or {}).values())
        ):
            raise InputError("features must be a dict from a name to a function of an observation.")
        if names is None and not set(known) & set(features or {}):
            given = list(known)
        every = [*map(str, given), *usual[len(given) :]]
        found = cls(every[:size], {str(k): f for k, f in (features or {}).items()}, every[size:])
        for name in found.names:
            if found.names.count(name) > 1:
                raise InputError(f"Two coordinates are named {name!r}. Rename one.")
        return found

    @property
    def names(self) -> list[str]:
        """Of all the coordinates, in a rule's order."""
        return [*self.readings, *self.features, *self.controls]

    @property
    def columns(self) -> dict[str, list[str]]:
        """What a table's columns may be called, by role."""
        return {"state": self.readings, "action": self.controls}

    @property
    def size(self) -> int:
        """How many there are before the action's."""
        return len(self.readings) + len(self.features)

    def rows(self, observations: Any) -> Array:
        """What a user gave as one observation or as many, flattened to (D,) or (N, D)."""
        size = len(self.readings)
        try:
            seen = np.asarray(observations, float)
        except (TypeError, ValueError):
            raise InputError("The observations are not an array of numbers. Give (N, D).") from None
        if seen.ndim > 1 and (seen.size == len(seen) * size or seen.shape[-1] == size):
            seen = seen if seen.shape[-1] == size else seen.reshape(len(seen), size)
        elif seen.size in (0, size):
            seen = seen.reshape(size if seen.size else (0, size))
        else:
            found = seen.size if seen.ndim < 2 else seen[0].size
            raise InputError(f"The observation has {found} numbers; this result needs {size}.")
        if np.isnan(seen).any():
            raise InputError("An observation holds NaN. Leave it out.")
        return seen

    def extended(self, seen: Array, needed: Sequence[int] | None = None) -> Array:
        """(..., D) observations with their features. Those not ``needed`` are 0."""
        if not self.features:
            return seen
        flat = seen.reshape(-1, seen.shape[-1])
        more = np.zeros((len(flat), len(self.features)))
        for column, name in enumerate(self.features):
            if needed is None or len(self.readings) + column in needed:
                more[:, column] = self._feature(name, flat)
        return np.hstack([flat, more]).reshape(*seen.shape[:-1], self.size)

    def table(self, episode: Trajectories, needed: Sequence[int] | None = None) -> Array:
        """A row for each known observation: all the coordinates, with NaN for no action.

        A finite action's number is the last column. Features that are not ``needed`` are 0.
        """
        seen = whole(episode)
        seen, taken = (
            seen[~np.isnan(seen[:, 0])],
            episode.action.reshape(len(episode), episode.action[0].size),
        )
        unknown = np.full((len(seen) - len(taken), taken.shape[1]), np.nan)
        return np.hstack([self.extended(seen, needed), np.vstack([taken, unknown])])

    def numbers(self, chosen: Sequence[str] | None) -> list[int] | None:
        """Of the coordinates that a user has ``chosen`` by name. A finite action is "action"."""
        if chosen is None:
            return None
        names = [*self.names, *["action"] * (not self.controls)]
        wanted = [chosen] if isinstance(chosen, str) else list(chosen)
        if not wanted or (unknown := [name for name in wanted if name not in names]):
            problem = f"has {unknown[0]!r}" if wanted else "is empty"
            raise InputError(f"coordinates {problem}. Choose from {', '.join(names)}.")
        return sorted(set(map(names.index, wanted)))

    def _feature(self, name: str, flat: Array) -> Array:
        if (function := self.features[name]) is None:
            raise InputError(
                f"A rule uses the feature {name!r}, and functions are not stored. Give it again: "
                f"result.with_features({{{name!r}: function}})."
            )
        answers = [function(row) for row in flat]
        try:
            values = np.array(answers, float).reshape(len(flat))
        except (TypeError, ValueError):
            values = np.array(np.nan)
        if not np.isfinite(values).all():
            raise InputError(f"The feature {name!r} must give one finite number an observation.")
        return values

    def given(self, features: Features) -> Self:
        """With the functions of stored features."""
        for name in set(features) - set(self.features):
            known = ", ".join(map(repr, self.features)) or "none"
            raise InputError(f"{name!r} is not a feature of this result. It has {known}.")
        return replace(self, features=self.features | dict(features))

    def stored(self) -> dict[str, list[str]]:
        """JSON data."""
        return {"readings": self.readings, "features": [*self.features], "controls": self.controls}

    @classmethod
    def restored(cls, data: dict[str, list[str]]) -> Self:
        """The reverse of `stored`."""
        return cls(data["readings"], dict.fromkeys(data["features"]), data["controls"])
