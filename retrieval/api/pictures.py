"""Pictures as pixels."""

from typing import TYPE_CHECKING

from retrieval.api.base import Base
from retrieval.images import ImageInput, open_photo

if TYPE_CHECKING:
    from PIL.Image import Image


class PictureMethods(Base):
    def thumbnail(self, image: ImageInput, side: int = 320) -> "Image":
        """Upright sRGB, at most `side` pixels long."""
        return open_photo(self._store, image, side).image
