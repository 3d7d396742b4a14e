import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from recognition.deep.pipeline import DeepRecognizer
from recognition.deep.runtimes.cuda_graphs import CudaGraph
from recognition.enrollment.views import enroll_from_frames
from recognition.gallery.gallery import Gallery
from recognition.models.parts import STAGES
from recognition.tracking.identifier import Identifier
from tests.benchmarks.speed import clips

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


@pytest.fixture
def on_gpu(caplog):
    yield DeepRecognizer("cuda")
    assert not caplog.get_records("call"), "the CPU took over"


def test_the_gpu_is_the_default():
    assert DeepRecognizer().device_name == torch.cuda.get_device_name()


@pytest.mark.parametrize("clip", [clips.ONE_FACE, clips.OTHER_CLIPS["1280x720, four faces"]])
def test_the_names_are_the_cpus(on_gpu, clip, tmp_path):
    cpu, gallery = DeepRecognizer("cpu"), Gallery(tmp_path / "people")
    for person in range(3):
        enroll_from_frames(cpu, gallery, str(person), clips.stills(person)).save(gallery)
    identifiers, names = [Identifier(one, gallery) for one in (cpu, on_gpu)], ["0", "1", "2", None]
    for frame in clips.played(clip, 40):
        both = [sorted(one.identify(frame).faces, key=lambda seen: seen.face.nose_mm) for one in identifiers]
        assert [[seen.name for seen in faces] for faces in both] == [names[: len(clip.noses_mm)]] * 2
        # One of the two may have measured a face in full while the other only followed it.
        np.testing.assert_allclose(*([seen.face.nose_mm for seen in faces] for faces in both), atol=4)


def test_every_stage_comes_to_be_replayed_and_gives_what_it_gave_before(on_gpu, monkeypatch):
    frames, replayed, replay = clips.stills(0)[:2], set(), CudaGraph.replay
    monkeypatch.setattr(CudaGraph, "replay", lambda graph, given: replayed.add(graph) or replay(graph, given))
    first, *_, last = ([on_gpu.analyze(frame)[0] for frame in frames] for _ in range(4))
    assert len(replayed) >= len(STAGES)
    for eager, face in zip(first, last, strict=True):
        np.testing.assert_allclose(face.embedding, eager.embedding, atol=0.01)


def test_threads_may_share_a_recognizer(on_gpu):
    frames = clips.stills(0)
    with ThreadPoolExecutor(4) as pool:
        noses_mm = [face.nose_mm for (face,) in pool.map(on_gpu.analyze, frames * 8)]
    np.testing.assert_allclose(noses_mm, noses_mm[: len(frames)] * 8, atol=0.01)


def test_the_cpu_takes_over_when_memory_runs_out(caplog):
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e-6)
    try:
        recognizer = DeepRecognizer("cuda")
        assert len(recognizer.analyze(clips.stills(0)[0])) == 1
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "out of memory" in caplog.text
    assert recognizer.device_name == "CPU"
