"""The fused head in the window, with the real method."""

from dataclasses import replace

import numpy as np
import trimesh

from sensors.simulated.noise import SENSORS
from tests.benchmarks.fusion import errors_mm, rms, turning
from tests.sensors.samples import record
from tests.simulated_sitters import sitter
from tests.ui.desk import changed_share, pixels, stone_and_slate


def test_a_guest_s_head_fills_in_yields_to_the_model_and_is_saved(launch, gallery, tmp_path):
    frames, seen_mm = turning(
        replace(sitter(0), worn=[]), SENSORS["azure-kinect"], np.random.default_rng(0), 24
    )
    desk = launch(*frames, guests=True)
    window, view = desk.window, desk.window.face.face_view
    desk.until(lambda: desk.camera.sent > 30 and view.bust)
    desk.press("N")
    fused = pixels(view)
    desk.reads(window.face.shape_caption, "Turn to fill it in")

    desk.press("D")

    desk.reads(window.face.shape_caption, "The model alone")
    assert changed_share(fused, pixels(view)) > 0.1
    # Ears and neck are a guess in both, but the skull only in the model.
    skull = slice(len(fused) // 3)
    assert stone_and_slate(fused[skull])[1] < stone_and_slate(pixels(view)[skull])[1] / 2
    assert min(stone_and_slate(fused)) > 1000

    desk.until(lambda: any(entry.views for entry in desk.session.log.entries))
    desk.select_visit("Unknown")
    desk.until(window.log.face_view.canvas.isVisible)
    assert min(stone_and_slate(pixels(window.log.face_view))) > 100

    desk.session.open(str(record(frames, tmp_path / "turn.mkv").path))
    desk.until(lambda: len(desk.session.feed.recent) > 20)
    desk.enroll("Visitor")
    desk.reads(window.enroll.prompt, "Visitor is enrolled")
    page = desk.open_page("Visitor")
    desk.answer(lambda: desk.click(page.save_button), tmp_path / "me.stl")

    desk.reads(page.summary, "me.stl")
    head = trimesh.load(tmp_path / "me.stl")
    assert (head.is_volume, head.body_count, gallery.path.exists()) == (True, 1, False)
    face_mm, rest_mm = errors_mm(head, seen_mm)
    assert max(rms(face_mm), np.median(rest_mm)) < 1
