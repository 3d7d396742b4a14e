"""What a person may be called."""

import unicodedata

from recognition.errors import GalleryError

MAX_NAME_LENGTH = 100
UNKNOWN_LABEL = "Unknown"
# Controls, lone surrogates, line breaks and direction overrides would let a name rewrite the text around it.
_REFUSED_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_REFUSED_DIRECTIONS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def is_plain(character: str) -> bool:
    return (
        unicodedata.category(character) not in _REFUSED_CATEGORIES
        and unicodedata.bidirectional(character) not in _REFUSED_DIRECTIONS
    )


def spelled_out(text: str) -> str:
    """With every character that is not plain written as its escape."""
    return "".join(character if is_plain(character) else ascii(character)[1:-1] for character in text)


def clean_name(text: str) -> str:
    """The name as it is stored: trimmed, with accents composed so that macOS folders match typed names."""
    name = unicodedata.normalize("NFC", text).strip()
    if all(character.isspace() or unicodedata.category(character) == "Cf" for character in name):
        raise GalleryError("The name is empty; type at least one character.")
    if len(name) > MAX_NAME_LENGTH:
        raise GalleryError(f"The name has {len(name)} characters; use at most {MAX_NAME_LENGTH}.")
    if not all(map(is_plain, name)):
        raise GalleryError(f"The name {name!r} holds a control character; use plain text on one line.")
    if name.casefold() == UNKNOWN_LABEL.casefold():
        raise GalleryError(f"'{name}' is the label for strangers; choose another name.")
    return name
