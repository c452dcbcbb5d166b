"""Turns lines of text, and queries, into the terms of the full-text index."""

import re
import string

from indexer.metadata.folding import folded

# Chinese and Japanese set no spaces, so each character counts as a word.
_IDEOGRAPH = re.compile(r"([\u3040-\u30ff\u3400-\u9fff])")
_WORD = re.compile(r"[^\W_]+")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_DECIMALS = re.compile(r"[.,](\d\d?)$")
_LONE_NUMBER = re.compile(rf"\W*({_NUMBER.pattern})\W*")
_PRICE = re.compile(r"[a-z]{0,3}\W*(\d[\d.,]*[.,]\d\d)\W*[a-z]{0,3}")
_SPACED_PRICE = re.compile(r"(?<![\d.,])(\d+)(?: [.,] ?|[.,] )(\d\d)(?!\d)")
_LETTERS_AS_DIGITS = str.maketrans("oilsbz", "011582")
_MISREAD_PRICE = re.compile(r"[\doilsbz]+[.,][\doilsbz]{2}\b")


def _chunks(text: str) -> list[str]:
    return _IDEOGRAPH.sub(r" \1 ", folded(text)).split()


def _plain_number(number: str) -> str:
    """Both 1,234.50 and 1.234,50 become 1234.50."""
    decimals = _DECIMALS.search(number)
    whole = number[: decimals.start()] if decimals else number
    digits = whole.replace(",", "").replace(".", "")
    return f"{digits}.{decimals[1]}" if decimals else digits


def index_terms(line: str) -> set[str]:
    """Spaces and punctuation are read unreliably, so "D.I.Y." is indexed both as its parts and joined."""
    terms = {f"{whole}.{cents}" for whole, cents in _SPACED_PRICE.findall(folded(line))}
    for chunk in _chunks(line):
        terms.update(_plain_number(number) for number in _NUMBER.findall(chunk))
        if not _LONE_NUMBER.fullmatch(chunk):
            words = _WORD.findall(chunk)
            terms.update(words)
            terms.add("".join(words))
            if any(map(str.isdigit, chunk)):
                prices = _MISREAD_PRICE.findall(chunk)
                terms.update(_plain_number(price.translate(_LETTERS_AS_DIGITS)) for price in prices)
    return terms - {""}


def query_terms(query: str) -> list[str]:
    """One for each word. An amount stands for itself, whatever currency is written with it."""
    terms = []
    for chunk in _chunks(query):
        number = _LONE_NUMBER.fullmatch(chunk) or _PRICE.fullmatch(chunk)
        terms.append(_plain_number(number[1]) if number else "".join(_WORD.findall(chunk)))
    return [term for term in dict.fromkeys(terms) if term]


def is_number(term: str) -> bool:
    return term.replace(".", "").isdigit()


def misreadings(term: str) -> set[str]:
    """The term with one character lost, added or replaced. A number can only have one digit replaced."""
    if is_number(term):
        places = [at for at, character in enumerate(term) if character != "."]
        return {term[:at] + digit + term[at + 1 :] for at in places for digit in string.digits} - {term}
    alphabet = set(string.ascii_lowercase + string.digits + term)
    variants = set()
    for at in range(len(term) + 1):
        variants.add(term[:at] + term[at + 1 :])
        variants.update(term[:at] + character + term[at:] for character in alphabet)
        variants.update(term[:at] + character + term[at + 1 :] for character in alphabet)
    return variants - {term}
