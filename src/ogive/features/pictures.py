"""Pictures as rows of pixels."""

import math
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ogive.data.arrays import require_room
from ogive.data.folders import files_under
from ogive.data.threads import computing, thread_map
from ogive.errors import DataWarning, InputError, listed
from ogive.types import Array, Rows

MAX_SIDE = 512  # after resizing
MAX_PIXELS = 120_000_000  # in a file
_WIDE = {".tif", ".tiff", ".pgm", ".pnm"}  # the formats that hold floats or wide integers
_JPEG = {".jpg", ".jpeg", ".jpe", ".jfif", ".jp2", ".j2k"}
SUFFIXES = {".avif", ".bmp", ".gif", ".pbm", ".png", ".ppm", ".tga", ".webp"} | _JPEG | _WIDE
_WHITES = 1, 255, 65_535  # by convention


@dataclass(frozen=True)
class PictureShape:
    """Pictures become `side` × `side` red, green and blue values from 0 to 1."""

    side: int
    # Black and white, in pictures of floats or wide integers, whose type gives them no range.
    extent: tuple[float, float] | None = None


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

    def __getitem__(self, rows: Rows) -> Pictures:
        return Pictures(self.pixels[rows], self.size)


def picture_files(folder: str | Path) -> list[Path]:
    """The pictures in a folder and below it, leaving out hidden files. It names the other files."""
    root = Path(folder)
    files: list[Path] = []
    others: list[Path] = []
    for path in files_under(root) if root.is_dir() else ():
        (files if _holds_picture(path) else others).append(path)
    if not files:
        raise InputError(f"There are no pictures in {root}. Use JPEG, PNG, GIF, BMP, TIFF or WebP.")
    if others:
        names = listed([path.relative_to(root).as_posix() for path in others], 5)
        message = (
            f"{len(others):,} of the {len(files) + len(others):,} files in {root} were passed "
            f"over: {names}. If they are pictures, save them as JPEG or PNG."
        )
        warnings.warn(message, DataWarning, stacklevel=3)
    return files


def _holds_picture(path: Path) -> bool:
    """An ending decides, since Pillow would take a camera's raw file for its thumbnail."""
    from PIL import Image

    if path.suffix or not path.is_file():
        return path.suffix.lower() in SUFFIXES
    try:
        with Image.open(path) as image:
            return image.format in map(Image.registered_extensions().get, SUFFIXES)
    except Image.DecompressionBombError:
        return True  # and reading it will name the limit
    except OSError, ValueError:
        return False


def read_pictures(folder: str | Path, size: int = 32) -> tuple[Pictures, Array]:
    """Read a folder that has one subfolder of pictures for each class.

    A model that is fitted on the result takes picture files, folders, Pillow images or arrays to
    predict from. Files that are not pictures are passed over, with a `DataWarning`.

    Parameters
    ----------
    folder : str or path
        Each subfolder's name is the class of the pictures in it and below it.
    size : int, default 32
        Pictures are resized to `size` × `size` pixels. It is from 1 to 512.

    Returns
    -------
    X : Pictures
        What any estimator takes as X. Its `pixels` has a row for each picture, with 3·size² red,
        green and blue values from 0 to 1.
    y : ndarray of str
        Each picture's class.

    Raises
    ------
    InputError
        If `size` is out of range, there are no pictures, or one is outside the subfolders, is
        damaged or is too large.

    Examples
    --------
    >>> from pathlib import Path
    >>> from PIL import Image
    >>> for colour in ("blue", "red"):
    ...     Path("paints", colour).mkdir(parents=True)
    ...     Image.new("RGB", (20, 10), colour).save(f"paints/{colour}/sample.png")
    >>> X, y = ogive.read_pictures("paints", size=4)
    >>> X.shape, y.tolist()
    ((2, 48), ['blue', 'red'])
    >>> ogive.LogisticRegression().fit(X, y).predict(Image.new("RGB", (8, 8), "navy")).tolist()
    ['blue']
    """
    if not (isinstance(size, int) and 1 <= size <= MAX_SIDE):
        raise InputError(f"A picture's size must be from 1 to {MAX_SIDE} pixels, not {size!r}.")
    files = picture_files(folder)
    if loose := [file for file in files if file.parent == Path(folder)]:
        raise InputError(
            f"{loose[0]} has no class. Put each picture in a subfolder named for its class."
        )
    wide = [file for file in files if file.suffix.lower() in _WIDE or not file.suffix]
    extremes = [own for file in wide for own in _opened(file, _extremes)]
    shape = PictureShape(size, _extent(min(extremes), max(extremes)) if extremes else None)
    labels = np.array([file.relative_to(folder).parts[0] for file in files])
    return Pictures(_read_all(files, shape), shape), labels


def as_pixels(data: Any, shape: PictureShape) -> Any:
    if isinstance(data, Pictures):
        own, wanted = data.size.extent, shape.extent
        if own and wanted and own != wanted:
            values = np.interp(data.pixels, (0, 1), own)
            return np.interp(values, wanted, (0, 1)).astype(np.float32)
        return data.pixels
    if isinstance(data, str | os.PathLike):
        return _read_all(picture_files(Path(data)) if os.path.isdir(data) else [data], shape)
    if hasattr(data, "getbands") or (isinstance(data, np.ndarray) and _is_picture(data, shape)):
        return _read_all([data], shape)
    if getattr(data, "ndim", None) == 2:
        return data
    return _read_all(list(data), shape)


def _is_picture(array: Array, shape: PictureShape) -> bool:
    """Whether it is one picture, and not a stack of pictures or rows of pixels."""
    if array.ndim == 2 and array.shape[1] == 3 * shape.side**2:
        if array.max(initial=0) > 1.001 and array.dtype.kind in "iu":
            raise InputError(
                f"An array of the shape {array.shape} could be one picture or rows of pixels. "
                "Put a picture in a list, or scale rows of pixels to run from 0 to 1."
            )
        return False
    if array.ndim == 2:  # rows of pixels for another size are refused by their count
        return array.dtype.kind != "f" or math.sqrt(array.shape[1] / 3) % 1 > 0
    return array.ndim == 3 and array.shape[2] <= 4


def _read_all(pictures: Sequence[Any], shape: PictureShape) -> Array:
    require_room(len(pictures), 3 * shape.side**2, mend="Use a smaller picture size.")
    with computing():
        rows = thread_map(partial(_read, shape), pictures)
    return np.array(rows, np.float32) / 255


def _read(shape: PictureShape, picture: Any) -> Array:
    from PIL import Image

    if isinstance(picture, Image.Image):
        return _resized(shape, picture)
    if isinstance(picture, str | bytes | os.PathLike) or hasattr(picture, "read"):
        return _opened(picture, partial(_resized, shape))
    values = np.asarray(picture)
    channels = values.ndim == 2 or (values.ndim == 3 and values.shape[2] <= 4)
    if not (channels and values.size and values.dtype.kind in "biuf"):
        raise InputError(
            f"An array of the shape {values.shape} is not a picture. "
            "Give numbers by row and column, with up to four channels last."
        )
    values = _as_bytes(values, shape.extent)
    return _resized(shape, Image.fromarray(values[..., 0] if values.shape[2:] == (1,) else values))


def _opened(file: Any, use: Callable[[Any], Any]) -> Any:
    from PIL import Image

    try:
        with Image.open(file) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            return use(image)
    except Image.DecompressionBombError:
        raise InputError(f"{file} has over {MAX_PIXELS:,} pixels, the limit. Shrink it.") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{file} cannot be read as a picture ({error}). Remove it.") from None


def _extremes(image: Any) -> tuple[float, ...]:
    """Of a picture whose type gives it no range."""
    return _finite_range(np.asarray(image)) if image.mode in ("I", "F") else ()


def _finite_range(values: Array) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    if not math.isfinite(high - low):
        raise InputError("A picture has pixels that are NaN or infinite. Fill them in.")
    return low, high


def _extent(low: float, high: float) -> tuple[float, float]:
    """One range for a whole folder, since a range for each picture would hide its brightness."""
    white = next((white for white in _WHITES if white / 16 < high <= 1.25 * white), high)
    return min(low, 0.0), float(white) if white > 0 else 1.0


def _as_bytes(values: Array, extent: tuple[float, float] | None) -> Array:
    """Pillow would clip them to 0 and 255."""
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind == "b" or values.dtype.str[1:] == "u2":
        return (values * 255 if values.dtype.kind == "b" else values >> 8).astype(np.uint8)
    high, whites = _finite_range(values)[1], _WHITES[values.dtype.kind != "f" :]
    extent = extent or (0, next((white for white in whites if high <= 1.25 * white), high))
    return np.interp(values, extent, (0, 255)).round().astype(np.uint8)


def _resized(shape: PictureShape, image: Any) -> Array:
    from PIL import Image, ImageOps

    image, size = ImageOps.exif_transpose(image), (shape.side, shape.side)
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_as_bytes(np.asarray(image), shape.extent))
    if image.has_transparency_data:  # what is hidden must not count
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB").resize(size, reducing_gap=3.0)).ravel()
