"""Relation networks."""

import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from fewbench.backbones.base import Backbone, ConvBackbone, with_feature_map
from fewbench.backbones.conv_block import ConvBlock
from fewbench.backbones.episode_norm import use_episode_norm
from fewbench.backbones.flat import perceptron
from fewbench.backbones.pool import HalvingPool
from fewbench.method import Method
from fewbench.methods.ops import class_means
from fewbench.task import Task


class RelationNet(Method):
    """A small convolutional network scores each class's feature map stacked on the query's.

    Sung et al. 2018, "Learning to compare: relation network for few-shot learning". The score
    goes through a sigmoid and is regressed to 0 or 1; the logits are the scores before it.

    Departures: a class's maps are averaged rather than summed, so one model serves any shot.
    Every convolution is padded. Batch norm uses running statistics at test time;
    `query_statistics` uses each episode's own, as the authors' code does, which is transductive.
    The standard miniImageNet recipe starts from a pretrained conv4 that pools four times; the
    paper's pools twice, and starts from scratch.
    """

    backbone: ConvBackbone

    def __init__(
        self, backbone: Backbone, width: PositiveInt, hidden: PositiveInt, query_statistics: bool
    ) -> None:
        backbone = with_feature_map(backbone)
        super().__init__(backbone)
        channels, rows, columns = backbone.map_shape
        halvings = min(2, min(rows, columns).bit_length() - 1)
        self.pair_conv = nn.Conv2d(2 * channels, width, 3, padding=1, bias=False)
        self.scorer = nn.Sequential(
            nn.BatchNorm2d(width),
            HalvingPool() if halvings > 0 else nn.Identity(),
            nn.ReLU(),
            ConvBlock(width, width, pool=halvings > 1),
            nn.Flatten(),
            perceptron([width * (rows >> halvings) * (columns >> halvings), hidden, 1]),
        )
        self.query_statistics = query_statistics
        if query_statistics:
            self.setting = "transductive"
            use_episode_norm(self)

    def embed(self, inputs: Tensor) -> Tensor:
        if self.query_statistics:
            return inputs
        return self.backbone.feature_map(inputs).to(inputs.dtype)

    def forward(self, task: Task) -> Tensor:
        if not self.query_statistics:
            return self.relations(task)
        episodes = (task[index : index + 1] for index in range(len(task)))
        maps = (episode.map_inputs(self.backbone.feature_map) for episode in episodes)
        return torch.cat([self.relations(episode) for episode in maps])

    def relations(self, task: Task) -> Tensor:
        # Convolving stacked maps is the sum of convolving each with its half of the filters, so
        # this layer runs once per map instead of once per pair.
        class_filters, query_filters = self.pair_conv.weight.chunk(2, dim=1)
        classes = _convolve(class_means(task), class_filters)[:, None]
        queries = _convolve(task.query, query_filters)[:, :, None]
        pairs = classes + queries  # (E, Q, way, H, W, width)
        return self.scorer(pairs.flatten(0, 2).permute(0, 3, 1, 2)).view(pairs.shape[:3])

    def loss(self, task: Task, targets: Tensor) -> Tensor:
        scores = self.predict(task)
        assert isinstance(scores, Tensor)
        return F.mse_loss(scores.sigmoid(), F.one_hot(targets, task.way).to(scores.dtype))


def _convolve(maps: Tensor, filters: Tensor) -> Tensor:
    """(E, N, C, H, W) -> (E, N, H, W, width): channels last, where the scorer is fastest."""
    outputs = F.conv2d(maps.flatten(0, 1), filters, padding=1)
    return outputs.permute(0, 2, 3, 1).contiguous().unflatten(0, maps.shape[:2])
