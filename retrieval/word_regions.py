"""Finds the part of a picture that words describe best.

The text model sees a picture only as a whole, so overlapping windows are shown to it one by one.
"""

import itertools

from indexer.boxes import Box
from indexer.errors import LookalikeError
from indexer.features.text import Text, embed_text
from indexer.store.store import Store
from retrieval.describer import Describer
from retrieval.images import ImageInput, open_photo

_WINDOW_SHARE = 0.5
_WINDOW_STARTS = (0.0, 0.25, 0.5)
# A window then has at least the model's 224 pixels along the longer side.
_DECODED_SIDE = 640


def _window(left: float, top: float, width: int, height: int) -> Box:
    return (
        round(left * width),
        round(top * height),
        max(1, int(_WINDOW_SHARE * width)),
        max(1, int(_WINDOW_SHARE * height)),
    )


def best_window(store: Store, describer: Describer, image: ImageInput, words: str) -> Box:
    feature = store.features().get(Text)
    if feature is None:
        raise LookalikeError("the collection has no text features: add them with lookalike index --with text")
    photo = open_photo(store, image, _DECODED_SIDE)
    corners = list(itertools.product(_WINDOW_STARTS, repeat=2))
    blobs = []
    for left, top in corners:
        x, y, width, height = _window(left, top, *photo.image.size)
        crop = photo.image.crop((x, y, x + width, y + height))
        blobs.append(describer.describe(crop, [feature])[feature])
    similarities = feature.decode(blobs) @ embed_text(describer.engine, words)
    left, top = corners[int(similarities.argmax())]
    return _window(left, top, photo.facts.width, photo.facts.height)
