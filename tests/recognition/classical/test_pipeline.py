import json
import math
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from click.testing import CliRunner

from recognition.classical.geometry.range_image import RangeImage
from recognition.classical.pipeline import ClassicalRecognizer
from recognition.enrollment.views import enroll_from_frames
from recognition.errors import MixedPeopleError
from recognition.face import Status
from recognition.gallery.gallery import Gallery
from recognition.methods import load_recognizer
from recognition.models.bundle import SHIPPED, BundleError, ModelBundle
from recognition.models.parts import Part
from recognition.tracking.identifier import Identifier
from recognition.training.__main__ import main as training
from recognition.training.classical.physiques import Physique
from recognition.training.classical.thresholds import fitted_tail
from sensors.frame import DepthFrame
from sensors.lens import Intrinsics
from sensors.opening import SourceOptions, open_source
from sensors.simulated.cameras.camera import measure
from sensors.simulated.noise import SENSORS
from sensors.simulated.portraits import before_a_wall, portrait, window
from sensors.simulated.scenery.non_faces import KINDS, non_face
from tests.benchmarks.filming import enroll_guided
from tests.command_line import depthface, identified
from tests.sensors.samples import record
from tests.simulated_sitters import ENROLLMENT_POSES_DEG, sitter

KINECT = SENSORS["azure-kinect"]


@pytest.fixture(scope="module")
def recognizer():
    return load_recognizer("hmm")


def shot(index=0, seed=0, sensor=KINECT, **options):
    return portrait(sitter(index), sensor, np.random.default_rng([index, seed]), **options)


def enroll(recognizer, gallery, name, index, poses_deg=ENROLLMENT_POSES_DEG):
    frames = [shot(index, 10 + n, angles_deg=pose).frame for n, pose in enumerate(poses_deg)]
    enroll_from_frames(recognizer, gallery, name, frames).save(gallery)


def names(recognizer, gallery, frame):
    return [seen.name for seen in Identifier(recognizer, gallery).identify(frame).faces]


@pytest.mark.parametrize(
    ("camera", "distance_mm", "angles_deg"),
    [("azure-kinect", 1000, (25, 0, 0)), ("d415", 450, (0, -25, 10)), ("d435", 350, (-15, 20, -15))],
)
def test_nose_and_pose_are_found_in_a_whole_frame(recognizer, camera, distance_mm, angles_deg):
    true = shot(sensor=SENSORS[camera], distance_mm=distance_mm, angles_deg=angles_deg, whole_image=True)
    (face,) = recognizer.analyze(true.frame)
    assert math.dist(face.nose_mm, true.nose_mm) < 5
    assert tuple(vars(face.pose).values()) == pytest.approx(angles_deg, abs=5)
    assert face.problem is None


def test_faces_come_nearest_first_and_are_followed(recognizer):
    noses = np.array([[-250, 0, 700], [250, 0, 800], [0, -250, 1000.0]])
    meshes = [mesh for index, nose in enumerate(noses) for mesh in sitter(index).meshes(nose)]
    frame = measure(before_a_wall(meshes, KINECT.lens, 1000), KINECT, np.random.default_rng(0))
    faces = recognizer.analyze(frame)
    np.testing.assert_allclose([face.nose_mm for face in faces], noses, atol=5)
    followed = recognizer.follow(frame, recognizer.detect(frame)[::-1])
    np.testing.assert_allclose([one.face.nose_mm for one in followed], noses[::-1], atol=5)


def test_a_face_inside_the_near_limit_says_so(recognizer):
    assert [face.problem for face in recognizer.analyze(shot(distance_mm=242).frame)] == [Status.TOO_CLOSE]


def test_information_follows_what_a_frame_shows_and_not_the_name_of_its_camera(recognizer):
    near, far = (shot(sensor=SENSORS["d435"], distance_mm=mm).frame for mm in (400, 850))
    (good,), (poor,), (renamed,) = (recognizer.analyze(f) for f in (near, far, replace(far, camera="other")))
    assert good.evidence.information > poor.evidence.information + 1
    assert (renamed.problem, renamed.quality) == (poor.problem, poor.quality)
    assert poor.limit is Status.TOO_FAR


@pytest.mark.parametrize("camera", SENSORS)
@pytest.mark.parametrize(
    "physique", [Physique(socket_mm=4), Physique(socket_mm=-4), Physique(size=0.82, nose=0.85)]
)
def test_flat_and_deep_set_faces_and_children_are_found(recognizer, camera, physique):
    true = portrait(physique.of(sitter(1)), SENSORS[camera], np.random.default_rng(0), 600)
    (face,) = recognizer.analyze(true.frame)
    assert math.dist(face.nose_mm, true.nose_mm) < 8


def test_real_faces_with_shallow_eyes_are_found(recognizer, shared_data):
    with open_source(shared_data / "failing" / "shallow-eyes", SourceOptions("365")) as frames:
        assert [len(recognizer.analyze(frame)) for frame in frames] == [1, 1]


def test_one_still_is_enough_to_enroll(recognizer):
    gallery = Gallery()
    enroll(recognizer, gallery, "Ann", 0, [(0, 0, 0)])
    probes = [shot(index, angles_deg=(8, 5, 3)).frame for index in (0, 1)]
    assert [names(recognizer, gallery, frame) for frame in probes] == [["Ann"], [None]]


def test_two_people_under_one_name_are_refused(recognizer):
    with pytest.raises(MixedPeopleError):
        enroll_from_frames(recognizer, Gallery(), "Ann", [shot(0).frame, shot(1).frame]).save(Gallery())


def test_things_are_not_faces(recognizer):
    rng = np.random.default_rng(0)
    for seed in range(3 * len(KINDS)):
        thing = non_face(sitter(0).heads, seed, 700)
        scene = before_a_wall(thing.meshes, window(KINECT.lens, thing.place_mm, 200), 700)
        assert recognizer.analyze(measure(scene, KINECT, rng)) == [], thing.kind


def test_the_gate_stops_what_the_correlation_lets_through(recognizer):
    rng, rows = np.random.default_rng(0), []
    for seed in range(3 * len(KINDS)):
        thing = non_face(sitter(0).heads, seed, 700)
        frame = measure(
            before_a_wall(thing.meshes, window(KINECT.lens, thing.place_mm, 200), 700), KINECT, rng
        )
        image = RangeImage.around(frame.millimetres(), frame.intrinsics, thing.place_mm)
        rows += [candidate.features for candidate in recognizer.locator.candidates(image)]
    assert len(rows) >= 10
    assert np.mean(recognizer.classifier.gate.margins(np.array(rows)) > 0) < 0.25


def test_the_noise_on_a_far_wall_holds_no_face(recognizer):
    sensor, rng = SENSORS["d435"], np.random.default_rng(0)
    wall = before_a_wall([], window(sensor.lens, np.array([0, 0, 600.0]), 240), 600)
    assert not any(recognizer.analyze(measure(wall, sensor, rng)) for _ in range(10))


def test_real_rooms_hold_no_face(recognizer, shared_data):
    with open_source(shared_data / "scenes" / "no-face") as rooms:
        assert [recognizer.analyze(frame) for frame in rooms] == [[]] * 5


@pytest.mark.parametrize("size", [(1, 1), (3, 700), (480, 640)])
@pytest.mark.parametrize("focal_px", [100, 500, 1e6])
def test_blank_and_random_frames_of_any_size_and_lens_hold_no_face(recognizer, size, focal_px):
    lens, noise = (
        Intrinsics.centred(size[1], size[0], focal_px),
        np.random.default_rng(0).normal(700, 30, size),
    )
    followed = recognizer.detect(shot().frame)
    for depth in (np.zeros(size), np.full(size, 700), np.full(size, 65535), noise):
        frame = DepthFrame(depth.astype(np.uint16), lens)
        assert (recognizer.follow(frame, followed), recognizer.detect(frame)) == ([None], [])


def test_the_enrolled_are_named_through_an_expression_and_strangers_are_not(recognizer):
    gallery = Gallery()
    for index in range(3):
        enroll(recognizer, gallery, f"P{index}", index)
    probes = [shot(index, angles_deg=(8, 5, 3), expression={"jawOpen": 0.6}).frame for index in range(6)]
    assert [names(recognizer, gallery, frame) for frame in probes] == [["P0"], ["P1"], ["P2"], *[[None]] * 3]


def test_a_swap_ends_the_name_at_once(recognizer):
    gallery = Gallery()
    enroll(recognizer, gallery, "Ann", 0)
    identifier, rng, nose_mm = (
        Identifier(recognizer, gallery),
        np.random.default_rng(0),
        np.array([0, 0, 700.0]),
    )
    scenes = [
        before_a_wall(sitter(n).meshes(nose_mm), window(KINECT.lens, nose_mm, 170), 700) for n in (0, 1)
    ]
    frames = [measure(scenes[n // 6], KINECT, rng, timestamp_s=n / 30) for n in range(12)]
    assert [identifier.identify(frame).faces[0].name for frame in frames] == ["Ann"] * 6 + [None] * 6


def test_the_threshold_rises_with_strictness_with_the_gallery_and_over_a_visit(recognizer):
    views = recognizer.analyze(shot().frame)[0].embedding[None]
    one, many = recognizer.matcher([views]), recognizer.matcher([views] * 100)
    assert one.threshold(0.1) < one.threshold(0.01) < many.threshold(0.01)
    assert one.threshold(0.01, attempts=1) < one.threshold(0.01, attempts=4) < one.threshold(0.01)


def test_guided_enrollment_finishes(recognizer):
    identifier, rng = Identifier(recognizer, Gallery()), np.random.default_rng(0)
    assert enroll_guided(identifier, "Ann", sitter(0), KINECT, 700, rng, fps=10) < 10
    assert names(recognizer, identifier.gallery, shot().frame) == ["Ann"]


def test_both_methods_share_a_gallery_and_a_person_beyond_this_one_is_reported(recognizer, tmp_path):
    deep, gallery = load_recognizer("deep", "cpu"), Gallery()
    enroll(deep, gallery, "Ann", 0)
    enroll(recognizer, gallery, "Bob", 1)
    enroll(deep, gallery, "Cat", 2, [(55, 0, 0)])
    assert names(deep, gallery, shot(1).frame) == ["Bob"]
    result = depthface("identify", record([shot(0).frame], tmp_path / "ann").path, "--method", "hmm")
    assert "Ann at" in result.stdout
    assert "'Cat'" in result.stderr
    assert "'Ann'" not in result.stderr


def test_reconstruct_writes_the_measured_surface_and_the_patch(tmp_path):
    source = record([shot(angles_deg=(20, 0, 0)).frame], tmp_path / "ann").path
    depthface("reconstruct", source, "-o", tmp_path / "out", "--method", "hmm")
    files = {path.name: path for path in (tmp_path / "out").iterdir()}
    assert set(files) == {"mesh.ply", "normalized.png", "curvature.png", "patch.png", "parameters.json"}
    assert json.loads(files["parameters.json"].read_text())["pose"]["yaw"] == pytest.approx(20, abs=2)
    mesh = trimesh.load(files["mesh.ply"])
    assert np.linalg.norm(mesh.vertices[mesh.vertices[:, 2].argmax()]) < 6
    assert mesh.face_normals[:, 2].min() > 0


def test_the_demo_names_its_cast():
    frames = identified("demo", "--method", "hmm", "--frames", 8)
    assert {face["name"] for frame in frames for face in frame["faces"]} - {None} == {"Demo A"}


def test_it_runs_without_torch(tmp_path):
    source = record([shot().frame], tmp_path / "ann").path
    program = "import sys, app.cli; app.cli.main(standalone_mode=False); assert 'torch' not in sys.modules"
    for command in (["enroll", "Ann"], ["identify"]):
        arguments = [sys.executable, "-c", program, *command, source, "--method", "hmm"]
        assert "Ann" in subprocess.run(arguments, capture_output=True, text=True, check=True).stdout


def test_the_training_command_builds_a_model_that_finds_and_ranks_faces(tmp_path):
    shutil.copy(SHIPPED.path(Part.FACE_MODEL), tmp_path)
    options = ["classical", "--models", str(tmp_path), "--work", str(tmp_path), "--budget", "0.02"]
    assert CliRunner().invoke(training, options, catch_exceptions=False).exit_code == 0
    rebuilt = ClassicalRecognizer(ModelBundle(tmp_path))
    assert rebuilt.version != ClassicalRecognizer().version
    first, second = ([rebuilt.analyze(shot(n, seed).frame)[0] for n in range(2)] for seed in range(2))
    matcher = rebuilt.matcher([face.embedding[None] for face in first])
    assert [matcher.scores(face.evidence).argmax() for face in second] == [0, 1]
    assert rebuilt.calibration != ClassicalRecognizer().calibration

    # Thresholds that were fitted to one model are not taken for another's.
    shutil.copy(SHIPPED.path(Part.CLASSICAL), tmp_path)
    ModelBundle(tmp_path).register(Part.CLASSICAL, {})
    with pytest.raises(BundleError, match="was fitted to another classical"):
        ClassicalRecognizer(ModelBundle(tmp_path))


def test_the_fitted_tail_is_that_of_the_highest_scores():
    scores = np.random.default_rng(0).normal(0.1, 0.2, 200_000)
    assert fitted_tail(np.where(scores < 0.1, -5, scores)) == pytest.approx((0.1, 0.2), abs=0.01)


@pytest.mark.parametrize("damage", [{"slope": math.nan}, {"slope": -1}, {"losses": [0]}, {"losses": None}])
def test_unusable_thresholds_are_refused(tmp_path, damage):
    bundle, values = ModelBundle(tmp_path), json.loads(SHIPPED.path(Part.CLASSICAL_THRESHOLDS).read_text())
    for part in (Part.CLASSICAL, Part.CLASSICAL_CLASSIFIER, Part.CLASSICAL_COMPENSATION):
        shutil.copy(SHIPPED.path(part), tmp_path)
    (tmp_path / Part.CLASSICAL_THRESHOLDS).write_text(json.dumps(values | damage))
    bundle.adopt_unlisted()
    with pytest.raises(BundleError, match="unusable classical_thresholds"):
        ClassicalRecognizer(bundle)
