"""Drawing a character, and distorting the drawing."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
import torch
import torch.nn.functional as F
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from fewbench.config.settings import Augment
from fewbench.data.augment import DRAWS_PER_IMAGE, augment
from fewbench.data.decode import Decoder
from fewbench.data.glyphs import Family, Style
from fewbench.data.image_set import Pixels
from fewbench.data.sampling import Stream, uniforms
from fewbench.errors import UserError

FONT_DIR = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
FONTS = {
    "sans": [f"DejaVuSans{face}" for face in ("", "-Bold", "-Oblique", "-BoldOblique")],
    "mono": [f"DejaVuSansMono{face}" for face in ("", "-Bold", "-Oblique", "-BoldOblique")],
    "serif": [f"DejaVuSerif{face}" for face in ("", "-Bold", "-Italic", "-BoldItalic")],
    "stix": [f"STIXGeneral{face}" for face in ("", "Bol", "Italic", "BolIta")],
}
MARGIN = 1.3
DISTORTION = Augment(
    crop=1.0, flip=False, shift=0.1, rotate=20.0, scale=0.2, shear=0.25, jitter=0.0
)
WARP = 0.12  # the largest push of a control point, in half-widths
WARP_GRID = 4
NOISE = 0.25
TEXTURE_GRID = 5


@cache
def _font(name: str) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONT_DIR / f"{name}.ttf", 64, layout_engine=ImageFont.Layout.BASIC)


@cache
def _code_points(name: str) -> set[int]:
    return set(FT2Font(str(FONT_DIR / f"{name}.ttf")).get_charmap())


def draw(character: str, font: str, size: int) -> Pixels:
    """(size, size, 1), with the ink centred and scaled to fit."""
    canvas = Image.new("L", (128, 112))
    ImageDraw.Draw(canvas).text((24, 12), character, fill=255, font=_font(font))
    if ord(character) not in _code_points(font) or canvas.getbbox() is None:
        raise UserError(f"The font {font} cannot draw {character!r}.")
    ink = canvas.crop(canvas.getbbox())
    side = int(max(ink.size) * MARGIN)
    square = Image.new("L", (side, side))
    square.paste(ink, ((side - ink.width) // 2, (side - ink.height) // 2))
    return Decoder(size, grey=True)(square)


def render(
    character: str, families: Sequence[Family], style: Style, count: int, size: int, stream: Stream
) -> Pixels:
    """(count, size, size, 1) distorted drawings, taking the fonts in turn."""

    def random(purpose: str, *shape: int) -> Tensor:
        numbers = uniforms((*stream, character, purpose), range(count), int(np.prod(shape)))
        return torch.from_numpy(numbers).float().view(count, *shape)

    large = 2 * size  # distorted at twice the size, so that thin strokes survive
    drawings = np.stack([draw(character, font, large) for name in families for font in FONTS[name]])
    images = torch.from_numpy(drawings[np.arange(count) % len(drawings)]).permute(0, 3, 1, 2) / 255
    images = augment(images, DISTORTION, random("affine", DRAWS_PER_IMAGE))
    pushes = _smooth(WARP * (2 * random("warp", 2, WARP_GRID, WARP_GRID) - 1), large)
    identity = F.affine_grid(torch.eye(2, 3)[None], [1, 1, large, large], align_corners=False)
    images = F.grid_sample(images, identity + pushes.permute(0, 2, 3, 1), align_corners=False)
    if style == "outline":
        images = F.max_pool2d(images, 5, stride=1, padding=2) - images
    images = F.avg_pool2d(images, 2)
    if style == "textured":
        images = (_smooth(random("texture", 1, TEXTURE_GRID, TEXTURE_GRID), size) - images).abs()
    images = images + NOISE * (2 * random("noise", 1, size, size) - 1)
    return (255 * images.clamp(0, 1)).round().byte().permute(0, 2, 3, 1).numpy()


def _smooth(control_points: Tensor, size: int) -> Tensor:
    return F.interpolate(control_points, size, mode="bilinear", align_corners=True)
