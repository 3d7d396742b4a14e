import itertools
from dataclasses import replace

import numpy as np
import pytest

from recognition.gallery.gallery import Gallery
from recognition.tracking.empty_room import EmptyRoom
from recognition.tracking.identifier import Identifier
from sensors.geometry.rasterizer import render
from sensors.simulated.cameras.camera import measure
from sensors.simulated.noise import SENSORS, correlated_noise
from sensors.simulated.scenery.solids import blob
from tests.empty_rooms import furnished_room, furnished_scene
from tests.scripted import ANN, ScriptedRecognizer, Seen, frame_of, video

FPS = 10
SETTLED = 25
"""The frames after which a room is no longer searched."""


def narrowed(name):
    """The middle of the image, which is cheaper to render."""
    sensor = SENSORS[name]
    lens, half = sensor.lens, round(sensor.lens.fx / 3)
    return replace(
        sensor, lens=lens.cropped(round(lens.cx) - half, round(lens.cy) - half, 2 * half, 2 * half)
    )


def searches(frames):
    room = EmptyRoom()
    return [not room.is_unchanged(replace(one, timestamp_s=i / FPS)) for i, one in enumerate(frames)]


@pytest.mark.parametrize("name", SENSORS)
def test_noise_is_no_change_but_the_room_is_still_searched_now_and_then(name):
    searched = searches(itertools.islice(furnished_room(narrowed(name).noisier(2)), SETTLED + 21))
    assert 1 <= sum(searched[SETTLED:]) <= 2


def test_flickering_edges_and_patches_are_no_change():
    rng, sensor = np.random.default_rng(0), narrowed("kinect-v2")

    def flickering(frame):
        moved = np.roll(frame.depth, rng.integers(-2, 3, 2), (0, 1))
        lost = correlated_noise(moved.shape, 10, rng) > 1.5
        return replace(frame, depth=np.where(lost, 0, moved)).cropped(3, 3, 230, 230)

    searched = searches(map(flickering, itertools.islice(furnished_room(sensor), SETTLED + 20)))
    assert sum(searched[SETTLED:]) <= 2


@pytest.mark.parametrize("name", ["azure-kinect", "d435"])
@pytest.mark.parametrize(
    ("start_mm", "step_mm"),
    [((0, -200, 2150), (0, 0, -15)), ((-150, -150, 800), (2, 0, 0))],
    ids=["nearer at 15 cm a second", "sideways at 2 cm a second"],
)
def test_a_slow_head_is_searched_for_in_every_frame(name, start_mm, step_mm):
    rng, sensor = np.random.default_rng(0), narrowed(name)
    room = furnished_scene(sensor.lens)
    heads = (blob(start_mm + i * np.array(step_mm), (75, 105, 95), 1) for i in range(45))
    scenes = [room] * SETTLED + [render([head], sensor.lens, room.depth_mm) for head in heads]
    searched = searches(measure(scene, sensor, rng) for scene in scenes)
    assert not searched[SETTLED - 1]
    assert all(searched[SETTLED:])


def test_a_face_is_found_in_its_first_frame_after_a_long_quiet(tmp_path):
    identifier = Identifier(recognizer := ScriptedRecognizer(), Gallery(tmp_path / "people"))
    *empty, arrival = video(*[()] * 300, Seen(ANN))
    assert not any(identifier.identify(frame).faces for frame in empty)
    assert len(recognizer.calls) < 70
    assert identifier.identify(empty[-1]).repeated
    assert identifier.identify(arrival).faces


def test_a_face_that_noise_makes_up_does_not_keep_the_search_going(tmp_path):
    identifier = Identifier(recognizer := ScriptedRecognizer(), Gallery(tmp_path / "people"))
    phantom, detect = recognizer.detect(frame_of(Seen(ANN))), recognizer.detect
    recognizer.detect = lambda *given: detect(*given) or (phantom if len(recognizer.calls) % 20 == 0 else [])
    for frame in video(*[()] * 300):
        identifier.identify(frame)
    assert len(recognizer.calls) < 80


@pytest.mark.parametrize("still", [lambda i: {"origin": f"{i}.png", "timestamp_s": i}, lambda i: {}])
def test_each_still_is_searched(still):
    room = EmptyRoom()
    assert not any(room.is_unchanged(replace(frame_of(), **still(index))) for index in range(100))
