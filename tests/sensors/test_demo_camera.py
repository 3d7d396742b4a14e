import itertools
import time

import numpy as np
import pytest

from app.demo.cast import demo_source
from sensors.simulated.demo import script
from sensors.simulated.visits import LOOK_ABOUT_S, Act


def test_frames_come_no_faster_than_30_a_second_until_interrupted():
    with demo_source() as camera:
        started_s, frames = time.monotonic(), iter(camera)
        times_s = [frame.timestamp_s for frame in itertools.islice(frames, 7)]
        assert time.monotonic() - started_s >= 0.19
        assert times_s == pytest.approx(np.arange(7) / 30)
        camera.interrupt()
        assert list(frames) == []


@pytest.mark.parametrize(("sensor", "size"), [("azure-kinect", (576, 640)), ("d435", (480, 848))])
def test_a_person_stands_before_a_noisy_room_and_the_script_repeats(sensor, size):
    camera = demo_source(sensor)
    one, again = (camera.frame_at(time_s).millimetres() for time_s in (0.5, 0.5 + camera.loop_s))
    assert one.shape == size
    assert 660 < one[one > 0].min() < 700
    both = (one > 0) & (again > 0)
    assert 0.3 < np.abs(one - again)[both & (one < 1000)].mean() < 5
    assert np.abs(one - again)[both & (one > 1500)].mean() > 0.3


def test_everyone_is_alone_for_two_rounds_of_looking_about():
    visits, alone = script(*"ABCD"), set()
    for visit in visits:
        for mark, following in itertools.pairwise(visit.marks):
            times_s = np.arange(mark.time_s, following.time_s - 0.01, 0.1)
            company = any(other.is_on(t) for other in visits if other is not visit for t in times_s)
            if mark.act is Act.LOOK_ABOUT and not company and times_s[-1] - times_s[0] > 1.9 * LOOK_ABOUT_S:
                alone.add(visit.person)
    assert alone == set("ABCD")
