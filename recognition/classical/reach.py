"""From how near to how far a camera gives enough detail to name a face."""

from recognition.face import Status
from sensors.frame import DepthFrame

NEAREST_MM = 250.0
# With wider pixels the nose and eye sockets, which carry most of the identity, blur away.
MAX_PIXEL_MM = 3.0
FURTHEST_MM = 1500.0
# People differ by about this much.
MAX_NOISE_MM = 2.0


def useful_distance_mm(frame: DepthFrame) -> float:
    return min(
        MAX_PIXEL_MM * frame.intrinsics.fx, FURTHEST_MM, frame.limits.distance_at_noise_mm(MAX_NOISE_MM)
    )


def out_of_reach(frame: DepthFrame, distance_mm: float) -> Status | None:
    if distance_mm < NEAREST_MM:
        return Status.TOO_CLOSE
    return Status.TOO_FAR if distance_mm > useful_distance_mm(frame) else None
