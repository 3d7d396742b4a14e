"""The one training loop: seeded, and resumable from its last checkpoint."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import TypeVar

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn
from tqdm import tqdm

from recognition.device import has_bfloat16
from recognition.training.deep.muon import Muon
from recognition.training.recipe import Recipe
from sensors.private_file import private_file


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """A network's settings extend this. They all go into the manifest."""

    steps: int
    learning_rate: float
    weight_decay: float = 0.05
    warm_up_share: float = 0.02
    """The learning rate rises linearly over this share of the steps."""
    cool_down_share: float = 0.6
    """It falls linearly to 0 over this last share."""
    max_gradient_norm: float = 2.0
    checkpoint_steps: int = 250


Settings = TypeVar("Settings", bound=Schedule)


class Optimizer:
    """Muon for the hidden layers, which needs far fewer samples than Adam, and AdamW for the rest."""

    def __init__(self, network: nn.Module, schedule: Schedule, precision: torch.dtype) -> None:
        self._parameters, self._schedule = (
            [one for one in network.parameters() if one.requires_grad],
            schedule,
        )
        # Muon takes matrices only, so it is given views that share each filter's memory.
        self._views = [_as_matrix(parameter.detach()) for parameter in self._parameters]
        hidden = [view for view in self._views if view.ndim == 2][:-1]
        rest = [view for view in self._views if all(view is not other for other in hidden)]
        self._parts: dict[str, torch.optim.Optimizer] = {
            "muon": Muon(hidden, schedule.weight_decay, precision),
            "adam": torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0),
        }

    def step(self, learning_rate: float) -> None:
        nn.utils.clip_grad_norm_(self._parameters, self._schedule.max_gradient_norm)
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


def fine_tuned(network: nn.Module, schedule: Settings, recipe: Recipe, file_name: str) -> Settings:
    """Gives the network the bundle's weights, and returns the shorter and gentler schedule that they need."""
    network.load_state_dict(load_file(recipe.bundle.path(file_name)))
    return replace(schedule, steps=3 * schedule.steps // 8, learning_rate=schedule.learning_rate / 2)


def train(
    network: nn.Module,
    losses: Callable[[], dict[str, Tensor]],
    file_name: str,
    recipe: Recipe,
    schedule: Schedule,
    kept: nn.Module | None = None,
) -> None:
    """Minimize the sum of `losses()`, which draws its own batch with torch's generator.

    Then write the weights to the bundle: all, or those of the `kept` part of the network.
    """
    steps = recipe.scaled(schedule.steps)
    network.to(recipe.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    in_bfloat16 = has_bfloat16(recipe.device)
    optimizer = Optimizer(network, schedule, torch.bfloat16 if in_bfloat16 else torch.float32)
    recipe.cache.mkdir(parents=True, exist_ok=True)
    checkpoint, done = recipe.cache / f"{recipe.seed}-{steps}-{file_name}", 0
    if checkpoint.exists():
        state = load_file(checkpoint)
        network.load_state_dict({name: state[name] for name in network.state_dict()})
        optimizer.restore(state)
        done = int(state["done"])

    recent: list[dict[str, float]] = []
    for step in tqdm(range(done, steps), file_name, steps, initial=done, disable=None):
        torch.manual_seed(recipe.seed * 10_000_019 + step)
        with torch.autocast(recipe.device.type, torch.bfloat16, enabled=in_bfloat16):
            terms = losses()
        torch.stack([*terms.values()]).sum().backward()
        warm_up = (step + 1) / (schedule.warm_up_share * steps)
        cool_down = (steps - step) / (schedule.cool_down_share * steps)
        optimizer.step(schedule.learning_rate * min(warm_up, 1, cool_down))
        recent.append({name: term.item() for name, term in terms.items()})
        at_checkpoint = (step + 1) % schedule.checkpoint_steps == 0 or step + 1 == steps
        if at_checkpoint or step == done:  # the bar shows only in a terminal
            means = ", ".join(f"{name} {np.mean([r[name] for r in recent]):.4f}" for name in terms)
            tqdm.write(f"{file_name} step {step + 1}/{steps}: {means}")
            recent.clear()
        if at_checkpoint:
            state = network.state_dict() | optimizer.state() | {"done": torch.tensor(step + 1)}
            with private_file(checkpoint) as draft:
                draft.write_bytes(_serialized(state))
    network = kept or network
    with recipe.writing(file_name, settings=asdict(schedule)) as file:
        file.write(_serialized({k: v.half() if v.ndim > 1 else v for k, v in network.state_dict().items()}))


def _serialized(tensors: dict[str, Tensor]) -> bytes:
    return save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()})


def _as_matrix(tensor: Tensor) -> Tensor:
    return tensor.permute(0, 2, 3, 1).flatten(1) if tensor.ndim == 4 else tensor
