"""BLAS gets one thread, unless the user has set OMP_NUM_THREADS.

A face's arrays are too small to share out, and idle threads spin on cores that a window needs.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  # SciPy has a BLAS of its own, which must be loaded to be found.
from threadpoolctl import ThreadpoolController


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_thread() -> Iterator[None]:
    """For a block or a decorated function. A host program then gets its own count back."""
    with _blas().limit(limits=None if "OMP_NUM_THREADS" in os.environ else 1):
        yield
