"""The command line that repeats a call of `nogo.zones`, for the page to show."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nogo.storage.files import PathLike
from nogo.traffic.scene import Vehicle


def relative_path(file: PathLike, folder: PathLike | None) -> str:
    """The way from ``folder`` to ``file``. It is left open if it would name a user's home."""
    file = Path(file).absolute()
    file = file.parent.resolve() / file.name
    home = None if folder is None else Path(folder).resolve()
    if home is not None and home.anchor == file.anchor:
        common = Path(os.path.commonpath([file, home]))
        if len(common.parts) > 1 and common not in Path.home().parents:
            return os.path.relpath(file, home)
    return f"PATH/TO/{file.name}"


def arguments(
    out: PathLike | None,
    plan: PathLike | None,
    routes: Any,
    vehicle: Vehicle,
    columns: Mapping[str, str] | None,
    masks: Mapping[str, PathLike | None],
    **options: Any,
) -> list[str] | None:
    """All but ``--out``, to be run in that folder; None if some routes were not in a file."""
    logs = list(routes) if isinstance(routes, list | tuple) else [routes]
    if not all(isinstance(log, str | os.PathLike) for log in logs):
        return None
    if options["origin"] is not None:
        options["origin"] = ",".join(str(float(value)) for value in options["origin"])
    size = {"footprint": vehicle.footprint} if vehicle.footprint else {"radius": vehicle.radius}
    flags = [*size.items(), *options.items()]
    flags += [("column", f"{role}={name}") for role, name in (columns or {}).items()]
    words = [relative_path(file, out) for file in (plan, *logs) if file is not None]
    for name, mask in masks.items():
        words += [] if mask is None else [f"--{name}", relative_path(mask, out)]
    for name, value in flags:
        words += [] if value is None else [f"--{name.replace('_', '-')}", str(value)]
    return words
