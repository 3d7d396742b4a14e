"""Choosing the classical method in the window."""

import numpy as np

from recognition.enrollment.views import enroll_from_frames
from recognition.methods import load_recognizer
from sensors.simulated.noise import SENSORS
from tests.simulated_sitters import ENROLLMENT_POSES_DEG, VISIT_POSES_DEG, sitting
from tests.ui.desk import pixels

KINECT, NOSE_MM = SENSORS["azure-kinect"], (0, 0, 700)


def test_the_panels_follow_the_method_and_whom_it_cannot_model_is_named(launch, gallery):
    deep = load_recognizer("deep", "cpu")
    for name, index, poses_deg in (("Ann", 0, ENROLLMENT_POSES_DEG), ("Bob", 1, [(55, 0, 0)])):
        enroll_from_frames(deep, gallery, name, sitting(index, KINECT, NOSE_MM, poses_deg)).save(gallery)
    desk = launch(*sitting(0, KINECT, NOSE_MM, VISIT_POSES_DEG))
    panel = desk.window.face
    desk.until(panel.hha.isVisible)
    assert not panel.curvature.isVisible()

    desk.pick(desk.window.bar.method, "hmm")

    desk.until(panel.curvature.isVisible)
    desk.sees("Ann")
    desk.is_told("'Bob'")
    assert not panel.hha.isVisible()
    assert all(tile.isVisible() and pixels(tile.image).std() > 10 for tile in (panel.landmarks, panel.patch))
    # The nose tip is a peak, in the middle.
    red, _, blue = np.moveaxis(pixels(panel.curvature.image), -1, 0)[:, 96, 96]
    assert red > blue + 100
