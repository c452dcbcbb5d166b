"""JPEG XL, through the Pillow plugin of the extra `jxl`. Importing this module raises ImportError without it."""

from PIL import Image, ImageFile
from pillow_jxl import JpegXLImagePlugin


class _JxlFile(JpegXLImagePlugin.JXLImageFile):
    def load_prepare(self) -> None:
        """The plugin gives its tile as a plain tuple, which Pillow 13 cannot read."""
        self.tile = [ImageFile._Tile(*tile) for tile in self.tile]
        super().load_prepare()


def register_opener() -> None:
    _, recognises = Image.OPEN[_JxlFile.format]
    Image.register_open(_JxlFile.format, _JxlFile, recognises)
