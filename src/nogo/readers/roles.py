"""Which column of a log plays which role, and in what unit, by the names in its header."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

_POSITION = (
    "{0} pos{0} position{0} {0}pos {0}position pose{0} poseposition{0} poseposeposition{0} "
    "fieldposeposition{0} fieldposeposeposition{0} translation{0} transformtranslation{0} t{0} "
    "prsr{0} agvposition{0} mobilerobotposition{0}"
)
_MOVERS = "vehicle robot agv amr forklift agent person pedestrian track device env worker"
# For each role, the usual names in order of preference, as `column_key` leaves them.
NAMES = {
    "trip": "trip tripid episode episodeid episodeindex run runid route routeid trajectory "
    "trajectoryid traj mission missionid id",
    "vehicle": " ".join(f"{word} {word}id {word}name" for word in _MOVERS.split())
    + " envindex envidx serialnumber",
    "t": "t time timestamp stamp step timestep datetime sec secs seconds tsec times timesec tns "
    "timens timestampns stampns tms timems timestampms headerstamp fieldheaderstamp",
    "date": "date day",
    "frame": "frameid headerframeid fieldheaderframeid frame",
    "map": " ".join(
        f"{before}{word}{after}"
        for before in ("", "current", "active")
        for word in ("map", "floor", "level", "storey")
        for after in ("id", "name", "", "no", "nr", "num", "number", "index")
    ),
    "fix": "fix hasfix gpsfix fixtype fixquality positioninitialized localized localised "
    "positionvalid",
    "x": _POSITION.format("x") + " xm",
    "y": _POSITION.format("y") + " ym",
    "z": _POSITION.format("z") + " zm",
    "row": "row",
    "col": "col column",
    "state": "state observation obs states observations s",
    "next_state": "nextstate nextobservation nextobs nextstates nextobservations",
    "action": "action act actions a acts",
    "reward": "reward rewards r rews",
    "terminated": "terminated terminal terminations terminals",
    "truncated": "truncated truncations timeout timeouts",
    "done": "done dones",
}
# The values of these roles are names, even if they look like numbers.
LABELS = ("trip", "vehicle", "frame", "map", "fix")


def _units(*rows: tuple[float, str]) -> dict[str, float]:
    return {word: size for size, words in rows for word in words.split()}


METRES = _units(
    (1.0, "m metre metres meter meters"),
    (1e-2, "cm centimetres centimeters"),
    (1e-3, "mm millimetres millimeters"),
    (1e3, "km"),
    (0.3048, "ft feet"),
    (0.0254, "in inch inches"),
    (0.9144, "yd yards"),
    (float("nan"), "px pixel pixels deg degrees cells"),  # no length can be told from these
)
SECONDS = _units(
    (1.0, "s sec secs seconds"),
    (1e-3, "ms msec millis milliseconds"),
    (1e-6, "us µs μs usec micros microseconds"),
    (1e-9, "ns nsec nsecs nanos nanosec nanosecs nanoseconds"),
    (60.0, "min mins minutes"),
    (3600.0, "h hr hrs hours"),
)
_UNITS = {"x": METRES, "y": METRES, "z": METRES, "t": SECONDS}


@lru_cache(maxsize=4_096, typed=True)  # a header is sought by trying each name on many lines
def column_key(name: object) -> str:
    """A column's name without case, spacing, punctuation or a unit in brackets."""
    return re.sub(r"[\W_]+", "", re.sub(r"[(\[].*?[)\]]", "", str(name)).lower())


def split_unit(name: str, units: Mapping[str, float]) -> tuple[str, str | None]:
    """The `column_key` of a name without the unit that it ends in, and that unit.

    >>> split_unit("Pos X [ft]", METRES), split_unit("header.stamp.nanosec", SECONDS)
    (('posx', 'ft'), ('headerstamp', 'nanosec'))
    """
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    if words and words[-1] in units:
        return column_key("".join(words[:-1])).removesuffix("in"), words[-1]
    if joined := re.fullmatch(r"(t|time|timestamp|stamp)(ns|ms)", column_key(name)):
        return joined[1], joined[2]
    return column_key(name), None


def _columns_named(role: str, wanted: str, names: Sequence[str]) -> list[str]:
    plain = [name for name in names if column_key(name) == wanted]
    if role in ("map", "fix") and wanted != "level":  # a nested level is a battery's or a tank's
        return plain or [name for name in names if column_key(name.rpartition(".")[2]) == wanted]
    return plain or [name for name in names if split_unit(name, _UNITS.get(role, {}))[0] == wanted]


def _fraction_of(whole: str, names: Sequence[str]) -> list[str]:
    """The column that may hold the rest of a stamp in whole seconds."""
    stem, unit = split_unit(whole, SECONDS)
    parts = {name: split_unit(name, SECONDS) for name in names if SECONDS[unit or "s"] == 1}
    return [n for n, (own, fine) in parts.items() if own in (stem, "") and SECONDS[fine or "s"] < 1]


def find_roles(names: Sequence[str], mapping: Mapping[str, str]) -> dict[str, list[str]]:
    """For each role that is present, the columns with its most preferred name.

    A role that is mapped to no name is absent. Every column that may name a map is listed.
    """
    found, taken = {}, {column_key(name) for name in mapping.values()}
    free = [name for name in names if column_key(name) not in taken]
    for role, usual in NAMES.items():
        if mapping.get(role) == "":
            continue
        if role in mapping:
            exact = [name for name in names if name == mapping[role]]
            matches = exact or [
                name for name in names if column_key(name) == column_key(mapping[role])
            ]
        elif role == "map":
            matches = [name for k in usual.split() for name in _columns_named(role, k, free)]
        else:
            matches = next(filter(None, (_columns_named(role, k, free) for k in usual.split())), [])
        if matches:
            found[role] = matches
    if "date" in found and "t" not in found:
        found["t"] = found.pop("date")
    if "t" in found:
        sizes = {name: SECONDS[split_unit(name, SECONDS)[1] or "s"] for name in found["t"]}
        found["t"] = [name for name, size in sizes.items() if size == max(sizes.values())]
        if fraction := _fraction_of(found["t"][0], names):
            found["fraction"] = fraction[:1]
    return found
