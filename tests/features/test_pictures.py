import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import ogive
from ogive import InputError, LogisticRegression

GREYS = np.random.default_rng(0).integers(0, 100, (6, 8, 8)) + np.repeat([0, 155], 3)[:, None, None]
GREYS[0, 0, 0], GREYS[-1, 0, 0] = 0, 255


def folder(root, convert=np.uint8):
    for i, grey in enumerate(GREYS):
        (place := root / ("dark", "light")[i // 3]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(convert(grey)).save(place / f"{i}.tif")
    return root


@pytest.mark.parametrize(
    "convert",
    [
        lambda grey: np.float32(grey / 255),
        np.float32,
        lambda grey: np.int32(257 * grey),
        lambda grey: np.uint16(257 * grey),
        lambda grey: np.int16(8 * grey - 1000),
    ],
)
def test_wide_pixels_keep_their_brightness(convert, tmp_path):
    X, y = ogive.read_pictures(folder(tmp_path / "wide", convert), 8)
    assert_allclose(X.pixels[:, ::3], GREYS.reshape(6, -1) / 255, atol=1e-6)
    LogisticRegression().fit(X, y).model_.save(tmp_path / "model")
    model = ogive.load(tmp_path / "model")
    for dark in (tmp_path / "wide/dark/1.tif", convert(GREYS[1])):
        assert_allclose(model.predict_proba(dark), model.predict_proba(X)[1:2])


def test_one_picture_as_an_array(tmp_path):
    X, y = ogive.read_pictures(folder(tmp_path), 4)
    model = LogisticRegression().fit(X, y)
    expected, greys = model.predict_proba(X), GREYS.astype(np.uint8)
    colour = np.repeat(greys[..., None], 3, axis=3)
    for stack in (greys, greys[..., None], colour, colour / 255):
        assert_allclose(model.predict_proba(stack), expected)
        assert_allclose(model.predict_proba(stack[4]), expected[4:5])
    with pytest.raises(InputError, match="one picture or rows of pixels"):
        model.predict(np.full((5, 48), 200, np.uint8))
    with pytest.raises(InputError, match="NaN"):
        model.predict(np.full((8, 8), np.nan))


def test_linked_folders_are_followed_once(tmp_path):
    source, root = folder(tmp_path / "source"), tmp_path / "linked"
    root.mkdir()
    for name in ("dark", "light"):
        (root / name).symlink_to(source / name)
    (source / "dark/loop").symlink_to(root)
    assert ogive.read_pictures(root, 4)[1].tolist() == ["dark"] * 3 + ["light"] * 3
