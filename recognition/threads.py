"""How many threads the numerical libraries get: one, unless the user has set OMP_NUM_THREADS.

A face's arrays are too small to share out, and idle threads spin on cores that a window needs.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

_callers: dict[int, int] = {}
"""The threads inside `one_thread`, each with the count that the host program gave torch."""
_lock = threading.Lock()


def use_one_thread() -> None:
    """For good, in the libraries loaded so far. Only a program that owns its process may call this."""
    if "OMP_NUM_THREADS" not in os.environ:
        _blas(len(sys.modules)).limit(limits=1)
        _set_torch_threads(1)


@contextmanager
def one_thread() -> Iterator[None]:
    """For a block or a decorated function, which may nest and may run on several threads at once."""
    caller = threading.get_ident()
    if caller in _callers or "OMP_NUM_THREADS" in os.environ:
        yield
        return
    with ExitStack() as undo:
        with _lock:
            if not _callers:
                # BLAS has one count for the process, which only the thread that changed it may restore.
                undo.enter_context(_blas(len(sys.modules)).limit(limits=1))
            # torch has one for each thread, but a thread's first is the last that was set: ours, maybe.
            _callers[caller] = hosts = next(iter(_callers.values()), _torch_threads())
            _set_torch_threads(min(hosts, 1))
        try:
            yield
        finally:
            with _lock:
                _set_torch_threads(hosts)
                undo.close()
                del _callers[caller]


@lru_cache(maxsize=1)
def _blas(module_count: int) -> Any:
    """Finding the loaded libraries takes milliseconds, so it is repeated only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _torch_threads() -> int:
    """0 until torch has been imported, which the classical method never does."""
    return getattr(sys.modules.get("torch"), "get_num_threads", int)()


def _set_torch_threads(count: int) -> None:
    if count and _torch_threads() not in (0, count):
        sys.modules["torch"].set_num_threads(count)
