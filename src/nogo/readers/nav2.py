"""Nav2 occupancy maps and keep-out masks: a YAML file that names an image."""

import math
import warnings
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nogo import limits
from nogo.errors import InputError, warn
from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.readers.text import check_file
from nogo.readers.yaml_files import read_yaml, to_yaml
from nogo.storage.files import PathLike, atomic_path, write_text

UNKNOWN_SHADE = 205  # what map savers write for unknown
_PICTURES = (".pgm", ".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")
TRANSPARENT_FLOOR = (
    "Nav2 reads a transparent pixel as unknown. Save the image on an opaque white background."
)
_CROP = "Crop the map or save it at a coarser resolution."


@dataclass(frozen=True)
class Frame:
    """Where an image lies. ``origin`` is its lower-left corner, and its row 0 is the top."""

    shape: tuple[int, int]
    resolution: float
    origin: tuple[float, float, float]

    def pixels(self, points: Floats) -> Floats:
        """(N, 2) of (row, col), whole at pixel centres, from (N, 2) of (x, y) in metres."""
        right, up = ((points[:, k] - self.origin[k]) / self.resolution for k in (0, 1))
        return np.column_stack([self.shape[0] - up - 0.5, right - 0.5])

    def metres(self, pixels: Floats | Ints) -> Floats:
        """The reverse of `pixels`."""
        row, col = np.asarray(pixels, float).T
        offsets = np.column_stack([col + 0.5, self.shape[0] - row - 0.5])
        return np.asarray(offsets * self.resolution + self.origin[:2])

    def locate(self, points: Floats) -> tuple[tuple[Ints, Ints], Bools]:
        """The index of each point's nearest pixel, and whether the point is on the image."""
        exact = np.floor(self.pixels(points) + 0.5)
        inside = np.clip(exact, 0, np.array(self.shape) - 1)
        row, col = inside.astype(np.int64).T
        return (row, col), (inside == exact).all(1)

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """Left, right, bottom and top, in metres."""
        (x, y, _), (rows, columns) = self.origin, self.shape
        return x, x + columns * self.resolution, y, y + rows * self.resolution


@dataclass(frozen=True, eq=False)
class Map:
    """A map as Nav2 reads it. A pixel that is neither free nor occupied is unknown or graded."""

    frame: Frame
    free: Bools
    occupied: Bools  # full occupancy, the only kind that is lethal
    graded: bool  # whether some pixels have a cost between the two
    transparent: Bools | None = None  # where its image is not opaque, if anywhere

    def occupied_on(self, frame: Frame) -> tuple[Bools, int]:
        """The occupied pixels on another raster, none lost, and how many lie off it."""
        rows, columns = (np.arange(n) for n in frame.shape)
        down = frame.metres(np.column_stack([rows, 0 * rows]))
        across = frame.metres(np.column_stack([0 * columns, columns]))
        r = np.floor(self.frame.pixels(down)[:, 0] + 0.5).astype(int)
        c = np.floor(self.frame.pixels(across)[:, 1] + 0.5).astype(int)
        height, width = self.frame.shape
        padded = np.pad(self.occupied, 1)
        painted = padded[np.ix_(np.clip(r, -1, height) + 1, np.clip(c, -1, width) + 1)]
        (row, col), inside = frame.locate(self.frame.metres(np.argwhere(self.occupied)))
        if self.frame.resolution < frame.resolution:
            painted[row[inside], col[inside]] = True
        return painted, int((~inside).sum())


def _number(path: PathLike, name: str, value: Any, low: float, high: float) -> float:
    try:
        number = float(value) if isinstance(value, int | float | str) else math.nan
    except (ValueError, OverflowError):
        number = math.nan
    if isinstance(value, bool) or not (math.isfinite(number) and low <= number <= high):
        span = f" from {low:g} to {high:g}" if math.isfinite(high) else ""
        text = value if isinstance(value, int | float | str | None) else "not one value"
        raise InputError(f"{path}: {name} is {text!r}. Give a finite number{span}.")
    return number


def _shades(path: PathLike, file: Path) -> tuple[list[NDArray[np.floating[Any]]], Any]:
    """Grey levels from 0 to 255 by each rule of Nav2's, and the opacity likewise.

    Since Jazzy a colour is read by its luma, and before by the mean of its channels.
    """
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(file)
        with image:
            limits.check(f"{file}, pixels", image.width * image.height, limits.PIXELS, _CROP)
            if image.mode.startswith("I"):
                return [np.asarray(image, np.float32) / 257], 255
            if image.mode == "L" and "transparency" not in image.info:
                return [np.asarray(image, np.float32)], 255
            rgba = image.convert("RGBA")
            colour, luma = np.asarray(rgba), rgba.convert("L")
            mean = colour[..., :3].mean(2, dtype=np.float32)
            return [np.asarray(luma, np.float32), mean], colour[..., 3]
    except Image.DecompressionBombError:
        raise InputError(f"{file} is past the limit of {limits.PIXELS:,} pixels. {_CROP}") from None
    except FileNotFoundError:
        raise InputError(
            f"{path}: its image {file} does not exist. The path is relative to the YAML file."
        ) from None
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(
            f"{file} is not a whole PGM or PNG image ({error}). Save it again."
        ) from None


def is_picture(path: PathLike) -> bool:
    """Whether the file's name is that of an image."""
    return Path(path).suffix.lower() in _PICTURES


def read_picture(path: PathLike, resolution: float, origin: tuple[float, float]) -> Map:
    """A floor plan with no YAML file. What is paler than Nav2's unknown, or clear, is floor."""
    (shade, *_), alpha = _shades(path, check_file(path))
    shade = 255 - (255 - shade) * (alpha / np.float32(255))  # as it looks on white
    free = shade > UNKNOWN_SHADE
    frame = Frame((shade.shape[0], shade.shape[1]), resolution, (*origin, 0.0))
    return Map(frame, free, ~free & (shade != UNKNOWN_SHADE), False)


def read_nav2(path: PathLike, *, is_mask: bool = False) -> Map:
    """Read a map or a mask."""
    if is_picture(path):
        cure = "" if is_mask else ", or the metres of one pixel as --resolution (resolution=)"
        raise InputError(f"{path} is an image. Give the .yaml file that names it{cure}.")
    data = read_yaml(path)
    for name in ("image", "resolution", "origin", "negate", "occupied_thresh", "free_thresh"):
        if name not in data:
            raise InputError(f"{path} has no {name}, which a Nav2 map needs. Add it.")
    resolution = _number(path, "resolution", data["resolution"], 1e-4, 100)
    if not (isinstance(data["origin"], list) and len(data["origin"]) == 3):
        raise InputError(f"{path}: origin must be [x, y, yaw].")
    x, y, yaw = (_number(path, "origin", item, -math.inf, math.inf) for item in data["origin"])
    if yaw:
        warn(f"{path}: the origin's yaw is {yaw:g}. Nav2 ignores it, and so does nogo.")
    high, low = (
        _number(path, name, data[name], 0, 1) for name in ("occupied_thresh", "free_thresh")
    )
    if low > high:
        raise InputError(f"{path}: free_thresh is above occupied_thresh. Swap them.")
    negate = {"true": True, "false": False}.get(str(data["negate"]).lower(), data["negate"])
    negate = negate if isinstance(negate, bool) else _number(path, "negate", negate, 0, 1) > 0
    mode = data.get("mode") or "trinary"
    mode = mode.lower() if isinstance(mode, str) else None
    if mode not in ("trinary", "scale", "raw") or not isinstance(data["image"], str):
        raise InputError(f"{path}: mode must be trinary, scale or raw, and image a file name.")

    shades, alpha = _shades(path, Path(path).parent / data["image"].replace("\\", "/"))
    shade = reduce(np.maximum if negate else np.minimum, shades)  # occupied by either rule
    opaque = alpha == 255
    if mode == "raw":
        level = np.round(shades[0])
        free, occupied, graded = level == 0, level == 100, (level > 0) & (level < 100)
    else:
        occupancy = shade.astype(np.float64) / 255 if negate else 1 - shade.astype(np.float64) / 255
        free, occupied = (occupancy <= low) & opaque, (occupancy >= high) & opaque
        occupied &= ~free
        graded = ~free & ~occupied & opaque & (mode == "scale")
        unknown = free & (shade == (255 - UNKNOWN_SHADE if negate else UNKNOWN_SHADE))
        if unknown.any() and not is_mask:
            free &= ~unknown
            warn(
                f"{path}: free_thresh {low:g} makes Nav2 read {unknown.sum():,} unknown pixels "
                "(grey 205) as free. They are not counted as floor here; 0.196 would agree."
            )
    frame = Frame((shade.shape[0], shade.shape[1]), resolution, (x, y, yaw))
    return Map(frame, free, occupied, bool(graded.any()), None if np.all(opaque) else ~opaque)


def write_image(
    path: PathLike, shades: NDArray[np.uint8], frame: Frame, comment: str, mode: str
) -> None:
    """Write ``path`` and a PGM beside it. In the mode "raw", a shade is a cell's value."""
    image = Path(path).with_suffix(".pgm")
    with atomic_path(image) as scratch:
        Image.fromarray(shades).save(scratch, "PPM")
    data = {
        "image": image.name,
        "mode": mode,
        "resolution": frame.resolution,
        "origin": list(frame.origin),
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,
    }
    write_text(path, f"# {comment}\n" + to_yaml(data, flow=None))


def write_mask(
    path: PathLike, mask: Bools, frame: Frame, comment: str, unknown: Bools | bool = False
) -> None:
    """Write a mask that is 0 where ``mask`` holds, else unknown or free.

    Nav2 copies a free cell of a mask over an unknown one of its costmap, which would open it.
    """
    shades = np.where(mask, np.uint8(0), np.where(unknown, np.uint8(UNKNOWN_SHADE), np.uint8(254)))
    write_image(path, shades, frame, comment, "trinary")
