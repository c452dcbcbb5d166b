"""How the gallery's search field is read."""

from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retrieval.web.typed import Known, is_named_by, read_typed

KNOWN = Known(
    parameters=["text", "ocr", "place", "name", "folder"],
    places={"arezzo": "Arezzo", "italy": "Italy", "nice": "Nice", "sao paulo": "São Paulo"},
    areas={"italy"},
    folders=lambda: {"2017 phone": "2017 Phone", "2008": "2008", "red cars": "Red cars"},
    has_ocr=True,
    today=date(2024, 3, 1),
)


@pytest.mark.parametrize(
    ("typed", "values", "words"),
    [
        ("dog on a beach", {}, "dog on a beach"),
        ("red cars", {}, "red cars"),
        ("my photos from 2008", {"since": "2008-01-01", "until": "2008-12-31"}, ""),
        ("church in AREZZO in October", {"place": "Arezzo", "month": "10"}, "church"),
        ("Arezzo, Italy Oct 22, 2008", {"place": "Arezzo, Italy", "since": "2008-10-22", "until": "2008-10-22"}, ""),
        ("sao paulo before 2010", {"place": "São Paulo", "until": "2009-12-31"}, ""),
        ("cat 2015-2017", {"since": "2015-01-01", "until": "2017-12-31"}, "cat"),
        ("between May 2015 and 2016-02", {"since": "2015-05-01", "until": "2016-02-29"}, ""),
        ("last month", {"since": "2024-02-01", "until": "2024-02-29"}, ""),
        ("2017 phone cat", {"folder": "2017 Phone"}, "cat"),
        ("soldiers march", {}, "soldiers march"),
        ("snow in march", {"month": "3"}, "snow"),
        ("total 12.50 order 4711", {}, "total 12.50 order 4711"),
        ('"Nice 2008" name:scan', {"ocr": "Nice 2008", "name": "scan"}, ""),
        ('folder:"Red cars" 12:30', {"folder": "Red cars"}, "12:30"),
        ('words:"a nice day in 2008"', {}, "a nice day in 2008"),
    ],
)
def test_terms_and_plain_words(typed, values, words):
    terms, left = read_typed(typed, KNOWN)
    assert ({name: value for term in terms for name, value in term.values.items()}, left) == (values, words)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(["in", "Arezzo", "2008", "May", "to", "dog", '"', "name:", "0000", "-", ","])))
def test_a_term_and_its_rest_are_all_that_was_typed(tokens):
    terms, _ = read_typed(" ".join(tokens), KNOWN)
    for term in terms:
        assert sorted("".join(f"{term.source} {term.rest}".split())) == sorted("".join(tokens))


def test_a_short_word_names_a_file_only_as_a_whole_word():
    assert not is_named_by("/photos/vacation/IMG_0042.jpg", "cat")
    for words in ("cat", "img 0042", "beach", "Café"):
        assert is_named_by("/photos/Cats/BeachTrip/cafe IMG_0042.jpg", words)
