"""`data=glyphs_domains`: styles and fonts as domains."""

from pathlib import Path

from pydantic import PositiveInt

from fewbench.data.domains.pair import ClassNames, Domains, Protocol, pair
from fewbench.data.glyphs import Style
from fewbench.data.glyphs.sets import Families, Part, rendered


def glyphs(
    cache_dir: Path,
    size: PositiveInt,
    images_per_class: PositiveInt,
    characters: str,
    source: Style,
    source_fonts: Families,
    target: Style,
    target_fonts: Families,
    source_classes: ClassNames,
    target_classes: ClassNames,
    labelled_classes: PositiveInt | None,
    oracle: bool,
) -> Domains:
    """The same letters in two domains, each drawn once for training and once for scoring."""
    in_source = Part(characters, source_fonts, source)
    in_target = Part(characters, target_fonts, target)
    parts = {"train": in_source, "val": in_source, "target": in_target, "test": in_target}
    drawn = rendered(parts, images_per_class, size, cache_dir)
    return pair(drawn, Protocol(source_classes, target_classes, labelled_classes, oracle))
