import numpy as np
import pytest

from recognition.methods import load_recognizer
from recognition.models.bundle import SHIPPED
from recognition.models.parts import Part
from sensors.simulated.bodies.heads import HeadModel
from sensors.simulated.bodies.people import Person
from sensors.simulated.noise import SENSORS
from sensors.simulated.portraits import FIRST_TEST_SEED, portrait


@pytest.mark.parametrize("jaw", [0, 1.4])
def test_the_box_ends_at_the_chin_however_wide_the_mouth(jaw):
    heads, recognizer = HeadModel.load(SHIPPED.path(Part.FACE_MODEL)), load_recognizer("deep", "cpu")
    _, y, z = heads.mean_mm.T
    chin = np.where(z > -35, y, np.inf).argmin()
    for seed in range(3):
        person, expression = Person.random(heads, FIRST_TEST_SEED + seed), {"jawOpen": jaw}
        shot = portrait(person, SENSORS["azure-kinect"], np.random.default_rng(seed), expression=expression)
        chin_mm = person.meshes(shot.nose_mm, expression=expression)[0].vertices_mm[chin]
        _, top, _, height = recognizer.analyze(shot.frame)[0].box
        assert -3 < top + height - shot.frame.intrinsics.project(chin_mm)[1] < 12
