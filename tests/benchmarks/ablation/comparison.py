"""Two arms of an ablation, measured on the same probes."""

import time
from contextlib import contextmanager

import numpy as np

from recognition.evaluation.rates import Bootstrap


def compare(title, owners, arms, decimals):
    """Prints the mean of each arm's values, and a 95% interval over people for the first less the second."""
    bootstrap = Bootstrap(owners)
    first, second = (np.asarray(values, float) for values in arms.values())
    low, high = np.quantile(
        bootstrap.sums(first - second) / bootstrap.sums(np.ones(len(owners))), (0.025, 0.975)
    )
    means = ", ".join(f"{name} {np.mean(values):.{decimals}f}" for name, values in arms.items())
    print(
        f"  {title}: {means}; difference {low:+.{decimals}f} to {high:+.{decimals}f} ({len(owners)} probes)"
    )


@contextmanager
def timed(what):
    started_s = time.process_time()
    yield
    print(f"  {what}: {time.process_time() - started_s:.0f} s of CPU", flush=True)
