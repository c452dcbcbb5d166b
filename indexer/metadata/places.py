"""Where on the earth something is: by name, and by distance."""

import math
from typing import NamedTuple

import numpy as np

from indexer.arrays import Array
from indexer.metadata.clues import Position

EARTH_RADIUS_KM = 6371.0
KM_PER_DEGREE = math.radians(EARTH_RADIUS_KM)


class Locality(NamedTuple):
    """Parts that are not known are empty. `district` is a quarter or suburb within the reach of `town`."""

    district: str
    town: str
    county: str
    region: str
    country: str

    @property
    def title(self) -> str:
        """As in "Arezzo, Tuscany, Italy"."""
        parts = dict.fromkeys([self.town, self.region, self.country])
        return ", ".join(filter(None, parts))


def distances_km(position: Position, latitudes: Array, longitudes: Array) -> Array:
    """Along great circles, by the haversine formula."""
    latitude, longitude = np.radians(position)
    latitudes = np.radians(latitudes)
    north = np.sin((latitudes - latitude) / 2) ** 2
    east = np.cos(latitude) * np.cos(latitudes) * np.sin((np.radians(longitudes) - longitude) / 2) ** 2
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt((north + east).clip(max=1)))
