"""Where the routes ran and what drove them: the floor in each of its forms, and the vehicle."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from nogo import limits
from nogo.errors import InputError, number_in
from nogo.readers.nav2 import TRANSPARENT_FLOOR, Frame, Map, is_picture, read_nav2, read_picture
from nogo.readers.routes.legs import Track
from nogo.storage.files import PathLike
from nogo.traffic.outlines import Polygon

_LARGEST = 10.0  # metres from a vehicle's centre; more is another unit
_PIXEL, _PIXELS = 0.05, 4_000_000  # with no map: Nav2's usual metres, or coarser to fit so many
_MARGIN, _MARGIN_RADII = 1.0, 4  # floor beyond the outermost routes, which no wall hems in


class Vehicle(NamedTuple):
    """``radius`` is of the largest circle within it, and so half its width as it drives."""

    radius: float
    footprint: Polygon | None = None

    @property
    def reach(self) -> float:
        """The furthest that its body is from its centre, whichever way it faces."""
        return (
            float(np.hypot(*np.transpose(self.footprint)).max()) if self.footprint else self.radius
        )


def vehicle_of(radius: float | None, footprint: Any) -> Vehicle:
    """From a radius, or from a polygon as Nav2's parameters have it."""
    if (radius is None) == (footprint is None):
        raise InputError(
            "Give the vehicle's size once: --radius or --footprint (radius=, footprint=)."
        )
    if footprint is None:
        return Vehicle(number_in("radius", radius, 0, _LARGEST, "(]"))
    try:
        text = isinstance(footprint, str) and footprint.strip("\"' ")
        corners = np.array(YAML(typ="safe").load(text) if text else footprint, float)
        outline = shapely.Polygon(corners if corners.shape[1:] == (2,) else None)
    except (YAMLError, TypeError, ValueError):
        outline = shapely.Polygon()
    centre = shapely.Point(0, 0)
    if not (outline.is_valid and outline.contains(centre) and np.abs(corners).max() <= _LARGEST):
        raise InputError(
            f"The footprint is {footprint!r}. Give its corners in turn, in metres round the "
            'vehicle\'s centre, as in "[[0.4, 0.2], [0.4, -0.2], [-0.4, -0.2], [-0.4, 0.2]]".'
        )
    return Vehicle(round(outline.exterior.distance(centre), 6), corners.tolist())


def plan_of(path: PathLike | None, resolution: float | None, origin: Any) -> Map | None:
    """A Nav2 map, or a picture with its scale and the place of its lower left corner."""
    if resolution is not None:
        number_in("resolution, in metres a pixel,", resolution, 1e-4, 100)
    is_scaled = path is not None and is_picture(path) and resolution is not None
    if origin is not None and not is_scaled:
        raise InputError("An origin goes with a picture and its resolution. Leave it out.")
    if path is None:
        return None
    if resolution is None:
        plan = read_nav2(path)
    elif not is_scaled:
        raise InputError(f"{path} has a resolution of its own. Leave that option out.")
    elif np.shape(origin := (0, 0) if origin is None else origin) != (2,):
        raise InputError(f"The origin is {origin!r}. Give the x and y of the lower left corner.")
    else:
        x, y = (number_in("origin", item, -np.inf, np.inf, "()") for item in origin)
        plan = read_picture(path, float(resolution), (x, y))
    if not plan.free.any() and plan.transparent is not None:
        raise InputError(f"{path} has no free floor: its image is transparent. {TRANSPARENT_FLOOR}")
    if not plan.free.any():
        cure = "Draw the floor white" if is_scaled else "Check negate and the thresholds"
        raise InputError(f"{path} has no free floor. {cure}.")
    return plan


def open_floor(legs: Sequence[Track], vehicle: Vehicle, resolution: float | None) -> Map:
    """A rectangle round the routes, with no walls."""
    margin = max(_MARGIN, _MARGIN_RADII * vehicle.reach)
    low = np.min([leg.points.min(0) for leg in legs], 0) - margin
    high = np.max([leg.points.max(0) for leg in legs], 0) + margin
    pixel = resolution or _PIXEL * float(np.ceil(np.sqrt(np.prod(high - low) / _PIXELS) / _PIXEL))
    x, y = corner = (np.floor(low / pixel) * pixel).round(6).tolist()
    columns, rows = np.ceil((high - corner) / pixel).astype(int).tolist()
    limits.check("The floor, pixels", rows * columns, limits.PIXELS, "Give a coarser resolution.")
    free = np.ones((rows, columns), bool)
    return Map(Frame((rows, columns), round(pixel, 6), (x, y, 0.0)), free, ~free, False)
