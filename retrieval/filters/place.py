"""Filters by where a photo was taken: in a named place, or near some coordinates."""

import re
from functools import lru_cache

import numpy as np

from indexer.errors import LookalikeError
from indexer.metadata.folding import folded
from indexer.metadata.places import Locality, distances_km
from indexer.store import listing
from indexer.store.database import Transaction
from indexer.store.listing import Condition
from indexer.store.metadata import known_localities
from retrieval.filters.selection import Request, Selection

DEFAULT_RADIUS_KM = 1.0

_NUMBER = r"[-+]?\d+(?:\.\d*)?"
_COORDINATES = re.compile(
    rf"(?P<latitude>{_NUMBER})[ ,]+(?P<longitude>{_NUMBER})(?:[ ,]+(?P<radius>{_NUMBER}) *(?P<unit>km|m)?)?",
    re.IGNORECASE,
)
# Words that official names carry and people leave out, as in "Province of Arezzo" or "Kyoto Prefecture".
_TITLES = re.compile(
    r"^(?:(?:city|county|province|region|state|canton|department) of|provincia d[ei]|greater|county) "
    r"| (?:city|county|province|region|state|prefecture|district|municipality|oblast)$"
)
_OTHER_NAMES = {
    "usa": "united states",
    "us": "united states",
    "united states of america": "united states",
    "uk": "united kingdom",
    "great britain": "united kingdom",
    "uae": "united arab emirates",
    "czechia": "czech republic",
    "turkiye": "turkey",
    "ivory coast": "cote d ivoire",
    "korea": "south korea",
}


def select(request: Request) -> Selection:
    value = request.value
    text = value.strip() if isinstance(value, str) else ",".join(map(str, value))
    coordinates = _COORDINATES.fullmatch(text)
    with request.store.reading() as connection:
        return Selection.where(_near(connection, coordinates) if coordinates else _named(connection, text))


def _near(connection: Transaction, coordinates: re.Match[str]) -> Condition:
    latitude = float(coordinates["latitude"])
    longitude = float(coordinates["longitude"])
    radius_km = float(coordinates["radius"] or DEFAULT_RADIUS_KM)
    if coordinates["unit"] in ("m", "M"):
        radius_km /= 1000
    if abs(latitude) > 90 or abs(longitude) > 180 or radius_km <= 0:
        raise LookalikeError(
            f"{coordinates[0]!r} is not a place: write a latitude up to 90, a longitude up to 180 and a radius in km, "
            "as in 43.46,11.88,5"
        )
    centre = (latitude, longitude)
    positions = np.array(listing.positions_around(connection, centre, radius_km)).reshape(-1, 2)
    is_inside = distances_km(centre, positions[:, 0], positions[:, 1]) <= radius_km
    return listing.at_positions(positions[is_inside].tolist())


def _named(connection: Transaction, text: str) -> Condition:
    """In "Paris, Texas", each part must name the place."""
    whole = _plain(text)
    parts = {_plain(part) for part in text.split(",")} - {""}
    if not parts:
        raise LookalikeError(f"{text!r} is not a place: write a town, region or country, or 43.46,11.88,5")
    matching = []
    for locality in known_localities(connection):
        names = _names_of(locality)
        if whole in names or parts <= names:
            matching.append(locality)
    return listing.in_localities(matching)


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    words = re.findall(r"\w+", folded(name))
    plain = " ".join("saint" if word == "st" else word for word in words).removeprefix("the ")
    return _OTHER_NAMES.get(plain, plain)


def _names_of(locality: Locality) -> set[str]:
    names = {_plain(part) for part in locality if part}
    return names | {_TITLES.sub("", name) for name in names}
