"""A ROS recording's depth topic as a source."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from sensors.errors import SourceError, one_line
from sensors.files.images.finding_lens import LensOf, lens_from_option, lens_of_size
from sensors.files.images.pixels import measured, to_steps
from sensors.files.ros.bag import Bag
from sensors.files.ros.messages import depth_values, lenses_of
from sensors.files.ros.topics import choose_depth_topic
from sensors.frame import DepthFrame
from sensors.options import SourceOptions
from sensors.source import DepthSource

_NS = 10**9
_FLOAT_STEP_MM = 0.25
"""It reaches 16 m, and is the same for every frame, as an `.mkv` needs."""
_FURTHEST_M = 100
"""ROS's floats are metres. An image whose median is above this is from a driver that sends millimetres."""


class RosRecording(DepthSource):
    """Frames are timed by when they were recorded, by which a bag is indexed."""

    def __init__(self, bag: Bag, options: SourceOptions) -> None:
        self.name, self._bag, self._options = str(bag.path), bag, options
        self._topic = choose_depth_topic(bag)
        self.frame_count = bag.count(self._topic.name)
        # Read now, so that frames that are too large or have no lens are refused on opening.
        time_ns, image = bag.first(self._topic.name)
        with bag.reading():
            height, width = depth_values(image, bag.path).shape
        self._start_s, self._lens_of = time_ns / _NS, self._find_lens(width, height)
        self._lens_of(bag.path, width, height)

    def __iter__(self) -> Iterator[DepthFrame]:
        return self.frames_from(self._start_s)

    def timeline_s(self) -> tuple[float, float]:
        # Depth seldom stops long before the other topics, so the bag's last second is tried first.
        for start_ns in (max(self._bag.end_ns - _NS, 0), None):
            if last := deque(self._bag.messages(self._topic.name, start_ns), maxlen=1):
                break
        return self._start_s, last[0][0] / _NS

    def frames_from(self, timestamp_s: float) -> Iterator[DepthFrame]:
        # A little sooner, since a float holds a date only to a microsecond.
        start_ns = int(max(timestamp_s - 0.001, 0) * _NS)
        for time_ns, image in self._bag.messages(self._topic.name, start_ns):
            if time_ns / _NS >= timestamp_s:
                yield self._frame(time_ns, image)

    def close(self) -> None:
        self._bag.close()

    def _find_lens(self, width: int, height: int) -> LensOf:
        """The option counts only if the bag does not describe its images."""
        info, option = self._topic.camera_info, self._options.intrinsics
        try:
            lenses = lenses_of(info, self._topic.rectified) if info else []
        except ValueError as error:
            raise SourceError(f"{self.name}: its camera_info is unfit; {one_line(error)}") from error
        if option is not None and (width, height) not in [(lens.width, lens.height) for lens in lenses]:
            return lens_from_option(str(option))[0]
        if not lenses:
            raise SourceError(
                f"{self.name}: has no calibrated camera_info for {self._topic.name}; "
                "give the intrinsics as FX[,FY,CX,CY] or as a calibration file",
                option="intrinsics",
            )
        return lens_of_size(lambda *_: lenses, "its camera_info")

    def _frame(self, time_ns: int, image: Any) -> DepthFrame:
        with self._bag.reading():
            values = depth_values(image, self._bag.path)
        unit_mm = self._options.depth_unit_mm or 1.0
        if values.dtype.kind == "f" and not self._options.depth_unit_mm:
            is_near = values[measured(values)] < _FURTHEST_M
            unit_mm = 1000.0 if 2 * is_near.sum() > is_near.size else 1.0
        depth, step_mm = to_steps(values, unit_mm, _FLOAT_STEP_MM)
        lens = self._lens_of(self._bag.path, depth.shape[1], depth.shape[0])
        return DepthFrame(depth, lens, step_mm, time_ns / _NS, origin=self.name)
