"""Cameras on their side, upside down, far above or below, and too near.

python -m tests.benchmarks.mounting [--method hmm] [--every N]
"""

import tempfile
import time
from dataclasses import replace

import click

from app.api import Gallery, Identifier, enroll_from_frames, load_recognizer, open_source
from recognition.threads import one_thread
from recognition.tracking.mounting import Mounting
from sensors.frame import ROTATIONS_DEG
from sensors.simulated.noise import SENSORS
from tests.benchmarks.real_faces import FIVE_VIEWS, NEUTRAL, frames_of, people, share
from tests.conftest import SHARED_DATA
from tests.simulated_sitters import ENROLLMENT_POSES_DEG, sitting

KINECT, NOSE_MM, SITTERS = SENSORS["azure-kinect"], (20, -10, 700.0), range(12)
SCRATCH = tempfile.TemporaryDirectory()


def scratch_gallery():
    return Gallery(f"{tempfile.mkdtemp(dir=SCRATCH.name)}/gallery.sqlite")


def alone(identifier, frame):
    identifier.reset()
    return identifier.identify(frame)


def real_stills(recognizer, every):
    gallery, frames = scratch_gallery(), {person: frames_of(person) for person in people()}
    for person, own in frames.items():
        enroll_from_frames(recognizer, gallery, person, [own[view] for view in FIVE_VIEWS]).save(gallery)
    probes = [(who, one) for who, own in frames.items() for i, one in enumerate(own) if i % 6 != NEUTRAL][
        ::every
    ]
    identifier, rooms = Identifier(recognizer, gallery), list(open_source(SHARED_DATA / "scenes" / "no-face"))
    for degrees in ROTATIONS_DEG:
        results = [(person, alone(identifier, frame.turned(degrees))) for person, frame in probes]
        names = [(person, seen.name) for person, result in results for seen in result.faces if seen.name]
        right = sum(person == name for person, name in names)
        upright = sum((result.rotation_deg + degrees) % 360 == 0 for _, result in results)
        ghosts = sum(len(alone(identifier, room.turned(degrees)).faces) for room in rooms)
        print(
            f"Turned by {degrees}: named {share(right, len(probes))}, wrongly {len(names) - right}, "
            f"stood upright {upright}; {ghosts} faces in {len(rooms)} empty rooms"
        )


def video(recognizer):
    """Someone appears just after the other rotations were tried, which is the worst moment."""
    gallery = scratch_gallery()
    enroll_from_frames(recognizer, gallery, "A", sitting(0, KINECT, NOSE_MM, ENROLLMENT_POSES_DEG)).save(
        gallery
    )
    visit = sitting(0, KINECT, NOSE_MM, [(turn / 10, 0, 0) for turn in range(40)])
    empty = replace(visit[0], depth=0 * visit[0].depth + 1800, timestamp_s=-1 / 30)
    for degrees in ROTATIONS_DEG:
        identifier = Identifier(recognizer, gallery)
        results = [identifier.identify(frame.turned(degrees)) for frame in (empty, *visit)]
        named_s = next(one.frame.timestamp_s for one in results if one.faces and one.faces[0].name)
        print(f"Video turned by {degrees}: named after {named_s:.2f} s")
    mounting, faces = Mounting(recognizer), recognizer.analyze(visit[0])
    for degrees in (0, 90):
        mounting.rotation_deg, began_s = degrees, time.process_time()
        for frame in visit * 20:
            mounting.upright(frame), mounting.corrects(frame, faces)
        spent_ms = 1000 * (time.process_time() - began_s) / (20 * len(visit))
        print(f"Added to a tracked frame turned by {degrees}: {spent_ms:.3f} ms")


def slants(recognizer):
    identifier = Identifier(recognizer, scratch_gallery())
    for pose in ((0, 0, 45), (0, 0, -45), (0, 50, 0), (0, -50, 0)):
        results = [alone(identifier, sitting(i, KINECT, NOSE_MM, [pose])[0]) for i in SITTERS]
        found = sum(bool(result.faces) and result.rotation_deg == 0 for result in results)
        print(f"Yaw, pitch and roll of {pose}: found {share(found, len(results))}")


def too_close(recognizer):
    identifier = Identifier(recognizer, scratch_gallery())
    for distance_mm in (500, 470, 440, 420, 400, 375, 350, 300):
        frames = (sitting(i, SENSORS["d415"], (20, -10, distance_mm), [(i - 6, 3, 0)])[0] for i in SITTERS)
        results = [alone(identifier, frame) for frame in frames]
        told = sum(one.too_close for one in results)
        print(f"D415 at {distance_mm} mm: told to move back {share(told, len(results))}")


@click.command()
@click.option("--method", default="deep")
@click.option("--every", default=1, help="Take only every Nth real probe.")
@one_thread()
def main(method, every):
    recognizer = load_recognizer(method, "cpu")
    real_stills(recognizer, every)
    for measurement in (video, slants, too_close):
        measurement(recognizer)


if __name__ == "__main__":
    main()
