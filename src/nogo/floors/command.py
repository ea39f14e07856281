"""The command line that repeats a call of `nogo.zones`, for the page to show."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nogo.floors.scene import Vehicle
from nogo.storage.files import PathLike


def arguments(
    plan: PathLike | None,
    routes: Any,
    vehicle: Vehicle,
    columns: Mapping[str, str] | None,
    masks: Mapping[str, PathLike | None],
    **options: Any,
) -> list[str] | None:
    """All but ``--out``, with whole paths; None if some routes were not in a file."""
    logs = list(routes) if isinstance(routes, list | tuple) else [routes]
    if not all(isinstance(log, str | os.PathLike) for log in logs):
        return None
    if options["origin"] is not None:
        options["origin"] = ",".join(str(float(value)) for value in options["origin"])
    size = {"footprint": vehicle.footprint} if vehicle.footprint else {"radius": vehicle.radius}
    flags = [*size.items(), *options.items()]
    flags += [(name, Path(mask).absolute()) for name, mask in masks.items() if mask is not None]
    flags += [("column", f"{role}={name}") for role, name in (columns or {}).items()]
    words = [str(Path(file).absolute()) for file in (plan, *logs) if file is not None]
    for name, value in flags:
        words += [] if value is None else [f"--{name.replace('_', '-')}", str(value)]
    return words
