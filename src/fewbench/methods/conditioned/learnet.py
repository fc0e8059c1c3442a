"""Learnets."""

import math
from itertools import product

import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from fewbench.backbones.base import Backbone
from fewbench.backbones.flat import perceptron
from fewbench.methods.conditioned.inputs import MapMethod
from fewbench.methods.ops import class_means
from fewbench.methods.pieces import in_pieces
from fewbench.task import Task

SIDE = 3  # of a predicted filter


class Learnet(MapMethod):
    """The exemplar predicts the filters of a layer through which it is compared with the query.

    Bertinetto et al. 2016, "Learning feed-forward one-shot learners": the siamese learnet with a
    weighted L1 distance. The layer is factorised as M' * w(z) * M + b(z), where M and M' are
    learned 1x1 convolutions and w(z) is one filter a channel, so that few values are predicted.

    Departures: the predicted layer follows the backbone, which the learnet shares, where the
    paper's is the second of three. A class's exemplar is its mean feature map. Training is a
    softmax over an episode's classes, not a logistic loss on pairs.
    """

    def __init__(self, backbone: Backbone, width: PositiveInt, hidden: PositiveInt) -> None:
        super().__init__(backbone)
        channels, rows, columns = self.map_shape
        self.into_basis = nn.Sequential(nn.Conv2d(channels, width, 1), nn.BatchNorm2d(width))
        self.out_of_basis = nn.Conv2d(width, width, 1, bias=False)
        self.learnet = perceptron([channels * rows * columns, hidden, width * (SIDE**2 + 1)])
        # Predictions are added to the identity filter, so that training starts from a siamese net.
        self.register_buffer("identity", torch.eye(SIDE**2)[SIDE**2 // 2], persistent=False)
        self.size = width * rows * columns
        self.weights = nn.Parameter(torch.full((self.size,), 2 / math.sqrt(self.size)))
        self.values_per_input = SIDE**2 * self.size

    def predicted(self, exemplars: Tensor) -> tuple[Tensor, Tensor]:
        """(E, way, C, H, W) -> filters (E, way, width, 9) and biases (E, way, width)."""
        values = self.learnet(exemplars.flatten(2)).unflatten(2, (-1, SIDE**2 + 1))
        return values[..., 1:] + self.identity, values[..., 0]

    def layer(self, maps: Tensor, filters: Tensor, biases: Tensor) -> Tensor:
        """Each of (E, N) maps under each of (E, way) predictions: (E, width, way, cells, N).

        With N last, the patches are copied in long runs and the products need no transposing.
        """
        padded = F.pad(maps.movedim(1, -1), [0, 0, *[SIDE // 2] * 4]).contiguous()
        rows, columns = maps.shape[3:]
        shifts = product(range(SIDE), repeat=2)
        patches = torch.stack([padded[:, :, i : i + rows, j : j + columns] for i, j in shifts], 2)
        filtered = filters.transpose(1, 2) @ patches.flatten(3)
        mixing = self.out_of_basis.weight.flatten(1).expand(len(maps), -1, -1)
        mixed = (mixing @ filtered.flatten(2)).view(*filtered.shape[:3], -1, maps.shape[1])
        return (mixed + biases.mT[..., None, None]).relu_()

    def forward(self, task: Task) -> Tensor:
        filters, biases = self.predicted(class_means(task))
        task = task.map_inputs(self.into_basis)
        alone = (each.flatten(0, 1)[:, None] for each in (class_means(task), filters, biases))
        exemplars = self.layer(*alone)[:, :, 0].unflatten(0, (len(task), -1)).transpose(1, 2)
        weights = self.weights.abs().view(-1, exemplars.shape[1]).T[:, None, :, None]

        def logits(queries: Tensor) -> Tensor:
            differences = (self.layer(queries, filters, biases) - exemplars).abs()
            return -(differences * weights).sum(dim=1).sum(dim=2).mT

        return in_pieces(logits, task.query, task.way * self.size)
