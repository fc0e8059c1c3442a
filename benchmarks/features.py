"""Real features for the jobs that time a head alone, made once and kept in the cache folder."""

from functools import cache

import torch

from fewbench.config.compose import load_settings
from fewbench.data.image_set import ImageSet
from fewbench.engine.building import build_method
from fewbench.engine.checkpoint import load_tensors, save_tensors
from fewbench.engine.hardware import choose_hardware
from fewbench.tracks import open_track

SOURCE = "data=miniimagenet backbone=resnet18_imagenet backbone.size=84 backbone.length=null"
IMAGES_AT_ONCE = 100


@cache
def cached_features() -> ImageSet:
    """Of miniImageNet's test images."""
    settings = load_settings(*SOURCE.split(), "device=cpu")
    path = settings.cache_dir / "benchmark-features.pt"
    if not path.exists():
        hardware = choose_hardware(settings)
        track = open_track(settings, hardware.device)
        method = build_method(settings, track.info(settings.train)).eval()
        split, rows = track.split("test"), torch.tensor(track.rows("test"))
        with torch.no_grad(), hardware.autocast():
            parts = [method.embed(track.load(part)) for part in rows.split(IMAGES_AT_ONCE)]
        classes = torch.cat(parts).split(split.sizes.tolist())
        save_tensors(path, dict(zip(split.classes, classes, strict=True)))
    return ImageSet.from_arrays(test={name: x.numpy() for name, x in load_tensors(path).items()})
