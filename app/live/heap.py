"""Keeping a process that runs for hours from hoarding memory that it has freed. Only glibc needs telling."""

import ctypes
import sys

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Every source brings new threads, and glibc would give each a heap that stays as large as it got."""
    if sys.platform == "linux":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def return_free_memory() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).malloc_trim(0)
