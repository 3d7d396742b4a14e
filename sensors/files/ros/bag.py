"""A ROS 1 `.bag`, a ROS 2 `.db3` or `.mcap`, or a ROS 2 bag's folder, as topics of messages."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from sensors.errors import SourceError, reading

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class Bag:
    """Only standard messages are decoded, so the definitions of the bag's others cannot get in the way."""

    def __init__(self, path: Path) -> None:
        self.path = path
        kind = "dir" if path.is_dir() else path.suffix.lower()
        self._is_ros1 = kind == ".bag"
        # rosbags puts the path of a .db3 into a URI as it is, where # and % have a meaning.
        location = Path(quote(path.as_posix(), "/:")) if kind == ".db3" else path
        with self.reading():
            reader: Any = rosbag1.Reader if self._is_ros1 else rosbag2.Reader.STORAGE_PLUGINS[kind]
            self._reader = reader(location)
            self._reader.open()
        self._is_open = True
        self._connections: dict[str, list[Any]] = defaultdict(list)
        for connection in self._reader.connections:
            if connection.msgcount:
                self._connections[connection.topic].append(connection)
        self.types = {topic: connections[0].msgtype for topic, connections in self._connections.items()}
        """By topic, of those that have messages."""
        self.end_ns: int = (self._reader if self._is_ros1 else self._reader.metadata).end_time

    def count(self, topic: str) -> int:
        return sum(connection.msgcount for connection in self._connections[topic])

    def messages(self, topic: str, start_ns: int | None = None) -> Iterator[tuple[int, Any]]:
        """Each with the time at which it was recorded."""
        store = get_typestore(Stores.ROS1_NOETIC if self._is_ros1 else Stores.LATEST)
        decode = store.deserialize_ros1 if self._is_ros1 else store.deserialize_cdr
        with self.reading():
            for connection, time_ns, content in self._reader.messages(self._connections[topic], start_ns):
                if content[:4] == _ZSTD_MAGIC and not self._is_ros1:
                    raise SourceError(f"{self.path}: its messages are compressed; name the bag's folder")
                yield time_ns, decode(content, connection.msgtype)

    def first(self, topic: str) -> tuple[int, Any]:
        with self.reading():
            for timed in self.messages(topic):
                return timed
            raise ValueError(f"the messages of {topic} are missing")

    def reading(self) -> AbstractContextManager[None]:
        # rosbags fails on a damaged file with whatever error comes first.
        return reading(self.path, "a ROS recording", Exception)

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._reader.close()
