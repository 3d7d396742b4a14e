"""How near the head that `depthface reconstruct` saves lies to rendered ICT people who turn before a camera.

python -m tests.benchmarks.fusion [--people 16] [--camera azure-kinect]
"""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from sensors.geometry.pose import head_rotation
from sensors.geometry.rasterizer import render
from sensors.lens import ray_map
from sensors.recorder import Recorder
from sensors.simulated.bodies.people import NECK_PIVOT_MM, Person
from sensors.simulated.cameras.camera import measure_video
from sensors.simulated.catalogue import CAMERAS
from sensors.simulated.portraits import FIRST_TEST_SEED, before_a_wall, window
from tests.benchmarks.rendered.bench import ict_heads
from tests.command_line import depthface

FIRST_SEED = FIRST_TEST_SEED + 7000
DISTANCE_MM, TURN_DEG, FRAMES, LENGTH_S = 700, 30, 90, 3
INNER_FACE_MM, CHIN_MM = 60, -80


def turning(person, sensor, rng, frames=FRAMES):
    """Frames of a head that turns both ways on its neck, and the true points that they show, in head axes.

    The points are those of head and hair above the chin.
    """
    rest_mm, tilt_deg = rng.normal((0, 0, DISTANCE_MM), 10), rng.normal(0, 4, 2)
    lens = window(sensor.lens, rest_mm, 230)
    nose_mm = person.scalp.vertices_mm[person.heads.nose_vertex]
    pivot_mm = rest_mm + head_rotation(rest_mm, 0, *tilt_deg) @ NECK_PIVOT_MM
    poses_deg = [(TURN_DEG * np.sin(2 * np.pi * index / frames), *tilt_deg) for index in range(frames)]
    places_mm = [pivot_mm - head_rotation(rest_mm, *pose) @ NECK_PIVOT_MM for pose in poses_deg]
    scenes = [
        before_a_wall(person.meshes(*at), lens, DISTANCE_MM) for at in zip(places_mm, poses_deg, strict=True)
    ]
    clip, seen_mm = list(measure_video(scenes, sensor, rng, frames / LENGTH_S)), []
    for index in range(0, frames, frames // 8):
        place_mm, pose, true_mm = places_mm[index], poses_deg[index], scenes[index].depth_mm
        head, _, *worn = person.meshes(place_mm, pose)
        shows = (render([head, *worn], lens).depth_mm == true_mm) & (clip[index].depth > 0)
        points_mm = ray_map(lens)[shows] * true_mm[shows, None]
        seen_mm.append((points_mm - place_mm) @ head_rotation(place_mm, *pose) + nose_mm)
    seen_mm = np.vstack(seen_mm)
    return clip, seen_mm[seen_mm[:, 1] > CHIN_MM][::8]


def errors_mm(mesh, seen_mm):
    """From the true points of the inner face, and of the rest, to the mesh, once aligned on the first."""
    tree, inner = KDTree(mesh.triangles_center), np.linalg.norm(seen_mm, axis=1) < INNER_FACE_MM
    for _ in range(10):
        face_mm = seen_mm[inner]
        near = tree.query(face_mm)[1]
        normals = mesh.face_normals[near]
        gaps_mm = np.einsum("nd,nd->n", mesh.triangles_center[near] - face_mm, normals)
        step = np.linalg.lstsq(np.hstack([np.cross(face_mm, normals), normals]), gaps_mm)[0]
        seen_mm = Rotation.from_rotvec(step[:3]).apply(seen_mm) + step[3:]
    near, repeated = tree.query(seen_mm, 8)[1].ravel(), seen_mm.repeat(8, axis=0)
    distances_mm = np.linalg.norm(
        trimesh.triangles.closest_point(mesh.triangles[near], repeated) - repeated, axis=1
    )
    distances_mm = distances_mm.reshape(-1, 8).min(axis=1)
    return distances_mm[inner], distances_mm[~inner]


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def saved_head(frames, folder):
    with closing(Recorder(folder / "turn.mkv")) as recorder:
        for frame in frames:
            recorder.add(frame, wait=True)
    depthface("reconstruct", folder / "turn.mkv", "-o", folder / "out")
    return trimesh.load(folder / "out" / "head.ply", process=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--people", type=int, default=16)
    parser.add_argument("--camera", default="azure-kinect", choices=CAMERAS)
    options, rows = parser.parse_args(), []
    for seed in range(FIRST_SEED, FIRST_SEED + options.people):
        person = Person.random(ict_heads(), seed)
        frames, seen_mm = turning(person, CAMERAS[options.camera], np.random.default_rng([seed, 1]))
        with tempfile.TemporaryDirectory() as folder:
            face_mm, rest_mm = errors_mm(saved_head(frames, Path(folder)), seen_mm)
        rows.append((bool(person.worn), rms(face_mm), rms(rest_mm), np.mean(rest_mm < 2)))
    table = np.array(rows)
    is_long = table[:, 0] > 0
    for name, part in (("all", table), ("short hair", table[~is_long]), ("long hair", table[is_long])):
        if len(part):
            _, face_mm, rest_mm, near = part.T
            print(
                f"{name} ({len(part)}): inner face {rms(face_mm):.2f} mm RMS (worst {face_mm.max():.2f}), "
                f"rest {rms(rest_mm):.2f} mm RMS (worst {rest_mm.max():.2f}), {near.mean():.0%} within 2 mm"
            )


if __name__ == "__main__":
    main()
