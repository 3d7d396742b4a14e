"""Whether a face that got no name is a stranger's, or showed too little."""

import math

from recognition.face import Evidence, Face, Status
from recognition.recognizer import Recognizer


def why_unnamed(
    recognizer: Recognizer, face: Face, evidence: Evidence, best_score: float, threshold: float
) -> Status:
    """UNKNOWN if enough was seen to call this nobody; else what kept the frames from showing more.

    `evidence` is what was scored, which may pool other frames with `face`.
    """
    expected, sufficiency = evidence.information, recognizer.sufficiency
    if expected - sufficiency.decisive_sigmas * math.sqrt(2 * expected) < threshold:
        return face.limit
    # A better look might settle a near match. The clearer this one is, the nearer the match must be.
    near_match = face.evidence.information - sufficiency.clear_thresholds * threshold
    if face.cover:
        near_match = -threshold / 2
    return face.limit if best_score > near_match else Status.UNKNOWN
