"""Text as it is compared: without letter case or accents."""

import unicodedata

# Letters that Unicode does not decompose, as people type them on a plain keyboard.
_PLAIN_LETTERS = str.maketrans(
    {
        "ø": "o",
        "ł": "l",
        "đ": "d",
        "ð": "d",
        "ħ": "h",
        "æ": "ae",
        "œ": "oe",
        "þ": "th",
        "\N{LATIN SMALL LETTER DOTLESS I}": "i",
    }
)


def folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    # A file name may hold bytes that are no text.
    valid = text.encode(errors="replace").decode()
    decomposed = unicodedata.normalize("NFKD", valid).casefold()
    unaccented = "".join(character for character in decomposed if not unicodedata.combining(character))
    return unaccented.translate(_PLAIN_LETTERS)
