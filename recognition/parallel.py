"""Work on several cores, with the results in order."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

# A third or more of the work on a face holds the GIL, so further threads would only wait.
THREADS = min(os.cpu_count() or 1, 3)
# Enough to keep every thread busy while the caller deals with a result.
AHEAD = 2 * THREADS

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_order(
    work: Callable[[Item], Outcome], items: Iterable[Item], on_close: Callable[[], None] = lambda: None
) -> Generator[Outcome, None, None]:
    """As `map`. Unlike an executor's, it takes only a few items ahead, and stops when it is closed.

    It then waits for the work that has begun, which `on_close` may tell to give up.
    """
    pool, begun = ThreadPoolExecutor(THREADS, "batch"), deque[Future[Outcome]]()
    try:
        for item in items:
            begun.append(pool.submit(work, item))
            if len(begun) > AHEAD:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()
    finally:
        on_close()
        pool.shutdown(cancel_futures=True)
