"""Kills processes that are enrolling, and prints each name that one confirmed. Forking keeps it quick."""

import itertools
import os
import random
import signal
import sys
import time

import numpy as np

from recognition.gallery import Gallery
from recognition.view import View
from tests.scripted import ANN, Seen, frame_of

VIEWS = [View(frame_of(Seen(ANN, yaw=yaw)), (0, 0, 700), {"scripted-0": ANN}) for yaw in range(3)]


def enroll_for_ever(path, prefix, removing):
    for index in itertools.count():
        Gallery(path).add(f"{prefix}-{index}", VIEWS, np.zeros((4, 4)))
        os.write(sys.stdout.fileno(), f"{prefix}-{index}\n".encode())
        if removing:
            Gallery(path).add("passing", VIEWS, np.zeros((4, 4)))
            Gallery(path).remove("passing")


if __name__ == "__main__":
    random.seed(0)
    path, kills, removing = sys.argv[1], int(sys.argv[2]), sys.argv[3] == "True"
    for kill in range(kills):
        if not (child := os.fork()):
            enroll_for_ever(path, kill, removing)
        # The journal exists only in mid-transaction, so kills that wait for it land where they hurt.
        deadline_s = time.monotonic() + 5
        while not os.access(f"{path}-journal", os.F_OK) and time.monotonic() < deadline_s:
            time.sleep(0.0002)
        time.sleep(random.uniform(0, 0.05 if removing else 0.015))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
