"""How many threads the numerical libraries get."""

import os
import sys

from threadpoolctl import threadpool_limits


def use_one_thread() -> None:
    """A face's arrays are too small to share out, and idle threads spin on cores that the window needs.

    It holds for the libraries loaded so far, in the whole process, unless the user has set OMP_NUM_THREADS.
    """
    if "OMP_NUM_THREADS" not in os.environ:
        threadpool_limits(1, "blas")
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)
