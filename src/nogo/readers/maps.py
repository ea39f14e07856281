"""Grid maps in files: drawings and MovingAI ``.map`` files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nogo import limits
from nogo.errors import InputError
from nogo.mdp.arrays import Bools
from nogo.readers.text import read_text
from nogo.spaces.grid import Cell, letters_of
from nogo.storage.files import PathLike

_CROP = "Crop the map or use larger cells."


@dataclass(frozen=True, eq=False)
class MapFile:
    """What a map file says. ``marked`` are a drawing's ``x`` cells."""

    free: Bools
    marked: Bools
    start: Cell | None
    goal: Cell | None
    top_first: bool


def _body(name: str, lines: list[str], first: int, width: int, legal: str) -> NDArray[np.str_]:
    for number, line in enumerate(lines, first):
        if strange := set(line) - set(legal):
            column = min(map(line.index, strange))
            raise InputError(
                f"{name}, line {number}, column {column + 1}: {line[column]!r} is not a map "
                f"character. Use {' '.join(legal)}"
            )
        if len(line) != width:
            raise InputError(
                f"{name}, line {number}: {len(line)} cells where the map is {width} wide. "
                "Make every line the same length."
            )
    return letters_of(lines)


def _movingai(name: str, lines: list[str], first: int) -> MapFile:
    words = [line.lower().split() for line in lines[:4]]
    header = {parts[0]: parts[-1] for parts in words if parts}
    sizes = header.get("height", ""), header.get("width", "")
    if words[3:] != [["map"]] or not all(size.isdecimal() and int(size) for size in sizes):
        raise InputError(
            f"{name}, lines {first} to {first + 3}: a MovingAI map begins with the four lines "
            "'type octile', 'height H', 'width W' and 'map'."
        )
    height, width = map(int, sizes)
    limits.check(f"{name}, cells", height * width, limits.MAP_CELLS, _CROP)
    if len(lines) - 4 != height:
        raise InputError(
            f"{name}: the header says height {height}, but {len(lines) - 4} lines follow. "
            "Correct the header, or fetch the whole file."
        )
    free = np.isin(_body(name, lines[4:], first + 4, width, ".GS@OTW"), list(".GS"))
    return MapFile(free, np.zeros_like(free), None, None, top_first=True)


def _drawing(name: str, lines: list[str], first: int) -> MapFile:
    lines = ["".join(line.split()) for line in lines]
    limits.check(f"{name}, cells", len(lines) * len(lines[0]), limits.MAP_CELLS, _CROP)
    lines = [line.translate(str.maketrans("Xsg", "xSG")) for line in lines]
    letters = _body(name, lines, first, len(lines[0]), ".#SGx")[::-1]
    ends: list[Cell | None] = []
    for letter in "SG":
        found = np.argwhere(letters == letter)
        if len(found) > 1:
            raise InputError(
                f"{name}, line {first + len(lines) - 1 - found[-2][0]}: "
                f"a second {letter}. Keep one."
            )
        ends.append((int(found[0][0]), int(found[0][1])) if len(found) else None)
    return MapFile(letters != "#", letters == "x", ends[0], ends[1], top_first=False)


def parse_map(text: str, name: str) -> MapFile:
    """A drawing, top row first, or a MovingAI map."""
    if not text.strip():
        raise InputError(f"{name} is empty. Draw a map with . # S G x")
    first = text[: len(text) - len(text.lstrip())].count("\n") + 1
    lines = [line.strip() for line in text.strip().split("\n")]
    movingai = lines[0].lower().startswith(("type", "height", "width"))
    return (_movingai if movingai else _drawing)(name, lines, first)


def read_map(path: PathLike) -> MapFile:
    """Read a map file of either kind."""
    return parse_map(read_text(path, 5 * limits.MAP_CELLS), str(Path(path)))
