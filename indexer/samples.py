"""Freely licensed photos that come with scikit-image."""

from importlib.util import find_spec
from pathlib import Path

_NAMES = (
    *("astronaut.png", "camera.png", "chelsea.png", "coffee.png", "coins.png", "brick.png", "grass.png"),
    *("gravel.png", "hubble_deep_field.jpg", "motorcycle_left.png", "motorcycle_right.png", "rocket.jpg"),
)


def sample_photos() -> dict[str, Path]:
    """By name, without the suffix."""
    spec = find_spec("skimage")
    assert spec and spec.origin
    return {Path(name).stem: Path(spec.origin).parent / "data" / name for name in _NAMES}
