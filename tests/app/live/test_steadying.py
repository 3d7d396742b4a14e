from dataclasses import replace

import numpy as np
import pytest

from app.live.steadying import SteadyFace
from recognition.face import HeadPose
from recognition.gallery.gallery import Gallery
from recognition.tracking.identifier import Identifier
from tests.scripted import ANN, ScriptedRecognizer, Seen, frame_of


def seen_as(yaw_deg, shape, jaw, track=1):
    (seen,) = Identifier(ScriptedRecognizer(), Gallery()).identify(frame_of(Seen(ANN))).faces
    fit = replace(seen.face.reconstruction, shape=np.array([shape]), expression=np.array([jaw]))
    return replace(
        seen, track=track, face=replace(seen.face, pose=HeadPose(yaw_deg, 0, 0), reconstruction=fit)
    )


def shown(face):
    return face.pose.yaw_deg, *face.reconstruction.shape, *face.reconstruction.expression


def test_jitter_goes_while_a_turn_an_expression_and_another_person_show_at_once():
    steady, jitter = SteadyFace(), np.array([0.7, 0.3, 0.05])
    fits = np.random.default_rng(0).normal((0, 1, 0.1), jitter, (80, 3))
    still = np.array([shown(steady.update(seen_as(*fit))) for fit in fits])[30:]
    assert (np.diff(still, axis=0).std(axis=0) < 0.25 * np.diff(fits, axis=0).std(axis=0)).all()
    assert shown(steady.update(seen_as(20, 1, 0.9))) == pytest.approx((20, 1, 0.9), rel=0.12)
    assert shown(steady.update(seen_as(20, -2, 0, track=2))) == (20, -2, 0)
