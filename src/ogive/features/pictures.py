"""Pictures as rows of pixels."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ogive.data.arrays import require_room
from ogive.data.threads import computing, thread_map
from ogive.errors import InputError
from ogive.types import Array, Rows

MAX_SIDE = 512  # after resizing
MAX_PIXELS = 120_000_000  # in a file
SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}


@dataclass(frozen=True)
class PictureShape:
    """Pictures become `side` × `side` red, green and blue values from 0 to 1."""

    side: int


@dataclass(frozen=True)
class Pictures:
    """Resized pictures, which any estimator takes as X. `read_pictures` makes them."""

    pixels: Array
    size: PictureShape

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, rows: Rows) -> "Pictures":
        return Pictures(self.pixels[rows], self.size)


def picture_files(folder: str | Path) -> list[Path]:
    """The pictures in a folder and below it, leaving out hidden files."""
    root = Path(folder)
    found = (p for p in root.rglob("*") if p.suffix.lower() in SUFFIXES and p.is_file())
    files = sorted(
        p for p in found if not any(part[0] == "." for part in p.relative_to(root).parts)
    )
    if not files:
        raise InputError(f"There are no pictures in {root}. Use JPEG, PNG, GIF, BMP, TIFF or WebP.")
    return files


def read_pictures(folder: str | Path, size: int = 32) -> tuple[Pictures, Array]:
    """Read a folder that has one subfolder of pictures for each class.

    Returns the pictures, resized to `size` × `size`, and their classes. A model fitted on them
    takes picture files, folders or Pillow images to predict from.
    """
    if not (isinstance(size, int) and 1 <= size <= MAX_SIDE):
        raise InputError(f"A picture's size must be from 1 to {MAX_SIDE} pixels, not {size!r}.")
    files = picture_files(folder)
    if loose := [file for file in files if file.parent == Path(folder)]:
        raise InputError(
            f"{loose[0]} has no class. Put each picture in a subfolder named for its class."
        )
    shape = PictureShape(size)
    labels = np.array([file.relative_to(folder).parts[0] for file in files])
    return Pictures(_read_all(files, shape), shape), labels


def as_pixels(data: Any, shape: PictureShape) -> Any:
    if isinstance(data, Pictures):
        return data.pixels
    if isinstance(data, str | os.PathLike):
        return _read_all(picture_files(Path(data)) if os.path.isdir(data) else [data], shape)
    if hasattr(data, "getbands"):
        return _read_all([data], shape)
    if getattr(data, "ndim", None) == 2:
        return data
    return _read_all(list(data), shape)


def _read_all(pictures: Sequence[Any], shape: PictureShape) -> Array:
    require_room(len(pictures), 3 * shape.side**2, mend="Use a smaller picture size.")
    with computing():
        rows = thread_map(lambda picture: _read(picture, shape.side), pictures)
    return np.array(rows, np.float32) / 255


def _read(picture: Any, side: int) -> Array:
    from PIL import Image

    if isinstance(picture, np.ndarray):
        return _resized(Image.fromarray(picture), side)
    if isinstance(picture, Image.Image):
        return _resized(picture, side)
    try:
        with Image.open(picture) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            return _resized(image, side)
    except Image.DecompressionBombError:
        raise InputError(
            f"{picture} has over {MAX_PIXELS:,} pixels, the limit. Shrink it."
        ) from None
    except (OSError, SyntaxError) as error:
        raise InputError(f"{picture} cannot be read as a picture ({error}). Remove it.") from None


def _resized(image: Any, side: int) -> Array:
    from PIL import Image, ImageOps

    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):  # converting would clip it to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:  # what is hidden must not count
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB").resize((side, side), reducing_gap=3.0)).ravel()
