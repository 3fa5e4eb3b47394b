"""Images as rows of numbers, for models that are not given a pretrained one."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.errors import InputError
from labelsieve.features.screening import holds_images
from labelsieve.io import Table
from labelsieve.io.images import decoded, image_bytes

SIDE = 32  # as in CIFAR-10; the time of a fit grows with its square


def pixels_of(X: Any, images: str | Path | None) -> NDArray[np.uint8] | None:
    """If `X` has a column of image paths: the middle square of each, row by row in RGB."""
    if not (paths := next(filter(holds_images, Table(X).typed()), None)):
        return None
    if paths.cells.fill_null("").str.strip_chars().eq("").any():
        raise InputError(f"Some rows have no image in column {paths.name!r}. Remove them.")
    try:
        from PIL import ImageOps
    except ModuleNotFoundError as error:
        raise InputError("Images need Pillow: pip install pillow") from error
    squares = {
        name: np.asarray(ImageOps.fit(decoded(name, content, SIDE), (SIDE, SIDE))).ravel()
        for name, content in image_bytes(Path(images or ""), paths.cells)
    }
    return np.array([squares[name] for name in paths.cells])
