"""RealSense `.bag` and `.db3` recordings, read by the SDK in its own process."""

from collections.abc import Iterator
from datetime import timedelta
from queue import Empty, Queue
from typing import Any

from sensors.cameras.sdk_process.wire import Message
from sensors.cameras.sdks.librealsense import (
    ask_calibration,
    depth_profiles,
    depth_view,
    import_sdk,
    open_context,
)
from sensors.errors import SourceError, one_line
from sensors.frame import DepthFrame

_REMEDY = "copy the file again, or mend it with `rosbag reindex`"
_POLL_S = 0.05


def play(path: str, name: str, position_s: str) -> Iterator[Message]:
    """Every depth frame once. The pipeline would drop some, and repeat others when there is colour too."""
    rs = import_sdk()
    context = open_context()
    try:
        device = context.load_device(path)
    except RuntimeError as error:
        raise SourceError(
            f"{name}: damaged, cut short or not a RealSense recording or ROS bag "
            f"({one_line(error)}); {_REMEDY}"
        ) from error
    sensor, profiles = depth_profiles(device)
    if not profiles:
        raise SourceError(f"{name}: holds no depth; record again with the depth stream switched on")
    calibration = ask_calibration(device, sensor, profiles[0])
    about = {"duration_s": device.get_duration().total_seconds()}
    # The SDK reads on only when the callback returns, so a full queue holds it back.
    arrived: Queue[tuple[int, DepthFrame]] = Queue(4)

    def keep(frame: Any) -> None:
        ours = calibration.frame(depth_view(frame), frame.get_timestamp() / 1000, name)
        arrived.put((frame.get_frame_number(), ours))

    device.set_real_time(False)
    sensor.open(profiles[0])
    if float(position_s):
        device.seek(timedelta(seconds=float(position_s)))
    sensor.start(keep)
    last_number = None
    while True:
        try:
            number, frame = arrived.get(timeout=_POLL_S)
        except Empty:
            if device.current_status() == rs.playback_status.stopped and arrived.empty():
                break
            continue
        if number != last_number:
            yield Message(about, frame)
        last_number = number
    if last_number is None and not float(position_s):
        raise SourceError(f"{name}: holds no whole depth frame; {_REMEDY}")
