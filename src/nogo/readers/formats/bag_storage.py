"""The raw messages in the files of a bag, in the order in which they were written.

Message definitions are never parsed, so a topic that nogo does not need cannot stop it. The order
of writing matters because a simulation that restarts also restarts the times of recording.
"""

import shutil
import sqlite3
import tempfile
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from nogo.errors import InputError
from nogo.readers.labels import natural_order
from nogo.readers.yaml_files import read_yaml

SUFFIXES = (".bag", ".mcap", ".db3")
_INDEX = "metadata.yaml"
_ZSTD = b"\x28\xb5\x2f\xfd"


class Message(NamedTuple):
    """``recorded`` is in seconds, and ``encoding`` is "ros1" or "cdr"."""

    topic: str
    kind: str
    recorded: float
    encoding: str
    data: bytes


def _is_part(file: Path) -> bool:
    """Hidden files are passed over, since macOS leaves one beside each file that it copies."""
    name = file.name.lower().removesuffix(".zstd")
    return name.endswith(SUFFIXES) and name[0] != "." and file.is_file()


def _listed_parts(folder: Path) -> list[Path]:
    try:
        names = read_yaml(folder / _INDEX)["rosbag2_bagfile_information"]["relative_file_paths"]
        files = [folder / PurePath(name).name for name in names]
    except (InputError, KeyError, TypeError):  # an interrupted recording may leave it empty
        return sorted(filter(_is_part, folder.iterdir()), key=lambda f: natural_order(f.name))
    for file in files:
        if not file.is_file():
            raise InputError(f"{folder / _INDEX} lists {file.name}, which is missing. Restore it.")
    return files


def find_bags(path: Path) -> list[list[Path]]:
    """The files of each bag at ``path``, which is a bag or a folder that holds some."""
    path = path.parent if path.name == _INDEX else path
    if not path.is_dir():
        return [[path]] if _is_part(path) else []
    if (path / _INDEX).is_file() and (parts := _listed_parts(path)):
        return [parts]
    inside = sorted(path.iterdir(), key=lambda item: natural_order(item.name))
    return [bag for item in inside if item.name != _INDEX for bag in find_bags(item)]


class _Position(NamedTuple):
    """An entry of a ROS 1 bag's index that sorts by its place in the file, and not by its time."""

    chunk_pos: int
    offset: int
    time: int


def _from_ros1(file: Path, kinds: Collection[str], topics: dict[str, str]) -> Iterator[Message]:
    from rosbags import rosbag1

    with rosbag1.Reader(file) as bag:
        topics |= {link.topic: link.msgtype for link in bag.connections}
        wanted = [link for link in bag.connections if link.msgtype in kinds]
        index: dict[int, Any] = bag.indexes
        for link in wanted:
            index[link.id] = sorted(
                _Position(e.chunk_pos, e.offset, e.time) for e in index[link.id]
            )
        for link, time, data in bag.messages(wanted) if wanted else ():
            yield Message(link.topic, link.msgtype, time / 1e9, "ros1", data)


def _from_mcap(file: Path, kinds: Collection[str], topics: dict[str, str]) -> Iterator[Message]:
    from mcap import records
    from mcap.stream_reader import StreamReader

    schemas, wanted = dict[int, str](), dict[int, records.Channel]()
    with file.open("rb") as stream:
        for record in StreamReader(stream, validate_crcs=True).records:
            if isinstance(record, records.Message):
                if channel := wanted.get(record.channel_id):
                    kind, encoding = schemas[channel.schema_id], channel.message_encoding
                    yield Message(channel.topic, kind, record.log_time / 1e9, encoding, record.data)
            elif isinstance(record, records.Schema):  # ROS 1 names its types without "msg"
                schemas[record.id] = record.name.replace("/msg/", "/").replace("/", "/msg/")
            elif isinstance(record, records.Channel):
                topics[record.topic] = schemas.get(record.schema_id, "")
                if topics[record.topic] in kinds:
                    wanted[record.id] = record


def _from_sqlite(file: Path, kinds: Collection[str], topics: dict[str, str]) -> Iterator[Message]:
    # The last messages of an interrupted recording are in a write-ahead log beside the file.
    mode = "mode=ro" if Path(f"{file}-wal").exists() else "immutable=1"
    with closing(sqlite3.connect(f"{file.resolve().as_uri()}?{mode}", uri=True)) as database:
        found = database.execute("SELECT id, name, type, serialization_format FROM topics")
        listed = {number: rest for number, *rest in found}
        topics |= {topic: kind for topic, kind, _ in listed.values()}
        wanted = [number for number, (_, kind, _) in listed.items() if kind in kinds]
        query = "SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({}) ORDER BY id"
        for number, time, data in database.execute(
            query.format(",".join("?" * len(wanted))), wanted
        ):
            topic, kind, encoding = listed[number]
            yield Message(topic, kind, time / 1e9, encoding, data)


def read_messages(file: Path, kinds: Collection[str], topics: dict[str, str]) -> Iterator[Message]:
    """The messages of these ``kinds`` in one file. The type of every topic goes into ``topics``."""
    import zstandard

    if file.suffix.lower() == ".zstd":
        with tempfile.TemporaryDirectory() as folder:
            unpacked = Path(folder, file.stem)
            with zstandard.open(file) as packed, unpacked.open("wb") as plain:
                shutil.copyfileobj(packed, plain)
            yield from read_messages(unpacked, kinds, topics)
        return
    read = dict(zip(SUFFIXES, (_from_ros1, _from_mcap, _from_sqlite), strict=True))
    for message in read[file.suffix.lower()](file, kinds, topics):
        if message.encoding == "cdr" and message.data.startswith(_ZSTD):
            data = zstandard.ZstdDecompressor().decompressobj().decompress(message.data)
            message = message._replace(data=data)
        yield message
