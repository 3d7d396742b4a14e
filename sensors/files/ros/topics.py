"""Which of a bag's topics holds depth, and which holds its lens."""

import logging
import re
from dataclasses import dataclass
from typing import Any

from sensors.errors import SourceError
from sensors.files.ros.bag import Bag
from sensors.files.ros.messages import (
    CAMERA_INFO_TYPE,
    DEPTH_ENCODINGS,
    IMAGE_TYPES,
    encoding_of,
    is_calibrated,
)

_NOT_DEPTH = re.compile(r"(?<![a-z])ir(?![a-z])|infra|amplitude|intensity|confidence|disparity|thermal")
"""Cameras publish these in the same encodings."""
_RESAMPLED = re.compile(r"aligned|registered|_to_|/q?hd/")
_TRANSPORT = re.compile(r"/compressed(Depth)?$")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DepthTopic:
    name: str
    camera_info: Any
    """None if the bag lacks it."""
    rectified: bool


def choose_depth_topic(bag: Bag) -> DepthTopic:
    """The depth nearest to what the camera measured, among those that have a lens."""
    images, infos = (
        {topic: bag.first(topic)[1] for topic in sorted(bag.types) if bag.types[topic] in kinds}
        for kinds in (IMAGE_TYPES, [CAMERA_INFO_TYPE])
    )
    infos = {topic: info for topic, info in infos.items() if is_calibrated(info)}
    found = [
        DepthTopic(topic, _camera_info(topic, image, infos), "_rect" in _plain(topic).rpartition("/")[2])
        for topic, image in images.items()
        if _holds_depth(topic, encoding_of(image))
    ]
    if not found:
        others = ", ".join(f"{topic} ({encoding_of(image)})" for topic, image in images.items())
        raise SourceError(
            f"{bag.path}: holds no depth images{f', only {others}' if others else ''}; "
            "record a 16UC1 or 32FC1 depth topic with its camera_info"
        )
    best, *rest = sorted(found, key=_rank)
    if rivals := [t.name for t in rest if _rank(t) == _rank(best) and t.camera_info is not best.camera_info]:
        _log.warning("%s holds several depth topics; %s is read, and not %s.", bag.path, best.name, rivals[0])
    return best


def _holds_depth(topic: str, encoding: str) -> bool:
    # The last parts alone, since the camera's own name may be anything.
    stream = "/".join(_plain(topic).lower().split("/")[-2:])
    if encoding not in DEPTH_ENCODINGS or _NOT_DEPTH.search(re.sub(r"depth_to_\w+", "", stream)):
        return False
    return encoding != "mono16" or "depth" in stream


def _camera_info(topic: str, image: Any, infos: dict[str, Any]) -> Any:
    """The one beside the topic or, for depth that is aligned to another camera, that of the same frame."""
    same_frame = (info for info in infos.values() if info.header.frame_id == image.header.frame_id != "")
    return infos.get(f"{_plain(topic).rpartition('/')[0]}/camera_info") or next(same_frame, None)


def _rank(topic: DepthTopic) -> tuple[bool, ...]:
    return (
        topic.camera_info is None,
        "depth" not in topic.name.lower(),
        bool(_RESAMPLED.search(topic.name)),
        topic.name != _plain(topic.name),
        topic.rectified,
    )


def _plain(topic: str) -> str:
    return _TRANSPORT.sub("", topic)
