"""Muon (Jordan et al., 2024): Nesterov momentum, with each matrix's update made nearly orthogonal.

torch's own always multiplies in bfloat16, which takes seconds a step on a processor that lacks it.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

_MOMENTUM = 0.95
_NEWTON_SCHULZ_STEPS = 5
_QUINTIC = (3.4445, -4.7750, 2.0315)
"""The authors' coefficients, which bring small singular values near 1 in few steps."""
_ADAMW_RMS = 0.2
"""Of a typical AdamW update. Ours are scaled to match, so that one learning rate serves both."""


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Sequence[Tensor], weight_decay: float, precision: torch.dtype) -> None:
        super().__init__(matrices, {"lr": 0.0})
        self._weight_decay, self._precision = weight_decay, precision

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            update = _orthogonalized(matrix.grad.lerp(momentum, _MOMENTUM).to(self._precision))
            matrix.mul_(1 - group["lr"] * self._weight_decay)
            matrix.sub_(update, alpha=group["lr"] * _ADAMW_RMS * max(matrix.shape) ** 0.5)


def _orthogonalized(matrix: Tensor) -> Tensor:
    """By the Newton-Schulz iteration X = aX + (bG + cG^2) X, where G = X X^T."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalized(matrix.T).T  # its G is smaller
    a, b, c = _QUINTIC
    matrix = matrix / matrix.norm().clamp_min(1e-7)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
