"""Written for unittest, so that a GPU machine needs no pytest."""

import gc
import unittest

import torch

from recognition.deep.pipeline import DeepRecognizer
from tests.gpu import frames
from tests.gpu.benchmark import enrolled, on_device, watch
from tests.gpu.graphs import replaying

# Enough to be found, followed, and searched beside.
VIDEO_FRAMES = 10


class Agreement(unittest.TestCase):
    device = "cuda"

    def test_the_names_are_the_cpus(self):
        self.check_against_the_cpu(self.recognizer(self.device))

    def test_the_names_are_the_cpus_when_the_stages_replay_as_graphs(self):
        self.check_against_the_cpu(replaying(self.recognizer("cuda")))

    def test_the_stages_never_wait_for_the_gpu(self):
        recognizer, (first, second) = self.recognizer("cuda"), frames.video(0, 2)
        previous, stages = recognizer.analyze(first), recognizer.stages

        def strictly(stage):
            def run(*arguments):
                torch.cuda.set_sync_debug_mode("error")
                try:
                    return stage(*arguments)
                finally:
                    torch.cuda.set_sync_debug_mode("default")

            return run

        stages.search, stages.follow = strictly(stages.search), strictly(stages.follow)
        with self.assertNoLogs("recognition"):
            self.assertEqual([face.continues for face in recognizer.analyze(second, previous)], [0])

    def test_the_cpu_takes_over_when_memory_runs_out(self):
        self.recognizer("cuda")
        gc.collect()
        torch.cuda.empty_cache()
        self.addCleanup(torch.cuda.set_per_process_memory_fraction, 1.0)
        torch.cuda.set_per_process_memory_fraction(1e-6)
        with self.assertLogs("recognition") as logs:
            recognizer = DeepRecognizer("cuda")
            self.assertEqual(len(recognizer.analyze(frames.still(0))), 1)
        self.assertIn("out of memory", logs.output[0])
        self.assertEqual(recognizer.device_name, "CPU")

    def recognizer(self, device):
        if device == "cuda" and not torch.cuda.is_available():
            self.skipTest("needs CUDA")
        return on_device(device)

    def check_against_the_cpu(self, recognizer):
        """People are enrolled on the CPU, all but the last."""
        cpu = DeepRecognizer("cpu")
        people = enrolled(cpu)
        people.popitem()
        # A warning would mean that the CPU has taken over, and is being compared with itself.
        with self.assertNoLogs("recognition"):
            for person in range(frames.PEOPLE):
                video = frames.video(person, VIDEO_FRAMES)
                own_name = str(person) if str(person) in people else None
                both = zip(watch(cpu, people, video), watch(recognizer, people, video), strict=True)
                for (expected, expected_name), (face, name) in both:
                    self.assertEqual((name, expected_name), (own_name, own_name))
                    self.assertEqual(face.continues, expected.continues)
                    self.assertGreater(face.signature @ expected.signature, 0.97)
