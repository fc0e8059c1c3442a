"""The peers' side: the loops of their tutorials, on our network and our episodes.

Each loop runs its forward passes inside `precision()`.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from unittest import mock

import learn2learn
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from easyfsl.datasets import FeaturesDataset, FewShotDataset, MiniImageNet
from easyfsl.methods import PrototypicalNetworks
from easyfsl.samplers import TaskSampler
from easyfsl.utils import evaluate, predict_embeddings
from PIL import Image
from torch import Tensor, nn
from torch.utils.data import DataLoader, Sampler
from torchvision.transforms import ToTensor

from benchmarks.jobs import Job
from fewbench.config.settings import Settings, Shape
from fewbench.data.sampling import EpisodeRows, few_shot_episodes
from fewbench.tracks import open_track
from fewbench.tracks.images import ImageTrack

Precision = Callable[[], AbstractContextManager[object]]
Work = Callable[[], object]

EMBEDDING_BATCH = 128
LOADERS = {"cpu": {}, "cuda": {"num_workers": 12, "pin_memory": True}}  # on a GPU, its tutorial's


def prepare(job: Job, settings: Settings, precision: Precision, scratch: Path) -> Work:
    track = open_track(settings, torch.device("cpu"))
    assert isinstance(track, ImageTrack)
    rows = episode_rows(track, settings, job.phase)
    network = textbook_conv4(track.input_shape[0], settings.backbone.arguments["width"])
    network.to(device := settings.device)
    if job.peer == "learn2learn":
        return maml(job, settings, track, rows, network, precision)
    images, episodes = as_files(track, job.phase, rows, scratch)
    run = protonet_train if job.phase == "train" else protonet_test
    shape = shape_of(settings, job.phase)
    return lambda: run(PrototypicalNetworks(network), images, episodes, shape, precision, device)


def shape_of(settings: Settings, phase: str) -> Shape:
    return settings.train if phase == "train" else settings


def episode_rows(track: ImageTrack, settings: Settings, phase: str) -> EpisodeRows:
    stream, count = ("episodes", "test", settings.episode_seed), settings.episodes
    if phase == "train":
        stream, count = ("train", settings.seed), settings.train.steps * settings.train.tasks
    split, shape = track.split(phase), shape_of(settings, phase)
    return few_shot_episodes(split, shape.way, shape.shot, shape.query, stream, range(count))


def textbook_conv4(channels: int, width: int) -> nn.Sequential:
    network = nn.Sequential()
    for inputs in (channels, width, width, width):
        convolution = nn.Conv2d(inputs, width, 3, padding=1)
        network += nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU(), nn.MaxPool2d(2))
    return network.append(nn.Flatten())


def as_files(
    track: ImageTrack, split_name: str, rows: EpisodeRows, scratch: Path
) -> tuple[MiniImageNet, list[list[int]]]:
    """The episodes' images as files, and each episode class by class, as EasyFSL wants."""

    def by_class(images: np.ndarray, labels: np.ndarray) -> np.ndarray:
        ordered = np.take_along_axis(images, labels.argsort(axis=1), axis=1)
        return ordered.reshape(*rows.classes.shape, -1)

    parts = by_class(rows.support, rows.support_labels), by_class(rows.query, rows.query_labels)
    used, episodes = np.unique(np.concatenate(parts, axis=2), return_inverse=True)
    split, listing = track.split(split_name), []
    suffix = "jpg" if track.input_shape[0] == 3 else "png"
    for row, label in zip(used, np.searchsorted(split.starts, used, "right") - 1, strict=True):
        path = scratch / f"class{label}" / f"{row}.{suffix}"
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(track.data.images[row].squeeze()).save(path)
        listing.append({"class_name": path.parent.name, "image_name": path.name})
    pd.DataFrame(listing).to_csv(scratch / "specs.csv")
    training = split_name == "train"
    transform = None if training else ToTensor()  # spares the peer its default resize and crop
    images = MiniImageNet(
        scratch, specs_file=scratch / "specs.csv", training=training, transform=transform
    )
    return images, episodes.reshape(len(episodes), -1).tolist()


def episode_loader(
    data: FewShotDataset, episodes: list[list[int]], shape: Shape, **options: Any
) -> DataLoader:
    # EasyFSL 1.5.0 passes its base class an argument that torch has dropped. Its check of class
    # sizes is skipped too, as only the sampler's way of collating is used here.
    with (
        mock.patch.object(Sampler, "__init__", return_value=None),
        mock.patch.object(TaskSampler, "_check_dataset_size_fits_sampler_parameters"),
    ):
        sampler = TaskSampler(data, shape.way, shape.shot, shape.query, len(episodes))
    return DataLoader(
        data, batch_sampler=episodes, collate_fn=sampler.episodic_collate_fn, **options
    )


def tutorial_optimizer(model: nn.Module) -> torch.optim.Optimizer:
    return torch.optim.SGD(model.parameters(), lr=1e-2, momentum=0.9, weight_decay=5e-4)


def protonet_train(model: PrototypicalNetworks, *arguments: Any) -> None:
    for _ in protonet_steps(model, *arguments, tutorial_optimizer(model)):
        pass


def protonet_steps(
    model: PrototypicalNetworks,
    images: MiniImageNet,
    episodes: list[list[int]],
    shape: Shape,
    precision: Precision,
    device: str,
    optimizer: torch.optim.Optimizer,
) -> Iterator[None]:
    for *episode, _ in episode_loader(images, episodes, shape, **LOADERS[device]):
        support, support_labels, query, targets = (each.to(device) for each in episode)
        optimizer.zero_grad()
        with precision():
            model.process_support_set(support, support_labels)
            loss = F.cross_entropy(model(query), targets)
        loss.backward()
        optimizer.step()
        yield


def protonet_test(
    model: PrototypicalNetworks,
    images: MiniImageNet,
    episodes: list[list[int]],
    shape: Shape,
    precision: Precision,
    device: str,
) -> float:
    batches = DataLoader(images, EMBEDDING_BATCH, **LOADERS[device])
    with precision():
        table = predict_embeddings(batches, model.backbone.eval(), device)
    table["embedding"] = [each.float() for each in table["embedding"]]  # NumPy has no bfloat16
    loader = episode_loader(FeaturesDataset.from_dataframe(table), episodes, shape)
    return evaluate(PrototypicalNetworks(), loader, device=device, use_tqdm=False)


def maml(
    job: Job,
    settings: Settings,
    track: ImageTrack,
    rows: EpisodeRows,
    network: nn.Sequential,
    precision: Precision,
) -> Work:
    """The peer is handed decoded tensors and does no augmentation."""
    features = network(torch.zeros(2, *track.input_shape, device=settings.device)).shape[1]
    options, training = settings.method.arguments, job.phase == "train"
    model = learn2learn.algorithms.MAML(
        network.append(nn.Linear(features, settings.way)), options["inner_lr"]
    ).to(settings.device)
    tasks = [
        (track.load(support).contiguous(), labels, track.load(query).contiguous(), targets)
        for support, labels, query, targets in zip(*map(torch.from_numpy, rows[1:5]), strict=True)
    ]
    tasks = [tuple(each.to(settings.device) for each in task) for task in tasks]

    def query_losses(some: list[tuple[Tensor, ...]]) -> Iterator[Tensor]:
        for support, labels, query, targets in some:
            learner = model.clone(first_order=not training or settings.method.name == "fomaml")
            with precision():
                for _ in range(options["inner_steps" if training else "test_steps"]):
                    learner.adapt(F.cross_entropy(learner(support), labels))
                with torch.set_grad_enabled(training):
                    loss = F.cross_entropy(learner(query), targets)
            yield loss

    def train() -> None:
        optimizer, size = torch.optim.Adam(model.parameters()), settings.train.tasks
        for start in range(0, len(tasks), size):
            optimizer.zero_grad()
            for loss in query_losses(tasks[start : start + size]):
                (loss / size).backward()
            optimizer.step()

    return train if training else lambda: list(query_losses(tasks))
