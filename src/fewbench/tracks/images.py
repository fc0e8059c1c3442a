"""What the tracks on packed images share."""

from typing import cast

import numpy as np
import torch
from torch import Tensor

from fewbench.config.settings import Augment, Optimisation, Train
from fewbench.data.augment import DRAWS_PER_IMAGE, augment
from fewbench.data.image_set import ImageSet, Indices, Split
from fewbench.data.sampling import EpisodeRows, minibatch, uniforms
from fewbench.errors import UserError
from fewbench.replay import Outputs, Replayed
from fewbench.task import Task, as_inputs
from fewbench.tracks.base import Batch, Batches, Episodes, Track
from fewbench.tracks.scores import ClassificationScorer

GPU_SHARE_FOR_IMAGES = 0.25


class ImageTrack(Track):
    data: ImageSet
    scorer = ClassificationScorer

    def __init__(self, data: ImageSet, device: torch.device) -> None:
        super().__init__(data, device)
        self.images = torch.from_numpy(data.images)
        if device.type == "cuda":
            free, _ = torch.cuda.mem_get_info(device)
            if self.images.numel() < GPU_SHARE_FOR_IMAGES * free:
                self.images = self.images.to(device)
        self.input_shape = tuple(as_inputs(self.images[:1]).shape[1:])
        self._check_splits_share_no_class()
        self._distorted = Replayed(self._distort, self.images.device)

    def novel_classes(self, split: str) -> list[str]:
        return self.split(split).classes if split in self.data.splits else []

    def rows(self, split: str) -> range:
        first = int(self.split(split).starts[0])
        return range(first, first + self.split(split).count)

    def split_size(self, split: str) -> dict[str, int]:
        return {"classes": len(self.split(split).classes), "images": self.split(split).count}

    def _check_splits_share_no_class(self) -> None:
        owners: dict[str, str] = {}
        for split in self.data.splits:
            for name in self.novel_classes(split):
                if owners.setdefault(name, split) != split:
                    raise UserError(
                        f"Class {name} is in both the {owners[name]} and {split} splits."
                    )

    def split(self, name: str, way: int = 2, images: int = 1) -> Split:
        """The split, once it is known to have `way` classes, each of that many images."""
        if name not in self.data.splits:
            hint = " For a folder, data.split_classes=true makes one." * self.data.own
            raise UserError(f"The data has no {name} split.{hint}")
        check_fits(self.data.splits[name], way, images)
        return self.data.splits[name]

    def load(self, rows: Tensor) -> Tensor:
        pixels = self.images.index_select(0, rows.to(self.images.device, non_blocking=True))
        return as_inputs(pixels.to(self.device, non_blocking=True))

    def class_embeddings(self, split: Split) -> Tensor | None:
        """(classes, A): what a task may know about each class besides its images."""
        return None

    def as_batch(self, split: Split, rows: EpisodeRows) -> Batch:
        classes, support, support_labels, query, targets = map(torch.from_numpy, rows[:5])
        unlabelled = None if rows.unlabelled is None else torch.from_numpy(rows.unlabelled)
        table = self.class_embeddings(split)
        embeddings = None if table is None else table[classes]
        way, seeds = classes.shape[1], (support * torch.arange(1, support.shape[1] + 1)).sum(dim=1)
        task = Task(support, support_labels, query, way, unlabelled, embeddings, seeds)
        return Batch(task, targets)

    def as_episodes(self, *groups: Batch) -> Episodes:
        order = torch.arange(sum(len(task) for task, _ in groups))
        return Episodes(list(groups), order, self.load, self.data.fingerprint)

    def whole_split_batch(self, split: Split, positions: Indices) -> Batch:
        """Some of the split's images as the queries of one task whose labels are its classes."""
        rows = split.starts[0] + positions[None]
        labels = np.searchsorted(split.starts, rows, side="right") - 1
        classes, nothing = np.arange(len(split.classes))[None], rows[:, :0]
        return self.as_batch(split, EpisodeRows(classes, nothing, nothing, rows, labels))

    def labelled_rows(self, recipe: Optimisation, seed: int, step: int) -> Batch:
        split = self.data.splits["train"]
        positions = minibatch(("labelled", seed), step, recipe.batch_size, split.count)
        return self.whole_split_batch(split, positions)

    def labelled_batches(self, recipe: Optimisation, seed: int) -> Batches:
        self.split("train")
        return lambda step: self.augmented(
            self.labelled_rows(recipe, seed, step), recipe, seed, step
        )

    def training_set(self, train: Train, seed: int) -> Episodes:
        split = self.split("train")
        places = np.arange(split.count) - np.repeat(split.starts - split.starts[0], split.sizes)
        kept = np.flatnonzero(places < (train.cached_images or split.count))
        return self.as_episodes(self.whole_split_batch(split, kept))

    def augmented(self, batch: Batch, recipe: Optimisation, seed: int, step: int) -> Batch:
        """Swap a training batch's row numbers for augmented images on the run's device."""
        size = recipe.sizes[step * len(recipe.sizes) // recipe.steps] if recipe.sizes else None

        def images(rows: Tensor) -> Tensor:
            if len(self.input_shape) == 1:
                return self.load(rows)
            random = uniforms(("augment", seed), range(step, step + 1), len(rows) * DRAWS_PER_IMAGE)
            draws = torch.from_numpy(random).view(len(rows), -1)
            [images] = self._distorted(rows=rows, draws=draws, rules=recipe.augment, size=size)
            return cast(Tensor, images)

        targets = batch.targets.to(self.device, non_blocking=True)
        return Batch(batch.task.map_inputs(images).to(self.device), targets)

    def _distort(self, rows: Tensor, draws: Tensor, rules: Augment, size: int | None) -> Outputs:
        return [augment(self.load(rows), rules, draws, size)]


def check_fits(split: Split, way: int, images: int, need: str = "shot + query") -> None:
    if len(split.classes) < way:
        raise UserError(
            f"{way}-way episodes do not fit the {len(split.classes)} {split.name} classes."
        )
    smallest = int(split.sizes.argmin())
    if split.sizes[smallest] < images:
        raise UserError(
            f"Class {split.classes[smallest]} of the {split.name} split has "
            f"{split.sizes[smallest]} images, but {need} needs {images}."
        )
