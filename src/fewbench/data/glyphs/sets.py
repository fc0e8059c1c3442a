"""Glyph data sets, drawn and packed."""

from collections.abc import Iterator
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import matplotlib
import PIL
from pydantic import Field, PositiveInt

from fewbench.data.decode import Decoder
from fewbench.data.glyphs import Family, Style
from fewbench.data.glyphs.attributes import descriptions
from fewbench.data.image_set import ImageSet
from fewbench.data.packed import ImageClass, packed
from fewbench.data.zero_shot.described import DescribedSet, data_target
from fewbench.progress import progress_bar

Families = Annotated[list[Family], Field(min_length=1)]


class Part(NamedTuple):
    characters: str
    fonts: list[Family]
    style: Style


def glyphs(
    cache_dir: Path,
    size: PositiveInt,
    images_per_class: PositiveInt,
    fonts: Families,
    style: Style,
    splits: dict[str, str],
) -> ImageSet:
    """Each split has its own letters."""
    parts = {split: Part(characters, fonts, style) for split, characters in splits.items()}
    return rendered(parts, images_per_class, size, cache_dir)


@data_target
@wraps(glyphs, assigned=())
def described_glyphs(**keys: Any) -> DescribedSet:
    """The same, with what Unicode says of each letter."""
    images = glyphs(**keys)
    letters = [letter for split in images.splits.values() for letter in split.classes]
    return DescribedSet.of(images, descriptions(letters))


def rendered(parts: dict[str, Part], count: int, size: int, cache_dir: Path) -> ImageSet:
    def read() -> Iterator[ImageClass]:
        from fewbench.data.glyphs.render import render  # opening a finished pack needs no torch

        classes = [
            (split, character)
            for split, part in parts.items()
            for character in dict.fromkeys("".join(part.characters.split()))
        ]
        for split, character in progress_bar("drawing", classes, unit="class"):
            _, fonts, style = parts[split]
            images = render(character, fonts, style, count, size, stream=("glyphs", split))
            yield ImageClass(split, character, images)

    depends_on = [parts, count, size, matplotlib.__version__, PIL.__version__]
    data = packed("glyphs", read, layout="generated", depends_on=depends_on, cache_dir=cache_dir)
    return replace(data, decoder=Decoder(size, grey=True, invert=True))
