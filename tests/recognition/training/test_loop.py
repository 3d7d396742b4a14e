import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from recognition.training.deep import loop
from recognition.training.deep.muon import Muon
from recognition.training.recipe import Recipe


class SeenTypes(TorchDispatchMode):
    """Of every tensor that is computed, by the optimizer too."""

    def __init__(self):
        super().__init__()
        self.types = set()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        self.types.add(getattr(result, "dtype", None))
        return result


def train_briefly(folder, on_step=lambda: None):
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.Flatten(), torch.nn.Linear(4, 1))

    def losses():
        on_step()
        return {"loss": network(torch.randn(8, 3, 3, 3)).float().square().mean()}

    recipe = Recipe(folder, folder, None, 0, torch.device("cpu"), 1.0)
    loop.train(network, losses, "network", recipe, loop.Schedule(steps=4, learning_rate=0.01))


@pytest.mark.parametrize(("processor", "onednn"), [(True, True), (False, True), (True, False)])
def test_bfloat16_is_used_only_where_it_is_native(tmp_path, monkeypatch, processor, onednn):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": processor})
    monkeypatch.setattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", lambda: onednn)
    with SeenTypes() as seen:
        train_briefly(tmp_path)
    assert (torch.bfloat16 in seen.types) == (processor and onednn)


def test_progress_shows_after_the_first_step_without_a_terminal(tmp_path, capsys):
    shown = []
    train_briefly(tmp_path, lambda: shown.append(capsys.readouterr().out))
    assert shown[1].startswith("network step 1/4")


@pytest.mark.parametrize("shape", [(12, 40), (40, 12)])
@pytest.mark.parametrize("precision", [torch.bfloat16, torch.float32])
def test_our_muon_moves_the_weights_as_torchs_does(shape, precision):
    torch.manual_seed(0)
    start = torch.randn(shape)
    ours, theirs = start.clone(), start.clone()
    optimizers = (
        Muon([ours], 0.1, precision),
        torch.optim.Muon([theirs], weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
    )
    for gradient in torch.randn(5, *shape):
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = 0.01
            optimizer.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - start).norm()
