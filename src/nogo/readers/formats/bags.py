"""A bag as a log: for each vehicle, the best of the places where its poses were sent."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from nogo.errors import InputError, warn
from nogo.mdp.arrays import Floats, Ints
from nogo.readers.formats.bag_messages import POSES, TF, Bag, Stream, read_bag
from nogo.readers.formats.bag_storage import SUFFIXES, find_bags
from nogo.readers.tables import Source, Table
from nogo.readers.transforms import (
    CACHE_SECONDS,
    Points,
    Poses,
    Tree,
    frame_rank,
    is_map,
    is_odometry,
    to_root_frame,
)

_BASES = ("base_footprint", "base_link", "base")  # a vehicle's own frame, the best first
_BASE = re.compile(f"(?:(.+)[/_])?({'|'.join(_BASES)})(?:_?(\\d+))?")
_ORDERS = re.compile(r"goal|initial|target|setpoint|waypoint|lookahead|dock")  # not where it is
_TOGETHER, _MOSTLY = 0.5, 0.9  # two sources within so many metres, so often, are of one vehicle
_MIN_COVERAGE = 0.5  # of the longest source of a vehicle; one that covers less of the drive loses
_MIN_PLACED = 0.1  # poses for each that has no transform; with fewer the bag says too little


@dataclass(frozen=True, eq=False)
class Track:
    """One source of a vehicle's positions in one frame. The lower its ``rank``, the better."""

    topic: str
    child: str
    vehicle: str
    frame: str
    points: Points
    runs: Ints
    rank: int

    @property
    def leaf(self) -> str:
        """The topic without its namespace."""
        return self.topic.rpartition("/")[2]

    @property
    def text(self) -> str:
        """Where it was read."""
        if self.child:
            return f"{self.topic}, {self.frame} to {self.child}"
        return f"{self.topic}, in {self.frame or 'no named frame'}"

    @cached_property
    def placed(self) -> Ints:
        """The points that have a position."""
        return np.flatnonzero(np.isfinite(self.points.xyz[:, :2]).all(1))

    @cached_property
    def coverage(self) -> int:
        """How much of the drive it saw, as the square metres that it entered in turn."""
        return int(np.diff(np.floor(self.points.xyz[self.placed, :2]), axis=0).any(1).sum())

    def is_near(self, other: "Track") -> bool:
        """Whether both were at the same place while they were recorded."""
        mine, theirs = self.points.order[self.placed], other.points.order[other.placed]
        if not theirs.size or self.frame != other.frame:
            return False
        both = (mine >= theirs[0]) & (mine <= theirs[-1])
        there = [np.interp(mine[both], theirs, axis) for axis in other.points.xyz[other.placed].T]
        apart = np.hypot(*(self.points.xyz[self.placed[both]].T - there)[:2])
        return bool(apart.size and (apart < _TOGETHER).mean() > _MOSTLY)


def _namespace(name: str) -> str:
    return name.strip("/").rpartition("/")[0]


def _tree(streams: dict[Stream, Poses], topic: str) -> Tree:
    """The transforms that a node beside ``topic`` hears. Its own namespace's prevail."""
    heard: defaultdict[str, list[Stream]] = defaultdict(list)
    for stream in streams:
        space = f"/{_namespace(stream.topic)}/".replace("//", "/")
        if stream.kind in TF and f"/{_namespace(topic)}/".startswith(space):
            heard[stream.child].append(stream)
    tree = {}
    for child, links in heard.items():
        nearest = max((_namespace(stream.topic) for stream in links), key=len)
        links.sort(key=lambda stream: streams[stream].moves)
        tree[child] = {s.parent: streams[s] for s in links if _namespace(s.topic) == nearest}
    return tree


def _moving_links(tree: Tree, frame: str, below: tuple[str, ...] = ()) -> Iterator[Poses]:
    """The lowest links above a frame that move. Their stamps are those of the frame's poses."""
    for parent, link in ({} if is_map(frame) or frame in below else tree.get(frame, {})).items():
        yield from [link] if link.moves else _moving_links(tree, parent, (*below, frame))


def _owner(tree: Tree, frame: str) -> tuple[str, int] | None:
    """The vehicle and the rank, if the frame is named as a vehicle's own or moves on odometry."""
    if named := _BASE.fullmatch(frame):
        return "_".join(filter(None, named.group(1, 3))), _BASES.index(named[2])
    if not is_odometry(frame) and any(
        is_odometry(p) and link.moves for p, link in tree.get(frame, {}).items()
    ):
        number = re.search(r"\d*$", next(filter(is_odometry, tree[frame])))  # as in odom_2
        return _namespace(frame) or (number[0] if number else ""), len(_BASES) + len(POSES) + 1
    return None


def _base(tree: Tree, frame: str) -> tuple[str, int] | None:
    """As `_owner`, but None for a part such as arm_base_link, which hangs on a vehicle."""
    own, seen = _owner(tree, frame), {frame}
    while own and frame in tree and (frame := next(iter(tree[frame]))) not in seen:
        if (carrier := _owner(tree, frame)) and carrier[0] != own[0]:
            return None
        seen.add(frame)
    return own


def _tracks(streams: dict[Stream, Poses], chosen: str | None) -> Iterator[Track]:
    """Every source of poses, carried up to the ``chosen`` frame or else to the map."""
    frames = {frame for stream in streams for frame in (stream.parent, stream.child)}
    top = min(frame_rank(frame, chosen) for frame in ("map", *frames))
    seen = set[tuple[str, str]]()
    trees = {topic: _tree(streams, topic) for topic in {stream.topic for stream in streams}}
    for stream, poses in streams.items():
        tree, topic = trees[stream.topic], stream.topic.removesuffix("_static")
        if stream.kind in POSES:
            vehicle = _namespace(topic).removesuffix("odometry").strip("/")
            rank = len(_BASES) + POSES.index(stream.kind) + ("amcl" not in topic)
            start, clocks, places = stream.parent, [poses], [poses.xyz]
        elif (base := _base(tree, stream.child)) and (topic, stream.child) not in seen:
            seen.add((topic, stream.child))
            vehicle, rank = base[0] or _namespace(topic), base[1]
            start, clocks = stream.child, list(_moving_links(tree, stream.child))
            places = [np.zeros_like(link.xyz) for link in clocks]
        else:
            continue
        for clock, xyz in zip(clocks, places, strict=True):
            points = Points(clock.order, clock.stamps, xyz)
            for frame, own in to_root_frame(
                tree, start, points, lambda f: frame_rank(f, chosen) == top
            ):
                runs = clock.runs[clock.nearest(own.order)]
                yield Track(topic, stream.child, vehicle, frame, own, runs, rank)


def _is_same_vehicle(track: Track, other: Track, tracks: list[Track]) -> bool:
    if track.vehicle == other.vehicle or track.is_near(other):
        return True
    # A topic with no namespace may be of a named vehicle, unless it has a like one of its own.
    unnamed, named = sorted((track, other), key=lambda one: one.vehicle)
    like = (t for t in tracks if t.vehicle == named.vehicle and t.leaf == unnamed.leaf)
    return not unnamed.vehicle and unnamed.frame != named.frame and not any(like)


def _fleet(tracks: list[Track], chosen: str | None) -> list[Track]:
    """The best source of each vehicle, in all the frames that it was in."""
    longest = Counter[tuple[str, str]]()
    for track in tracks:
        key = track.vehicle, track.frame
        longest[key] = max(longest[key], track.coverage)

    def merit(track: Track) -> tuple[int, bool, int, int, str]:
        is_short = track.coverage < _MIN_COVERAGE * longest[track.vehicle, track.frame]
        return frame_rank(track.frame, chosen), is_short, track.rank, -track.placed.size, track.text

    best, *others = sorted(tracks, key=merit)
    fleet = [best]
    for track in others:
        # Any node may have a namespace, so only these topics show that it is a vehicle's.
        is_vehicle = track.leaf in (best.leaf, "amcl_pose") or bool(_BASE.fullmatch(track.child))
        is_vehicle |= track.leaf == "tf" and bool(track.vehicle)
        if is_vehicle and not any(_is_same_vehicle(track, one, tracks) for one in fleet):
            fleet.append(track)
    sources = {(track.topic, track.child) for track in fleet}
    return sorted((t for t in tracks if (t.topic, t.child) in sources), key=lambda t: t.vehicle)


def _usable(bag: Bag, source: Source) -> list[Track]:
    tracks = list(_tracks(bag.streams, source.frame))
    if source.topic is None:
        return [track for track in tracks if not _ORDERS.search(track.leaf)]
    name = f"/{source.topic.strip('/')}"
    named = [track for track in tracks if f"/{track.topic}".endswith(name)]
    exact = [track for track in named if track.topic.strip("/") == name[1:]]
    return exact or named


def _no_poses(path: Path, bag: Bag, source: Source) -> InputError:
    if offered := sorted({stream.topic for stream in bag.streams} if source.topic else ()):
        return InputError(
            f"{path} has no poses on {source.topic}. Choose among {', '.join(offered)}."
        )
    if bag.damaged:
        return InputError(
            f"{path}: the messages on {', '.join(bag.damaged)} cannot be decoded. Record them as "
            "ROS 1 or CDR messages of the standard types."
        )
    present = ", ".join([*bag.topics][:12]) or "none"
    return InputError(
        f"{path} has no poses of a vehicle; its topics are {present}. Record /tf, amcl_pose or "
        "another pose or odometry topic, or name one with --topic."
    )


class _Runs:
    """Numbers each vehicle's runs. One goes on in the next bag unless the stamps go back."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[int, float]] = {}

    def of(self, track: Track) -> Ints:
        stamps: Floats = track.points.stamps
        run, end = self._last.get(track.vehicle, (0, -np.inf))
        runs = track.runs - track.runs[0] + run + (stamps[0] < end)
        self._last[track.vehicle] = int(runs[-1]), stamps[-1]
        return runs


def _parts(path: Path, bags: list[list[Path]], source: Source) -> Iterator[Table]:
    texts, static, runs = dict[str, None](), dict[Stream, Poses](), _Runs()
    unplaced, placed, empty = Counter[str](), 0, list[tuple[Path, Bag]]()
    for files in bags:
        bag = read_bag(files, source.progress)
        # Of a recording that was split, only the first part has the static transforms.
        sent = {stream.child for stream in bag.streams}
        bag.streams.update({s: poses for s, poses in static.items() if s.child not in sent})
        static = {s: replace(p, order=0 * p.order) for s, p in bag.streams.items() if s.is_static}
        if not (usable := _usable(bag, source)):
            empty.append((files[0], bag))
            continue
        for track in _fleet(usable, source.frame):
            rows, texts[track.text] = track.placed, None
            x, y, z = track.points.xyz[rows].T
            table = pl.DataFrame(
                {"t (s)": track.points.stamps[rows], "x": x, "y": y, "z": z}
                | {"run": runs.of(track)[rows], "vehicle": track.vehicle, "frame_id": track.frame}
            )
            aside = {
                f"not placed in {track.frame} at the time": len(track.runs) - len(rows),
                "that cannot be decoded": bag.damaged.pop(track.topic, 0),
            }
            unplaced[track.text] += len(track.runs) - len(rows)
            placed += len(rows)
            about = Table(str(path), table, rows + 1, "message", aside=Counter(aside))
            yield replace(about, source="; ".join(texts), trips_are_runs=True)
    if not texts:
        raise _no_poses(*empty[0], source)
    if empty:
        warn(f"{path}: no poses of a vehicle are in {', '.join(file.name for file, _ in empty)}.")
    if placed < _MIN_PLACED * unplaced.total():
        raise InputError(
            f"{path}: {unplaced.total():,} of {placed + unplaced.total():,} poses "
            f"({unplaced.most_common(1)[0][0]}) have no transform to that frame within "
            f"{CACHE_SECONDS:g} s of their stamp. The localiser was silent, or stamps by another "
            "clock. Record it throughout, or name another source with --topic."
        )


def read(source: Source) -> Iterator[Table] | None:
    """A ROS 1 bag, a ROS 2 folder, one MCAP or SQLite file, or a folder that holds any of those."""
    if (path := source.path) is None or not (bags := find_bags(path)):
        if path and path.is_file() and source.begins_with(b"#ROSBAG", b"\x89MCAP", b"SQLite f"):
            raise InputError(f"{path} may be a bag. Give it its suffix: {', '.join(SUFFIXES)}.")
        return None
    if source.numberings is not None:
        raise InputError(
            f"{path} is a bag, which holds positions and no states. Give it to nogo zones."
        )
    return _parts(path, bags, source)
