"""The CUDA tests, then the GPU benchmark. They need only torch, numpy, SciPy, OpenCV and safetensors.

    python -m tests.gpu [cuda|cpu]

With `cpu` it rehearses all but the CUDA graphs, on the fixed shapes that a GPU gets.
"""

import os
import sys
import unittest

from tests.gpu import benchmark, test_cuda


def main(device="cuda"):
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # so that threadpoolctl is not needed
    benchmark.on_device(device)  # fails at once where there is no such device
    test_cuda.Agreement.device = device
    outcome = unittest.TextTestRunner(verbosity=2).run(
        unittest.defaultTestLoader.loadTestsFromModule(test_cuda)
    )
    benchmark.report(device)
    sys.exit(not outcome.wasSuccessful())


if __name__ == "__main__":
    main(*sys.argv[1:])
