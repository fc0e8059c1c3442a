"""Translating sets of features from one class to another."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from fewbench.methods.layers import silent_perceptron
from fewbench.precision import full_precision

NOISE_SIZE, NOISE_COMPONENTS = 100, 50


class Classes(NamedTuple):
    examples: Tensor  # (E, way, N, D)
    prototypes: Tensor  # (E, way, D)


class Translator(nn.Module):
    """Moves examples to other prototypes. A `noisy` one draws from a learned Gaussian mixture."""

    def __init__(self, features: int, hidden: int, noisy: bool) -> None:
        super().__init__()
        self.noisy = noisy
        inputs = 3 * features + NOISE_SIZE * noisy
        self.change = silent_perceptron([inputs, hidden, hidden, features])
        if noisy:
            self.centres = nn.Parameter(torch.rand(NOISE_COMPONENTS, NOISE_SIZE) * 2 - 1)
            self.spreads = nn.Parameter(torch.full_like(self.centres, 0.2))

    def forward(self, source: Classes, goals: Tensor) -> Classes:
        examples = source.examples
        start, end = (each[:, :, None].expand_as(examples) for each in (source.prototypes, goals))
        inputs = [deviations := examples - start, start, end]
        if self.noisy:
            picks = torch.randint(NOISE_COMPONENTS, end.shape[:3], device=end.device)
            centres = self.centres[picks]
            inputs.append(centres + self.spreads[picks] * torch.randn_like(centres))
        return Classes(end + deviations + self.change(torch.cat(inputs, dim=3)), goals)


def covariance_distance(a: Tensor, b: Tensor, rank: int) -> Tensor:
    """The Ky Fan norm of the difference between the covariances of two sets, each (..., N, D).

    That difference lies in the span of the 2N examples, so no D x D matrix is needed.
    """
    with full_precision(a):
        a, b = (each - each.mean(dim=-2, keepdim=True) for each in (a, b))
        basis = torch.linalg.qr(torch.cat([a, b], dim=-2).detach().mT).Q
        a, b = a @ basis, b @ basis
        sizes = torch.linalg.eigvalsh((a.mT @ a - b.mT @ b) / a.shape[-2]).abs()
    return sizes.topk(min(rank, sizes.shape[-1])).values.sum(dim=-1)
