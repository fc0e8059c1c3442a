"""The method and backbone that the settings name, with the seed's initial weights."""

from collections.abc import Callable

import torch

from fewbench.backbones.base import Backbone
from fewbench.config.components import build
from fewbench.config.settings import Settings
from fewbench.method import Method
from fewbench.task import DataInfo

MakeBackbone = Callable[[DataInfo], Backbone]  # in place of the one that the settings name


def build_method(settings: Settings, data: DataInfo, make: MakeBackbone | None = None) -> Method:
    return build(
        "method", settings.method, backbone=build_backbone(settings, data, make), data=data
    )


def build_backbone(settings: Settings, data: DataInfo, make: MakeBackbone | None) -> Backbone:
    torch.manual_seed(settings.seed)
    restored = settings.checkpoint is not None
    return (
        make(data) if make else build("backbone", settings.backbone, data=data, restored=restored)
    )
