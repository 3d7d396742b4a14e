"""The window on a camera that lies on its side, and before someone who is too near."""

import numpy as np
from PySide6.QtWidgets import QLabel

from sensors.simulated.noise import SENSORS
from tests.sensors.samples import record
from tests.simulated_sitters import sitting


def test_the_picture_is_upright_until_the_menu_says_otherwise(launch, tmp_path):
    (frame,) = sitting(0, SENSORS["azure-kinect"], (0, 0, 650.0), [(0, 0, 0)])
    desk = launch(source=str(record([frame.turned(90)], tmp_path / "take.mkv").path))
    view, menu = desk.window.depth_view, desk.window.bar.rotations
    desk.until(lambda: view.faces)
    np.testing.assert_array_equal(view.frame.depth, frame.depth)
    assert menu[None].isChecked()

    menu[0].trigger()
    desk.until(lambda: not view.faces)
    np.testing.assert_array_equal(view.frame.depth, frame.turned(90).depth)
    menu[None].trigger()
    desk.until(lambda: view.faces)


def test_someone_whose_face_is_lost_inside_the_near_limit_reads_how_far_to_move(launch):
    desk = launch(*sitting(0, SENSORS["d415"], (0, 0, 370.0), [(0, 0, 0)]))
    labels = desk.window.face.findChildren(QLabel)
    desk.until(lambda: any("nothing nearer than 0.4" in label.text() for label in labels))
    desk.until(lambda: any(label.text() == "Move back" for label in labels))
