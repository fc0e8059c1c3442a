"""The work that is timed. Both sides read their shapes and episodes from the same settings."""

from dataclasses import dataclass
from typing import Literal

from fewbench.config.compose import load_settings
from fewbench.config.settings import Settings


@dataclass(frozen=True)
class Job:
    title: str
    peer: Literal["EasyFSL", "learn2learn", "neuralprocesses", "skada"]
    phase: Literal["train", "test"]
    count: int  # steps or episodes in one timing
    overrides: str
    repeats: int = 3
    cached: bool = False  # both sides are handed features, not images

    @property
    def unit(self) -> str:
        return "steps" if self.phase == "train" else "episodes"

    def settings(self, count: int, device: str = "cpu") -> Settings:
        length = "train.steps" if self.phase == "train" else "episodes"
        return load_settings(*self.overrides.split(), f"{length}={count}", f"device={device}")


PROTONET = "method=protonet shot=5 pretrain.enabled=false train.sizes=[] train.way=5 train.shot=5"
# learn2learn normalises queries by their own statistics, so this side does too.
MAML = "method=maml method.query_statistics=true train.shot=1"
MAML_MINI = (
    f"{MAML} data=miniimagenet train.query=15 train.tasks=4 train.augment.crop=0.6 "
    "train.augment.jitter=0.2 method.inner_lr=0.01 method.inner_steps=5 method.test_steps=10"
)
CNP = "method=cnp data=gp_rbf method.waves=0"
DANN = "method=dann data=digits data.source=mnist data.target=usps train.batch_size=64"


def head(name: str, count: int, overrides: str, repeats: int = 3) -> Job:
    """The `overrides` give our method the settings of EasyFSL's own benchmark."""
    shared = "data=miniimagenet backbone=pixels shot=5"
    title = f"{name}, miniImageNet 5-shot, 512 cached features"
    return Job(title, "EasyFSL", "test", count, f"{shared} {overrides}", repeats, cached=True)


JOBS = {
    "protonet_train": Job(
        "ProtoNet training, miniImageNet, 100 images a step",
        "EasyFSL",
        "train",
        20,
        f"{PROTONET} data=miniimagenet train.query=15",
    ),
    "protonet_test": Job(
        "ProtoNet test, miniImageNet 5-shot, embedding included",
        "EasyFSL",
        "test",
        10_000,
        f"{PROTONET} data=miniimagenet",
        repeats=1,
    ),
    "maml_train": Job(
        "MAML training, miniImageNet, 4 tasks of 5 inner steps",
        "learn2learn",
        "train",
        3,
        MAML_MINI,
    ),
    "fomaml_train": Job(
        "First-order MAML training, the same tasks",
        "learn2learn",
        "train",
        3,
        MAML_MINI.replace("method=maml", "method=fomaml"),
    ),
    "maml_test": Job(
        "MAML test, miniImageNet 1-shot, 10 inner steps", "learn2learn", "test", 12, MAML_MINI
    ),
    "maml_omniglot": Job(
        "MAML training, Omniglot, 32 tasks of 1 inner step",
        "learn2learn",
        "train",
        4,
        f"{MAML} data=omniglot train.query=1 train.tasks=32",
    ),
    "simpleshot": head(
        "SimpleShot", 1000, "method=simpleshot method.centre=false method.cosine=true"
    ),
    "bd_cspn": head("BD-CSPN", 1000, "method=bd_cspn method.pseudo_labels=null method.sharpness=1"),
    "laplacianshot": head(
        "LaplacianShot",
        500,
        "method=laplacianshot method.centre=false method.steps=10 method.strength=0.1",
    ),
    "finetune": head(
        "Fine-tuned head, 50 steps", 60, "method=imprinting method.steps=50 method.scale=10", 1
    ),
    "tim": head(
        "TIM, 50 steps",
        60,
        "method=tim method.cosine=true method.scale=10 method.support_weight=1 "
        "method.conditional_weight=0.5",
        1,
    ),
    "pt_map": head("PT-MAP, 30 steps", 6, "method=pt_map method.steps=30 method.rate=0.3", 1),
    "cnp_train": Job(
        "CNP training, gp_rbf, width 128, drawing 16 curves a step",
        "neuralprocesses",
        "train",
        150,
        CNP,
    ),
    "cnp_train_large": Job(
        "The same at the peer's size: width 256, 11 layers",
        "neuralprocesses",
        "train",
        100,
        f"{CNP} method.width=256 method.encoder_layers=4 method.decoder_layers=7",
    ),
    "dann_train": Job(
        "DANN training, MNIST to USPS at 16 px, 128 images a step", "skada", "train", 100, DANN
    ),
    "dann_train_28": Job("The same at 28 px", "skada", "train", 100, f"{DANN} data.size=28"),
}

# Our count and the peer's on a GPU, each a few seconds' work. Where images are embedded once for
# all episodes, the two are equal.
GPU_COUNTS = {
    "protonet_train": (2000, 500),  # the peer's is one epoch of its tutorial
    "protonet_test": (2000, 2000),
    "maml_train": (300, 12),
    "fomaml_train": (300, 12),
    "maml_test": (300, 40),
    "maml_omniglot": (500, 10),
    "simpleshot": (2000, 1000),
    "tim": (2000, 30),
}
