"""Where the tested weights come from: training, an earlier identical training, or a given file."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import torch
from torch import nn

from fewbench.backbones.base import Backbone
from fewbench.config.checks import check_training_fits_test
from fewbench.config.keys import stage_keys
from fewbench.config.settings import Settings
from fewbench.engine.building import MakeBackbone, build_backbone, build_method
from fewbench.engine.checkpoint import Checkpoint, describe_inputs
from fewbench.engine.runner import Runner
from fewbench.engine.snapshots import Snapshots
from fewbench.engine.store import Content, Store
from fewbench.engine.training_state import History
from fewbench.errors import UserError
from fewbench.method import Method
from fewbench.methods.transfer.classifier import Classifier
from fewbench.task import DataInfo
from fewbench.tracks.base import Track

VALIDATION_SEED = 2**32  # beyond every `episode_seed`, so `split=val` asks other questions


def _check_sizes(
    key: str, sizes: list[int], data: DataInfo, make: Callable[[DataInfo], nn.Module]
) -> None:
    """Training at another image size needs a network whose weights are free of that size."""

    def shapes(input_shape: tuple[int, ...]) -> list[torch.Size]:
        return [each.shape for each in make(replace(data, input_shape=input_shape)).parameters()]

    channels, *sides = data.input_shape
    for size in set(sizes):
        if not sides or shapes((channels, size, size)) != shapes(data.input_shape):
            raise UserError(f"This network cannot train at size {size}. Set {key}.sizes=[].")


def _freeze_embedding(settings: Settings, method: Method, data: DataInfo) -> None:
    method.backbone.requires_grad_(False)
    embedded = method.eval().embed(probe := torch.zeros(1, *data.input_shape))
    plain = type(method).embed is Method.embed  # which may hand feature vectors back as they are
    if (embedded is probe and not plain) or embedded.requires_grad:
        raise UserError(
            f"method={settings.method.name} has no embedding that a frozen backbone fixes, so "
            "there is nothing to cache. Set train.cached_images=null."
        )


class TrainedWeights:
    def __init__(
        self,
        settings: Settings,
        track: Track,
        store: Store | None,
        make: MakeBackbone | None = None,
    ) -> None:
        """Raises now whatever would stop the training later. With no `store`, nothing is kept."""
        self.make_backbone = partial(build_backbone, settings, make=make)
        self.settings, self.track, self.store = settings, track, store
        self.info, self.keys = (
            track.info(settings.train),
            stage_keys(settings, track.data.fingerprint),
        )
        self.start: Checkpoint | None = None  # the pretraining, once it has been needed
        self.method = build_method(settings, self.info, make)
        backbone = set(self.method.backbone.parameters())
        if settings.train.cached_images:
            _freeze_embedding(settings, self.method, self.info)
        updates = [update for stage in self.method.stages() for update in stage.updates]
        train, self.validation = settings.train, None
        self.pretrains = settings.pretrain.enabled and bool(backbone)
        if self.pretrains:
            recipe = settings.pretrain
            track.labelled_batches(recipe, settings.seed)
            _check_sizes(
                "pretrain",
                recipe.sizes,
                self.info,
                lambda data: Classifier(self.make_backbone(data), data, True, recipe.grid, 0),
            )
        if train.steps and updates:
            _check_sizes(
                "train", train.sizes, self.info, partial(build_method, settings, make=make)
            )
            track.training_batches(train, settings.seed)(0)
            if track.validates:
                self.validation = track.validation_episodes(train, VALIDATION_SEED)
        elif any(set(update.parameters) - backbone for update in updates):
            raise UserError(
                f"train.steps=0 would test method={settings.method.name} with its own weights "
                "untrained. Train it, or give checkpoint=FILE."
            )
        else:
            self.method.backbone.requires_grad_(False)  # so that its embeddings are shared

    def obtain(self, runner: Runner) -> tuple[Method, dict[str, Any]]:
        return self.method, self.trained(runner).history

    def first_backbone(self, runner: Runner) -> Backbone:
        """A copy of the backbone as it was before the method's own training."""
        backbone = self.make_backbone(self.info)
        if self.pretrains:
            self._pretrained(runner).load_into(backbone)
        return backbone.to(runner.hardware.device).eval()

    def trained(self, runner: Runner) -> Checkpoint:
        """Also puts its weights into `self.method`."""
        settings, method = self.settings, self.method

        def train(snapshots: Snapshots | None) -> Content:
            history = {"pretrain": asdict(History())}
            if self.pretrains:
                start = self._pretrained(runner)
                wanted, history = method.backbone.state_dict(), start.history
                method.backbone.load_state_dict({name: start.weights[name] for name in wanted})
            if count := method.backbone.fits_on:
                sample = settings.train.model_copy(update={"batch_size": count})
                task, _ = self.track.labelled_batches(sample, settings.seed)(0)
                method.backbone.fit(task.query[0], settings.seed)
            trained = runner.train(
                method, settings.train, settings.seed, self.validation, snapshots
            )
            return self._content(method, history | {"train": asdict(trained)})

        checkpoint = self._stored(settings.method.name, self.keys.training, train)
        method.load_state_dict(checkpoint.weights)
        return checkpoint

    def _pretrained(self, runner: Runner) -> Checkpoint:
        def pretrain(snapshots: Snapshots | None) -> Content:
            # A backbone of its own, since the method may have frozen or altered the one it holds.
            backbone, settings = self.make_backbone(self.info), self.settings
            history = runner.pretrain(
                backbone, self.info, settings.pretrain, settings.seed, snapshots
            )
            return self._content(backbone, {"pretrain": asdict(history)})

        self.start = self.start or self._stored("pretrained", self.keys.pretraining, pretrain)
        return self.start

    def _stored(
        self, name: str, key: object, make: Callable[[Snapshots | None], Content]
    ) -> Checkpoint:
        content = self.store.obtain(f"checkpoints/{name}", key, make) if self.store else make(None)
        return Checkpoint.of(content)

    def _content(self, network: nn.Module, history: dict[str, Any]) -> Content:
        config, classes = self.settings.portable(), self.track.novel_classes("train")
        inputs = describe_inputs(self.info, getattr(self.track.data, "decoder", None))
        return Checkpoint(network.state_dict(), config, history, classes, inputs).content()


class GivenWeights:
    def __init__(self, settings: Settings, track: Track) -> None:
        """`self.settings` says how the checkpoint was trained, whatever the command says."""
        assert settings.checkpoint is not None
        self.checkpoint = checkpoint = Checkpoint.load(settings.checkpoint)
        _check_same_network(settings.portable(), checkpoint.config)
        training = {key: checkpoint.config[key] for key in ("pretrain", "train", "seed", "budget")}
        self.settings = settings = Settings.model_validate(dict(settings) | training)
        check_training_fits_test(settings)
        check_classes_are_new(checkpoint, track, settings.split)
        self.method = build_method(settings, track.info_for(checkpoint.info, settings.train))
        if (source := checkpoint.config["data"]["name"]) != settings.data.name:
            self.method.backbone.pretrained_on = self.method.backbone.pretrained_on or source
        checkpoint.load_into(self.method)

    def obtain(self, runner: Runner) -> tuple[Method, dict[str, Any]]:
        return self.method, self.checkpoint.history


def check_classes_are_new(checkpoint: Checkpoint, track: Track, split: str) -> None:
    if seen := set(checkpoint.classes) & set(track.novel_classes(split)):
        raise UserError(
            f"The checkpoint was trained on {len(seen)} of the {split} classes, such as "
            f"{min(seen)}, so they are not new to it."
        )


def _check_same_network(ours: dict[str, Any], theirs: dict[str, Any]) -> None:
    """The method's own keys may differ, as some of them act only at test time."""

    def described(config: dict[str, Any]) -> list[str]:
        sizes = [each for each in config["backbone"]["arguments"].items() if each[0] != "weights"]
        choices = [f"{group}={config[group]['name']}" for group in ("method", "backbone")]
        return choices + [f"backbone.{key}={value}".replace(" ", "") for key, value in sizes]

    if missing := [each for each in described(theirs) if each not in described(ours)]:
        raise UserError(f"To test this checkpoint, add {' '.join(missing)}.")
