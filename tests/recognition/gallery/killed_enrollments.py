"""Kills processes that are enrolling, and prints each name that one confirmed. Forking keeps it quick."""

import itertools
import os
import random
import signal
import sys
import time

import numpy as np

from recognition.gallery import database, encryption
from recognition.gallery.encryption import passphrase_from_file
from recognition.gallery.gallery import Gallery, OnConflict
from recognition.gallery.view import View
from tests.scripted import ANN, Seen, frame_of

VIEWS = [View(frame_of(Seen(ANN, yaw=yaw)), (0, 0, 700), {"scripted-0": ANN}) for yaw in range(3)]
GUESTS = ("guest 1", "guest 2", "guest 3")


def enroll_for_ever(path, prefix, change, rounds):
    gallery = Gallery(path)
    for index in itertools.count():
        gallery.add(f"{prefix}-{index}", VIEWS, np.zeros((4, 4)))
        os.write(sys.stdout.fileno(), f"{prefix}-{index}\n".encode())
        if change == "remove":
            gallery.add(f"passing-{prefix}", VIEWS, np.zeros((4, 4)))
            gallery.remove(f"passing-{prefix}")
        if change == "large":
            gallery.import_from(f"{path}.guests", OnConflict.SKIP)
            gallery.remove(*GUESTS)
        if change == "convert":
            gallery.decrypt() if gallery.is_encrypted() else gallery.encrypt(passphrase_from_file())
        os.write(rounds, b".")


if __name__ == "__main__":
    random.seed(0)
    path, kills, change = sys.argv[1], int(sys.argv[2]), sys.argv[3]
    if change == "large":
        database.LARGE_CHANGE_BYTES, database.SPILL_PAGES = 0, 1
        for guest in GUESTS:
            Gallery(f"{path}.guests").add(guest, VIEWS, np.zeros((4, 4)))
    # Or most kills would hit the derivation of the key.
    encryption._KDF_ITERATIONS = 1
    for kill in range(kills):
        finished, rounds = os.pipe()
        if not (child := os.fork()):
            enroll_for_ever(path, kill, change, rounds)
        os.close(rounds)
        # Kills spread over a round, however slow the disk. Every other one may hit the last one's recovery.
        if kill % 2 == 0:
            started_s = time.monotonic()
            assert os.read(finished, 1), "the enrolling process failed"
            round_s = time.monotonic() - started_s
        time.sleep(random.uniform(0, round_s))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        os.close(finished)
