"""Telling when an image has been seen before, so that it is never its own query."""

import hashlib

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewbench.data.image_set import Pixels

THUMBNAIL = 16
NEAR = 1.5  # root mean square difference of two thumbnails, of 255, as resaving leaves
# Two thumbnails differ by at least what their coarser copies do, which rule out most at a glance.
COARSE = (1, 4)
SIDES = (*COARSE, THUMBNAIL)
_SHARES = [np.eye(n, dtype=np.float32).repeat(THUMBNAIL // n, 1) * n / THUMBNAIL for n in COARSE]
BLOCK_MEANS = [np.kron(each, each) for each in _SHARES]  # each (side², THUMBNAIL²)

Values = NDArray[np.float32]


class Duplicates:
    """Equal pixels count in any class. Near ones count within a class only, since between
    classes a small difference may be the very thing to learn."""

    def __init__(self) -> None:
        self.exact: dict[bytes, str] = {}
        self.begin_class(0)

    def begin_class(self, images: int) -> None:
        self.names: list[str] = []
        self.levels = [np.empty((images, 3 * side**2), np.float32) for side in SIDES]

    def original_of(self, name: str, pixels: Pixels) -> str | None:
        """If there is none, `pixels` is remembered under `name`."""
        key = hashlib.sha256(pixels.tobytes()).digest()
        if key in self.exact:
            return self.exact[key]
        own, count = _levels(pixels), len(self.names)
        near = np.flatnonzero(_is_near(self.levels[0][:count], own[0]))
        for stored, level in zip(self.levels[1:], own[1:], strict=True):
            near = near[_is_near(stored[near], level)] if len(near) else near
        if len(near):
            return self.names[near[0]]
        for stored, level in zip(self.levels, own, strict=True):
            stored[count] = level
        self.exact[key] = name
        self.names.append(name)
        return None


def _levels(pixels: Pixels) -> list[Values]:
    """Of an RGB image: its thumbnail, averaged down to each of `SIDES`."""
    small = Image.fromarray(pixels).resize((THUMBNAIL,) * 2, Image.Resampling.BOX)
    values = np.asarray(small, np.float32).reshape(-1, 3)
    return [(means @ values).ravel() for means in BLOCK_MEANS] + [values.ravel()]


def _is_near(stored: Values, own: Values) -> NDArray[np.bool]:
    gaps = stored - own
    return np.einsum("ij,ij->i", gaps, gaps) <= NEAR**2 * len(own)
