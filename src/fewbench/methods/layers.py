"""Small parts of networks that several families share."""

import math

import torch
from torch import Tensor, nn

from fewbench.backbones.flat import perceptron


class Positive(nn.Module):
    """A learned number above zero. An optimiser's step changes it by a ratio."""

    def __init__(self, initial: float, *shape: int) -> None:
        super().__init__()
        self.logarithm = nn.Parameter(torch.full(shape, math.log(initial)))

    def forward(self) -> Tensor:
        return self.logarithm.exp()


def standardising(features: int, size: int) -> nn.Sequential:
    """Centred vectors of one size and scale, whatever the backbone."""
    projection = nn.Linear(features, size, bias=False)
    nn.init.orthogonal_(projection.weight)  # so that a pretrained metric survives it
    return nn.Sequential(projection, nn.BatchNorm1d(size))


def silent_perceptron(widths: list[int]) -> nn.Sequential:
    """It starts by giving zeros, so that adding its output at first changes nothing."""
    layers = perceptron(widths)
    for weights in layers[-1].parameters():
        nn.init.zeros_(weights)
    return layers


def log_and_sign(gradients: Tensor, smallest_log: float, dim: int = -1) -> Tensor:
    """Two values of a moderate size for each, along a new `dim` (Andrychowicz et al. 2016).

    Gradients below exp(-smallest_log) count as small.
    """
    magnitude = gradients.abs().clamp(min=math.exp(-smallest_log)).log() / smallest_log
    return torch.stack([magnitude, (gradients * math.exp(smallest_log)).clamp(-1, 1)], dim)
