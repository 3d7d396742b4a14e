"""The one training loop: seeded, and resumable from its last checkpoint."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn
from tqdm import tqdm

from recognition.training.recipe import Recipe
from sensors.private_file import private_file

CHECKPOINT_STEPS = 250
WARM_UP_SHARE, COOL_DOWN_SHARE = 0.02, 0.6


class Optimizer:
    """Muon for the hidden layers, which needs far fewer samples than Adam, and AdamW for the rest."""

    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        self._parameters = list(network.parameters())
        # Muon takes matrices only, so it is given views that share each filter's memory.
        self._views = [_as_matrix(parameter.detach()) for parameter in self._parameters]
        hidden = [view for view in self._views if view.ndim == 2][:-1]
        rest = [view for view in self._views if all(view is not other for other in hidden)]
        self._parts = {
            "muon": torch.optim.Muon(hidden, weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw"),
            "adam": torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0),
        }

    def step(self, learning_rate: float) -> None:
        nn.utils.clip_grad_norm_(self._parameters, 2.0)
        for view, parameter in zip(self._views, self._parameters, strict=True):
            assert parameter.grad is not None
            view.grad, parameter.grad = _as_matrix(parameter.grad), None
        for part in self._parts.values():
            part.param_groups[0]["lr"] = learning_rate
            part.step()

    def state(self) -> dict[str, Tensor]:
        return {
            f"{name}:{index}:{key}": value
            for name, part in self._parts.items()
            for index, moments in part.state_dict()["state"].items()
            for key, value in moments.items()
        }

    def restore(self, state: dict[str, Tensor]) -> None:
        for name, part in self._parts.items():
            whole = part.state_dict()
            for _, index, key in (label.split(":") for label in state if label.startswith(f"{name}:")):
                whole["state"].setdefault(int(index), {})[key] = state[f"{name}:{index}:{key}"]
            part.load_state_dict(whole)


def train(
    network: nn.Module,
    losses: Callable[[], dict[str, Tensor]],
    file_name: str,
    recipe: Recipe,
    steps: int,
    learning_rate: float,
    weight_decay: float = 0.05,
    finish: Callable[[], None] = lambda: None,
) -> None:
    """Minimize the sum of `losses()`, which draws its own batch with torch's generator.

    Then call `finish`, and save the weights.
    """
    steps = recipe.scaled(steps)
    network.to(recipe.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimizer = Optimizer(network, weight_decay)
    checkpoint, done = recipe.work / f"{recipe.seed}-{steps}-{file_name}", 0
    if checkpoint.exists():
        state = load_file(checkpoint)
        network.load_state_dict({name: state[name] for name in network.state_dict()})
        optimizer.restore(state)
        done = int(state["done"])

    recent: list[dict[str, float]] = []
    for step in tqdm(range(done, steps), file_name, steps, initial=done, disable=None):
        torch.manual_seed(recipe.seed * 10_000_019 + step)
        with torch.autocast(recipe.device.type, torch.bfloat16):
            terms = losses()
        torch.stack([*terms.values()]).sum().backward()
        rate = min((step + 1) / (WARM_UP_SHARE * steps), 1, (steps - step) / (COOL_DOWN_SHARE * steps))
        optimizer.step(learning_rate * rate)
        recent.append({name: term.item() for name, term in terms.items()})
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == steps:
            means = ", ".join(f"{name} {np.mean([r[name] for r in recent]):.4f}" for name in terms)
            tqdm.write(f"{file_name} step {step + 1}/{steps}: {means}")
            recent.clear()
            _save(network.state_dict() | optimizer.state() | {"done": torch.tensor(step + 1)}, checkpoint)
    with torch.no_grad():
        finish()
    _save(
        {k: v.half() if v.ndim > 1 else v for k, v in network.state_dict().items()}, recipe.models / file_name
    )


def _save(tensors: dict[str, Tensor], path: Path) -> None:
    with private_file(path) as draft:
        draft.chmod(0o644)  # weights are for every user of the install
        draft.write_bytes(save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}))


def _as_matrix(tensor: Tensor) -> Tensor:
    return tensor.permute(0, 2, 3, 1).flatten(1) if tensor.ndim == 4 else tensor
