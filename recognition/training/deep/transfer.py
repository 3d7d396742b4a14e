"""The shipped networks as the start for another 3DMM, so that a small budget gives a working bundle."""

import numpy as np
import torch
from safetensors.torch import load_file

from recognition.deep.networks.net_n import NetN
from recognition.models.bundle import SHIPPED
from recognition.models.parts import Part
from recognition.morphable.face_model import FaceModel
from recognition.training.data.populations import foreign_population
from recognition.training.recipe import Recipe
from sensors.simulated.bodies.heads import HeadModel


def copy_detector(recipe: Recipe) -> None:
    """It finds heads, and knows no 3DMM."""
    with recipe.writing(Part.DETECTOR, note="the shipped one") as file:
        file.write(SHIPPED.path(Part.DETECTOR).read_bytes())


def transferred_net_n(model: FaceModel) -> NetN:
    """The shipped NetN, whose last layer gives the nearest coefficients of `model`."""
    heads, weights = HeadModel.load(SHIPPED.path(Part.FACE_MODEL)), load_file(SHIPPED.path(Part.NET_N))
    to_model = torch.from_numpy(foreign_population(heads, model).to_model[:, 6:]).float()
    units = np.array(
        [[name.startswith(unit) for unit in heads.expression_names] for name in model.expression_names]
    )
    weight, bias = weights["head.3.weight"].float(), weights["head.3.bias"].float()
    rest = len(bias) - len(heads.identity_basis) - len(heads.expression_names)
    change = torch.block_diag(to_model[1:].T, torch.from_numpy(units).float(), torch.eye(rest))
    weights |= {"head.3.weight": change @ weight, "head.3.bias": change @ bias}
    weights["head.3.bias"][: model.shape_modes] += to_model[0]
    network = NetN.sized_for(weights)
    network.load_state_dict(weights)
    return network
