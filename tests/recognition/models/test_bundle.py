import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save

from app.api import BundleError, Gallery, Identifier, Status, enroll_from_frames, load_recognizer
from app.live.session import Session
from recognition.deep.networks.detector import Detector
from recognition.deep.networks.net_n import NetN
from recognition.deep.networks.weights import load_network
from recognition.deep.stages.modules import load_stage
from recognition.models.bundle import MANIFEST, SHIPPED, ModelBundle
from recognition.models.parts import FITTED_TO, Part
from recognition.morphable.face_model import FaceModel
from sensors.simulated.noise import SENSORS
from tests.command_line import depthface
from tests.recognition.models import tiny_bundle as tiny
from tests.sensors.samples import record
from tests.simulated_sitters import VISIT_POSES_DEG, sitting

DEEP_PARTS = [part for part in Part if not part.startswith("classical")]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return tiny.tiny_bundle(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def bundle(original, tmp_path):
    return ModelBundle(shutil.copytree(original.folder, tmp_path / "models"))


def frames(index, poses_deg):
    return sitting(index, SENSORS["azure-kinect"], (0, 0, 600), poses_deg)


def refusal(bundle, method="deep"):
    with pytest.raises(BundleError) as raised:
        load_recognizer(method, "cpu", bundle.folder)
    (line,) = str(raised.value).splitlines()
    assert str(bundle.folder) in line
    return line


def test_the_deep_method_enrolls_identifies_and_tracks_on_other_dimensions(original):
    recognizer, gallery = load_recognizer("deep", "cpu", str(original.folder)), Gallery()
    for index, name in enumerate(("Ann", "Bob")):
        enrollment = enroll_from_frames(recognizer, gallery, name, frames(index, ((0, 0, 0), (15, 0, 0))))
        enrollment.save(gallery)
    assert enrollment.reconstruction.vertices_mm.shape == (tiny.VERTICES, 3)

    for index, name in enumerate(("Ann", "Bob", None)):
        identifier = Identifier(recognizer, gallery)
        visit = [identifier.identify(frame).faces[0] for frame in frames(index, 2 * VISIT_POSES_DEG)]
        assert {(seen.name, seen.status) for seen in visit} == {
            (name, Status.IDENTIFIED if name else Status.UNKNOWN)
        }
        assert (visit[-1].track, visit[-1].pooled_frames) == (visit[0].track, len(visit))
    face = visit[-1].face
    assert (face.reconstruction.shape.shape, face.features.shape) == ((tiny.SHAPE_MODES,), (tiny.FEATURES,))
    assert face.reconstruction.expression.shape == (tiny.EXPRESSION_MODES,)


def test_the_commands_use_the_bundle_and_a_gallery_follows_a_change_of_bundle(original, tmp_path):
    path = record(frames(0, ((0, 0, 0),)), tmp_path / "ann").path
    models = ("--models", original.folder, "--device", "cpu")
    depthface("reconstruct", path, "-o", tmp_path / "face", *models)
    assert len(json.loads((tmp_path / "face" / "parameters.json").read_text())["shape"]) == tiny.SHAPE_MODES
    depthface("enroll", "Ann", path, *models)
    for options in ((), models):
        assert json.loads(depthface("identify", path, "--json", *options).stdout)["faces"][0]["name"] == "Ann"


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "gui",
        "identify demo",
        "enroll Ann demo --frames 1",
        "reconstruct demo --frames 1 -o out --method hmm",
    ],
)
def test_the_commands_refuse_a_folder_that_is_no_bundle(tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    (line,) = depthface(*arguments.split(), "--models", tmp_path, status=1).stderr.splitlines()
    assert f"it has no {MANIFEST}" in line


def test_models_before_a_command_is_not_ignored(tmp_path):
    assert "goes after" in depthface("--models", tmp_path, "identify", "demo", status=2).stderr


@pytest.mark.parametrize("network", [Detector((4, 6)), NetN(12, (4, 6, 8, 10), 16)], ids=["detector", "NetN"])
def test_a_network_gets_the_widths_of_its_weights(tmp_path, network):
    with (bundle := ModelBundle(tmp_path)).writing("network", {}) as file:
        file.write(save(network.state_dict()))
    loaded = load_network(type(network).sized_for, bundle, "network")
    is_net_n = isinstance(network, NetN)
    inputs = [torch.rand(1, 3, 128, 128)] if is_net_n else [torch.rand(1, 32, 32) + 8, torch.tensor(80.0)]
    with torch.no_grad():
        torch.testing.assert_close(loaded(*inputs), network.eval()(*inputs))


def test_the_shipped_manifest_lists_every_part_and_what_it_was_fitted_to():
    entries = SHIPPED.manifest()
    assert {SHIPPED.path(part).name for part in Part} == set(entries)
    for part, entry in entries.items():
        assert set(entry.fitted_to) == set(FITTED_TO.get(part, ()))


@pytest.mark.parametrize("name", [*DEEP_PARTS, MANIFEST])
def test_a_missing_or_cut_file_is_named(bundle, name):
    path = bundle.folder / name
    path.write_bytes(path.read_bytes()[:-100])
    assert f"unusable {name}" in refusal(bundle)
    path.unlink()
    assert f"incomplete: it has no {name}" in refusal(bundle)


def test_each_method_needs_only_its_own_files(bundle):
    assert Part.CLASSICAL in refusal(bundle, "hmm")
    shutil.copy(SHIPPED.path(Part.CLASSICAL), bundle.folder)
    assert f"does not list {Part.CLASSICAL}" in refusal(bundle, "hmm")
    for part in (Part.CLASSICAL_CLASSIFIER, Part.CLASSICAL_COMPENSATION, Part.CLASSICAL_THRESHOLDS):
        shutil.copy(SHIPPED.path(part), bundle.folder)
    bundle.adopt_unlisted()
    (bundle.folder / Part.NET_N).unlink()
    assert load_recognizer("hmm", models=bundle.folder).version == load_recognizer("hmm").version


@pytest.mark.parametrize("content", [b"", b"no model", b"PK\x05\x06" + bytes(18), b"\x02" + bytes(7) + b"{}"])
@pytest.mark.parametrize("part", [Part.FACE_MODEL, Part.NORMALIZE, Part.PLDA, Part.CLASSICAL])
def test_a_listed_file_that_holds_something_else_is_refused(bundle, part, content):
    with bundle.writing(part, {}) as file:
        file.write(content)
    assert f"unusable {part}" in refusal(bundle, "hmm" if part == Part.CLASSICAL else "deep")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 2}', "format 2"),
        ("[]", "lists no files"),
        ('{"format": 1, "files": {"a": 3}}', "unusable"),
        ("[" * 100_000, "unusable"),
    ],
    ids=["newer", "a list", "no entry", "nested"],
)
def test_a_foreign_manifest_is_refused(bundle, text, cause):
    (bundle.folder / MANIFEST).write_text(text)
    assert cause in refusal(bundle)


def test_a_path_that_is_no_folder_is_refused(bundle):
    for name in ("absent", Part.NET_N):
        assert "is not a folder" in refusal(ModelBundle(bundle.folder / name))


def test_retrained_weights_need_a_new_export_and_scorer_and_must_be_finite(bundle):
    weights = load_file(bundle.path(Part.NET_N))
    with bundle.writing(Part.NET_N, {}) as file:
        file.write(save({name: np.nan * weight for name, weight in weights.items()}))
    assert f"fitted to another {Part.NET_N}" in refusal(bundle)
    with pytest.raises(BundleError, match=f"{Part.REGRESS} was fitted to another"):
        bundle.path(Part.REGRESS)
    with pytest.raises(BundleError, match="not finite"):
        load_stage(Part.REGRESS, bundle)


def test_files_of_other_dimensions_are_refused_whatever_the_manifest_says(bundle):
    shutil.copy(SHIPPED.path(Part.PLDA), bundle.folder)
    bundle.register(Part.PLDA, {})
    assert f"sites, not {tiny.SITES}" in refusal(bundle)
    tiny.write_scorer(bundle, FaceModel.load(SHIPPED))
    assert "is for a 3DMM of other dimensions" in refusal(bundle)
    shutil.copy(SHIPPED.path(Part.NET_N), bundle.folder)
    bundle.register(Part.NET_N, {})
    with pytest.raises(BundleError, match="coefficients for 65 modes"):
        load_stage(Part.REGRESS, bundle)


def test_a_face_model_whose_mesh_names_absent_vertices_is_refused(bundle):
    with np.load(bundle.path(Part.FACE_MODEL)) as file:
        arrays = dict(file)
    arrays["face_neighbours"][0, 0] = tiny.VERTICES
    with bundle.writing(Part.FACE_MODEL, {}) as file:
        np.savez(file, **arrays)
    assert "vertex that is not there" in refusal(bundle)


def test_a_stage_that_fails_leaves_the_bundle_as_it_was(bundle):
    before = {path.name: path.read_bytes() for path in bundle.folder.iterdir()}
    with pytest.raises(KeyboardInterrupt), bundle.writing(Part.NET_F, {}) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert {path.name: path.read_bytes() for path in bundle.folder.iterdir()} == before


def test_the_windows_session_loads_the_bundle_and_says_what_it_lacks(original):
    session = Session(device="cpu", models=str(original.folder))
    try:
        session.load("deep")
        assert session.with_recognizer(lambda recognizer: recognizer.bundle).result() == original
        session.load("hmm")
        assert f"it has no {Part.CLASSICAL}" in str(session.with_recognizer(id).exception())
    finally:
        session.close(wait=True)
