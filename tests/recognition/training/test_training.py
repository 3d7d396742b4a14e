import shutil

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from recognition.deep.pipeline import DeepRecognizer
from recognition.models.bundle import SHIPPED, ModelBundle
from recognition.models.parts import Part
from recognition.morphable.face_model import FaceModel
from recognition.training.__main__ import main
from recognition.training.data import populations
from recognition.training.data.shards import cached_samples
from recognition.training.deep import loop
from recognition.training.deep.net_n import mirror_matrix
from recognition.training.face_model.build import FaceModelSettings, build_face_model
from recognition.training.recipe import Recipe
from sensors.errors import DepthFaceError
from tests.recognition.deep.test_pipeline import shot


def test_one_command_rebuilds_networks_that_the_product_loads(tmp_path):
    shutil.copy(SHIPPED.path(Part.FACE_MODEL), tmp_path)
    options = ["--models", tmp_path, "--work", tmp_path / "work", "--budget", 0.0002, "--device", "cpu"]

    def run(*stages):
        return CliRunner().invoke(main, [*stages, *map(str, options)], catch_exceptions=False)

    assert run("detector", "net-n").exit_code == 0
    assert "find too few faces" in run("net-f").output
    # Networks that have had four steps see no face, so the later stages need trained ones.
    for part in (Part.DETECTOR, Part.NET_N):
        shutil.copy(SHIPPED.path(part), tmp_path)
        ModelBundle(tmp_path).register(part, {})
    result = run("net-f", "export", "calibration")
    assert result.exit_code == 0, result.output
    rebuilt = DeepRecognizer("cpu", ModelBundle(tmp_path))
    (face,) = rebuilt.analyze(shot().frame)
    made_by = rebuilt.bundle.manifest()[Part.NET_F].made_by
    assert (made_by["budget"], made_by["settings"]["patterns"]) == (0.0002, 48)
    assert rebuilt.version != DeepRecognizer("cpu").version
    assert np.isfinite(face.embedding).all()


def test_the_face_model_is_rebuilt_from_makehuman(tmp_path):
    pytest.importorskip("anny", reason='needs pip install ".[train]"')
    recipe = Recipe(tmp_path, tmp_path, None, 0, torch.device("cpu"), 1.0)
    build_face_model(recipe, FaceModelSettings(samples=400))
    rebuilt, shipped = recipe.face_model, FaceModel.load(SHIPPED)
    assert rebuilt.basis.shape == shipped.basis.shape
    assert torch.cdist(rebuilt.mean_mm, shipped.mean_mm).amin(1).mean() < 1.5


def test_a_run_that_is_stopped_and_resumed_ends_with_the_same_weights(tmp_path):
    recipe = Recipe(tmp_path, tmp_path, None, 0, torch.device("cpu"), 1.0)

    def run(name, steps_allowed):
        torch.manual_seed(0)
        network = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.Flatten(), torch.nn.Linear(4, 1))
        allowed = iter(range(steps_allowed))

        def losses():
            next(allowed)
            return {"loss": network(torch.randn(8, 3, 3, 3)).float().square().mean()}

        loop.train(
            network, losses, name, recipe, loop.Schedule(steps=10, learning_rate=0.01, checkpoint_steps=4)
        )
        return (tmp_path / name).read_bytes()

    with pytest.raises(StopIteration):
        run("stopped", 6)
    assert run("stopped", 6) == run("straight", 10)


def test_mirrored_labels_are_the_same_in_every_run():
    model = FaceModel.load(SHIPPED)
    first, *others = (mirror_matrix(model) for _ in range(4))
    assert all(torch.equal(first, other) for other in others)


def test_samples_are_seeded_and_only_missing_shards_are_made_again(tmp_path):
    draws = []

    def draw(rng):
        draws.append(1)
        return {"x": rng.random(2)}

    first = cached_samples(tmp_path, draw, 12, 4, 0, ["x"])["x"]
    next(tmp_path.iterdir()).unlink()
    assert torch.equal(cached_samples(tmp_path, draw, 12, 4, 0, ["x"])["x"], first)
    assert len(draws) == 12 + 4


def test_ict_facekits_own_folder_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(populations, "ICT_VERTICES", np.array([0, 1, 3, 4]))
    vertices = np.array([[0, 0, 1], [1, 0, 0], [9, 9, 9], [1, 1, 0], [0, 1, 0]])
    (folder := tmp_path / "FaceXModel").mkdir()
    for name, shift in (("generic_neutral_mesh", 0), ("identity000", 0.1), ("jawOpen", 0.2)):
        lines = [
            *(f"v {x} {y} {z}" for x, y, z in vertices + shift),
            "vt 0 0",
            "f 1/1 2/1 4/1 5/1",
            "f 1/1 2/1 3/1",
        ]
        (folder / f"{name}.obj").write_text("\n".join(lines))
    heads = populations.load_heads(tmp_path)
    assert heads.triangles.tolist() == [[0, 1, 2], [0, 2, 3]]
    assert heads.expression_names == ("jawOpen",)
    np.testing.assert_allclose(heads.neutral_mm(np.ones(1))[1], (11, 1, -9), atol=1e-5)
    with pytest.raises(DepthFaceError, match="ICT-FaceKit"):
        populations.load_heads(SHIPPED.folder)
