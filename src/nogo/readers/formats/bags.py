"""A bag as a log: for each vehicle, the best of the places where its poses were sent."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from nogo.errors import InputError
from nogo.mdp.arrays import Floats
from nogo.readers.formats.bag_messages import POSES, SUFFIXES, TF, Stream, files_of, read_streams
from nogo.readers.tables import Source, Table
from nogo.readers.transforms import Poses, Tree, chain, drifts, is_map, lifted

_BASES = ("base_footprint", "base_link", "base")  # a vehicle's own frame, the best first
_ORDERS = re.compile(r"goal|initial|target|setpoint|waypoint|lookahead|dock")  # not where it is
_TOGETHER = 0.5  # metres: two sources that are mostly this near are of one vehicle


class Track(NamedTuple):
    """One source of a vehicle's positions. The lower its ``rank``, the better."""

    topic: str
    text: str
    vehicle: str
    frame: str
    times: Floats
    points: Floats
    rank: int

    @property
    def leaf(self) -> str:
        """The topic without its namespace."""
        return self.topic.rpartition("/")[2]

    def is_with(self, other: "Track") -> bool:
        """Whether both are of one vehicle."""
        if "" in (self.vehicle, other.vehicle) or self.vehicle == other.vehicle:
            return True
        both = (self.times >= other.times.min()) & (self.times <= other.times.max())
        there = [np.interp(self.times[both], other.times, axis) for axis in other.points.T]
        apart = np.hypot(*(self.points[both].T - there))
        return bool(apart.size and (apart < _TOGETHER).mean() > 0.9)


def _namespace(topic: str) -> str:
    return topic.strip("/").rpartition("/")[0]


def _tree(streams: dict[Stream, Poses], topic: str) -> Tree:
    """The transforms that a node beside ``topic`` hears. Its own namespace's prevail."""
    inside = f"/{_namespace(topic)}/"
    heard = [
        stream
        for stream in streams
        if stream.kind in TF
        and inside.startswith(f"/{_namespace(stream.topic)}/".replace("//", "/"))
    ]
    heard.sort(key=lambda stream: (len(_namespace(stream.topic)), len(streams[stream].rows)))
    return {stream.child: streams[stream] for stream in heard}


def _from_transforms(streams: dict[Stream, Poses]) -> Iterator[Track]:
    for stream in (stream for stream in streams if stream.kind in TF):
        base = re.fullmatch(f"(.*?)[/_]?({'|'.join(_BASES)})", stream.child)
        if base is None and (not drifts(stream.parent) or drifts(stream.child)):
            continue
        tree = _tree(streams, stream.topic)
        if moving := [link for link in chain(tree, stream.child) if len(link.rows) > 2]:
            times = np.sort(moving[0].rows[:, 0])
            frame, points = lifted(tree, stream.child, times, np.zeros((times.size, 3)))
            topic = stream.topic.removesuffix("_static")
            vehicle = (base[1] if base else _namespace(stream.child)) or _namespace(topic)
            rank = _BASES.index(base[2]) if base else len(_BASES) + len(POSES) + 1
            text = f"{topic}, {frame} to {stream.child}"
            yield Track(topic, text, vehicle, frame, times, points[:, :2], rank)


def _from_topics(streams: dict[Stream, Poses]) -> Iterator[Track]:
    for stream, poses in streams.items():
        if stream.kind in POSES:
            times, tree = poses.rows[:, 0], _tree(streams, stream.topic)
            frame, points = lifted(tree, stream.parent, times, poses.rows[:, 1:4])
            rank = len(_BASES) + POSES.index(stream.kind) + ("amcl" not in stream.topic)
            text = f"{stream.topic}, in {frame or 'no named frame'}"
            vehicle = _namespace(stream.topic).removesuffix("odometry").strip("/")
            yield Track(stream.topic, text, vehicle, frame, times, points[:, :2], rank)


def _standing(track: Track) -> tuple[bool, bool]:
    return drifts(track.frame), not is_map(track.frame)


def _fleet(tracks: list[Track]) -> list[Track]:
    """The best track, and the best of each other vehicle that is placed as well."""
    best, *others = sorted(tracks, key=lambda t: (_standing(t), t.rank, -t.times.size, t.text))
    fleet = [best]
    for track in others:
        alike = _standing(track) == _standing(best) and track.leaf in (best.leaf, "tf", "amcl_pose")
        if alike and not any(map(track.is_with, fleet)):
            fleet.append(track)
    return sorted(fleet, key=lambda track: track.vehicle)


def _parts(path: Path, source: Source) -> Iterator[Table]:
    streams, topics = read_streams(path, source.progress)
    tracks = [*_from_transforms(streams), *_from_topics(streams)]
    if source.topic is None:
        usable = [track for track in tracks if not _ORDERS.search(track.leaf)]
    else:
        name = f"/{source.topic.strip('/')}"
        named = [track for track in tracks if f"/{track.topic}".endswith(name)]
        usable = [t for t in named if t.topic.strip("/") == name[1:]] or named
    if not usable:
        if source.topic is not None and tracks:
            offered = ", ".join(sorted({track.topic for track in tracks}))
            raise InputError(f"{path} has no poses on {source.topic}. Choose among {offered}.")
        present = ", ".join([*topics][:12]) or "none"
        raise InputError(
            f"{path} has no poses of a vehicle; its topics are {present}. Record /tf, amcl_pose or "
            "another pose or odometry topic, or name one with --topic."
        )
    fleet = _fleet(usable)
    text = "; ".join(track.text for track in fleet)
    for track in fleet:
        placed = np.flatnonzero(np.isfinite(track.points).all(1))
        x, y = track.points[placed].T
        columns = {"t (s)": track.times[placed], "x": x, "y": y}
        names = {"vehicle": pl.lit(track.vehicle), "frame_id": pl.lit(track.frame)}
        aside = Counter(
            {f"not placed in {track.frame} at the time": len(track.times) - len(placed)}
        )
        frame = pl.DataFrame(columns).with_columns(**names)
        yield Table(str(path), frame, placed + 1, "message", aside=aside, source=text)


def is_bag(path: Path) -> bool:
    """Whether this is a bag, or a folder of them, by its name."""
    if path.is_dir() or path.name == "metadata.yaml":
        return bool(files_of(path))
    return path.suffix.lower() in SUFFIXES and path.is_file()


def read(source: Source) -> Iterator[Table] | None:
    """A ROS 1 bag, a ROS 2 folder, or one MCAP or SQLite file."""
    if (path := source.path) is None or not is_bag(path):
        if path and path.is_file() and source.begins_with(b"#ROSBAG", b"\x89MCAP", b"SQLite f"):
            raise InputError(f"{path} may be a bag. Give it its suffix: {', '.join(SUFFIXES)}.")
        if path and path.suffix == ".zstd":
            raise InputError(f"{path} is a compressed part of a bag. Give the bag's folder.")
        return None
    if source.numberings is not None:
        raise InputError(
            f"{path} is a bag, which holds positions and no states. Give it to nogo zones."
        )
    return _parts(path, source)
