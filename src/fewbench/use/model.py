"""A method with its weights and the preprocessing that they expect."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from fewbench.backbones.wrapped import Wrapped
from fewbench.config.catalogue import content, names
from fewbench.config.components import build
from fewbench.config.compose import load_settings
from fewbench.config.settings import Component, Settings
from fewbench.data.decode import Decoder
from fewbench.data.image_set import Pixels
from fewbench.engine.building import build_method
from fewbench.engine.checkpoint import Checkpoint, describe_inputs, save_tensors
from fewbench.engine.embeddings import rows_at_once
from fewbench.engine.hardware import Hardware, choose_hardware, tune_process
from fewbench.errors import UserError
from fewbench.method import Method
from fewbench.task import DataInfo, Task, as_inputs

if TYPE_CHECKING:
    from fewbench.use.classifier import Classifier, Support

Location = str | PathLike[str]

PAIR_VALUES = 2**24  # queries x classes x embedding size, in one call of a method
MOST_QUERIES = 2048


@dataclass(frozen=True)
class Model:
    method: Method
    checkpoint: Checkpoint  # how it was trained, and on what inputs
    hardware: Hardware

    @classmethod
    def of(cls, checkpoint: Checkpoint, hardware: Hardware, module: nn.Module | None) -> "Model":
        """`module` stands in for a backbone that was a user's own."""
        config, info = checkpoint.config, checkpoint.info
        if config["backbone"]["name"] == Wrapped.NAME:
            if module is None:
                raise UserError(
                    "This model's backbone was a module of yours: pass it as backbone=."
                )
            backbone = Wrapped(module, info)
        else:
            backbone = build("backbone", _trusted(config, "backbone"), data=info, restored=True)
        method = build("method", _trusted(config, "method"), backbone=backbone, data=info)
        checkpoint.load_into(method)
        return cls(method, checkpoint, hardware)

    @classmethod
    def for_command(cls, checkpoint: Checkpoint, settings: Settings) -> "Model":
        """On the hardware of `settings`, for which it tunes the process."""
        tune_process(settings)
        return cls.of(checkpoint, choose_hardware(settings), None)

    @classmethod
    def untrained(cls, settings: Settings) -> "Model":
        """A head with no weights of its own, on a pretrained backbone or on pixels."""
        size, crop = (settings.data.arguments[key] for key in ("size", "crop"))
        info = DataInfo((3, size, size), outputs=2)
        method = build_method(settings, info)
        _check_needs_no_training(method, settings.method.name, settings.backbone.name)
        inputs = describe_inputs(info, Decoder(size, crop=crop))
        checkpoint = Checkpoint({}, settings.portable(), {}, [], inputs)
        return cls(method, checkpoint, choose_hardware(settings))

    def with_head(self, head: Component) -> "Model":
        """Another method with no weights of its own, on the same backbone."""
        config = self.checkpoint.config | {"method": head.model_dump()}
        method = build("method", head, backbone=self.method.backbone, data=self.checkpoint.info)
        _check_needs_no_training(method, head.name, config["backbone"]["name"])
        return Model(method, replace(self.checkpoint, config=config), self.hardware)

    def fit(self, support: "Support") -> "Classifier":
        """`support` is a folder of class folders, a CSV of files and labels, or images by class."""
        from fewbench.use.classifier import Classifier

        return Classifier.fitted(self, support)

    def save(self, path: Location) -> None:
        save_tensors(Path(path), self.content())

    def content(self) -> dict[str, Any]:
        return replace(self.checkpoint, weights=self.method.state_dict()).content()

    @property
    def decoder(self) -> Decoder:
        method = self.checkpoint.config["method"]
        if self.checkpoint.inputs["decoder"] is None or "few_shot" not in method["tracks"]:
            raise UserError("Prediction needs a few-shot model that was trained on image files.")
        return Decoder(**self.checkpoint.inputs["decoder"])

    def embed(self, images: Iterable[Pixels]) -> Iterator[Tensor]:
        """Decoded images, a batch at a time."""
        device, stream = self.hardware.device, iter(images)
        self.method.to(device).eval()
        size = rows_at_once(
            self.method, torch.empty(self.checkpoint.info.input_shape, device=device)
        )
        while batch := list(islice(stream, size)):
            with torch.no_grad(), self.hardware.autocast():
                embedded = self.method.embed(
                    as_inputs(torch.from_numpy(np.stack(batch)).to(device))
                )
            yield embedded

    def queries_at_once(self, support: Tensor, way: int) -> int:
        return max(16, min(MOST_QUERIES, PAIR_VALUES // (way * support[0].numel())))

    def check_inputs(self, shape: tuple[int, ...]) -> None:
        own = self.checkpoint.info.input_shape
        if shape != own and not self.method.backbone.pretrained_on:  # those resize for themselves
            raise UserError(f"The model takes inputs of shape {own}, and the data's have {shape}.")

    def check_way(self, way: int) -> None:
        method, outputs = self.checkpoint.config["method"], self.checkpoint.info.outputs
        if method["fixed_way"] and way != outputs:
            raise UserError(
                f"This {method['name']} has {outputs} outputs, and there are {way} classes. Train "
                f"it with way={way}, or use a method such as protonet, which takes any number."
            )

    def probabilities(self, support: Tensor, labels: Tensor, way: int, queries: Tensor) -> Tensor:
        """(queries, way), from embedded inputs."""
        parts = []
        with torch.no_grad(), self.hardware.autocast():
            for part in queries.split(self.queries_at_once(support, way)):
                task = Task(support[None], labels[None], part[None], way).to(self.hardware.device)
                parts.append(
                    self.method.to(self.hardware.device).eval()(task)[0].float().softmax(1)
                )
        if not (probabilities := torch.cat(parts).cpu()).isfinite().all():
            raise UserError("The method's predictions are not finite.")
        return probabilities


def default_hardware(*overrides: str) -> Hardware:
    return choose_hardware(load_settings(*overrides))


def _check_needs_no_training(method: Method, name: str, backbone: str) -> None:
    known = {weight for each in method.pretrained_backbones() for weight in each.parameters()}
    fitted = any(stage.fit and not stage.optional for stage in method.stages())
    if fitted or set(method.parameters()) - known:
        raise UserError(
            f"method={name} on backbone={backbone} has weights to train. Train it and predict with "
            "checkpoint=FILE, or use a method with none, such as protonet, on a pretrained "
            "backbone."
        )


def _trusted(config: dict[str, Any], group: str) -> Component:
    """A file gives names and numbers. What code a name stands for is only ever our catalogue's."""
    stored = config[group]
    if stored["name"] not in names(group):
        raise UserError(f"The checkpoint needs {group}={stored['name']}. Is a plug-in missing?")
    target = content(group, stored["name"])["_target_"]
    return Component(name=stored["name"], target=target, arguments=stored["arguments"])
