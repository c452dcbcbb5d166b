"""Reads the one search field: picks out dates, places, folders and `name:value`, and leaves the plain words."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import date

from indexer.metadata.folding import folded
from retrieval.web.typed_dates import read_month, read_period

_TOKEN = re.compile(r'(?:\w+:)?"[^"]*"|\S+')
_LETTERS = re.compile(r"[^\W\d_]+")
_LONGEST_PHRASE = 7
# A word of this length is seldom part of another by chance.
_TELLING_LENGTH = 5
_PREPOSITIONS = ("at", "between", "during", "from", "in", "near", "on")
_FILLERS = ("all", "my", "of", "photo", "photos", "picture", "pictures", "taken")
_MONTHS_THAT_ARE_WORDS = ("may", "march")


@dataclass(frozen=True)
class Meaning:
    kind: str
    label: str
    # The parameters of a search that it stands for.
    values: dict[str, str]
    # False where the user spelt it out, as in place:nice.
    guessed: bool = True


@dataclass(frozen=True)
class Term(Meaning):
    # The typed words that it was read from, and all the others.
    source: str = ""
    rest: str = ""


@dataclass(frozen=True)
class Known:
    """What the collection knows. Places and folders are keyed by their folded names."""

    parameters: Collection[str]
    places: Mapping[str, str]
    # The places that can hold another: regions and countries.
    areas: Collection[str]
    # Called only when needed, since it reads every path.
    folders: Callable[[], Mapping[str, str]]
    has_ocr: bool
    today: date


def _spelt_out(token: str, known: Known) -> Meaning | None:
    name, _, value = token.partition(":")
    value = value.strip('"')
    if value and name.lower() in known.parameters:
        return Meaning(name.lower(), value, {name.lower(): value}, guessed=False)
    quoted = token.strip('"').strip()
    if known.has_ocr and quoted and token.startswith('"') and token.endswith('"'):
        return Meaning("ocr", quoted, {"ocr": quoted}, guessed=False)
    return None


def _folder(phrase: str, known: Known) -> Meaning | None:
    """Only names such as "2017 Phone", which would be torn apart. The search by name finds the others."""
    if " " not in phrase or not re.search(r"\d", phrase) or read_period(phrase, known.today):
        return None
    name = known.folders().get(folded(phrase))
    return Meaning("folder", name, {"folder": name}) if name else None


def _period(phrase: str, known: Known) -> Meaning | None:
    period = read_period(phrase, known.today)
    if period is None:
        return None
    ends = {"since": period.first, "until": period.last}
    return Meaning("date", period.label, {name: day.isoformat() for name, day in ends.items() if day})


def _place(phrase: str, known: Known) -> Meaning | None:
    """A place, or a place and the area around it, as in "Arezzo, Italy"."""
    words = phrase.replace(",", " ").split()
    for length in range(len(words), 0, -1):
        name = known.places.get(folded(" ".join(words[:length])))
        area = folded(" ".join(words[length:]))
        if name and (not area or area in known.areas):
            label = f"{name}, {known.places[area]}" if area else name
            return Meaning("place", label, {"place": label})
    return None


class _Reader:
    def __init__(self, text: str, known: Known) -> None:
        self._known = known
        self._tokens = _TOKEN.findall(text)
        self._unread = set(range(len(self._tokens)))
        self.terms: list[Term] = []

    def _follows_preposition(self, position: int) -> bool:
        return position - 1 in self._unread and self._tokens[position - 1].lower() in _PREPOSITIONS

    def _take(self, meaning: Meaning, start: int, end: int) -> None:
        if any(name in term.values for term in self.terms for name in meaning.values):
            return  # A search has one place and one period. A second one stays among the words.
        if meaning.guessed and self._follows_preposition(start):
            start -= 1
        self._unread -= set(range(start, end))
        source = " ".join(self._tokens[start:end])
        rest = " ".join(self._tokens[:start] + self._tokens[end:])
        self.terms.append(Term(**vars(meaning), source=source, rest=rest))

    def read_phrases(self, read: Callable[[str, Known], Meaning | None], longest: int) -> None:
        """The longest phrases first."""
        for length in range(longest, 0, -1):
            for start in range(len(self._tokens) - length + 1):
                end = start + length
                if not self._unread.issuperset(range(start, end)):
                    continue
                phrase = " ".join(self._tokens[start:end])
                meaning = read(phrase, self._known)
                is_quoted = '"' in phrase
                if meaning and not (meaning.guessed and is_quoted):
                    self._take(meaning, start, end)

    def read_months(self) -> None:
        for position in sorted(self._unread):
            word = self._tokens[position].lower()
            month = read_month(word)
            is_clear = word not in _MONTHS_THAT_ARE_WORDS or self._follows_preposition(position)
            if month and (is_clear or len(self._unread) == 1):
                self._take(Meaning("month", word.capitalize(), {"month": str(month)}), position, position + 1)

    def plain_words(self) -> str:
        tokens = [self._tokens[position] for position in sorted(self._unread)]
        if self.terms and all(token.lower() in _FILLERS for token in tokens):
            return ""  # As in "my photos from 2008".
        return " ".join(token.removeprefix("words:").strip('"') for token in tokens).strip()


def read_typed(text: str, known: Known) -> tuple[list[Term], str]:
    """The terms that were recognised, and the words that are left."""
    reader = _Reader(text, known)
    reader.read_phrases(_spelt_out, 1)
    for read in (_folder, _period, _place):
        reader.read_phrases(read, _LONGEST_PHRASE)
    reader.read_months()
    return reader.terms, reader.plain_words()


def is_named_by(path: str, words: str) -> bool:
    """Whether each short word stands in the path as a word of its own, or as its plural."""
    words_of_path = set(_LETTERS.findall(folded(path)))
    short_words = [word for word in folded(words).split() if word.isalpha() and len(word) < _TELLING_LENGTH]
    return all(word in words_of_path or f"{word}s" in words_of_path for word in short_words if word.isascii())
