"""The network of the heads that learn to predict a classifier."""

import torch.nn.functional as F
from torch import Tensor, nn

from fewbench.methods.layers import silent_perceptron


class ResidualMap(nn.Module):
    """A vector plus two layers' correction, scaled to length 1. It starts as the identity.

    A few dozen training classes cannot teach a plain network to pass on what is new in a class.
    """

    def __init__(self, size: int, hidden: int) -> None:
        super().__init__()
        self.layers = silent_perceptron([size, hidden, size])

    def forward(self, vectors: Tensor) -> Tensor:
        vectors = F.normalize(vectors, dim=-1)
        return F.normalize(vectors + self.layers(vectors), dim=-1)
