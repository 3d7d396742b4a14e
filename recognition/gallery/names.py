"""What a person may be called, and which spellings are the same name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from recognition.errors import GalleryError

MAX_NAME_LENGTH = 100
# A message lists no more names than this.
MAX_LISTED = 5
UNKNOWN_LABEL = "Unknown"
# Controls, lone surrogates, line breaks and direction overrides would let a name rewrite the text around it.
_REFUSED_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_REFUSED_DIRECTIONS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}

_JOINERS = "\u200c\u200d"
# Variation selectors, and the tags that spell a regional flag.
_MODIFIERS = "\u180b-\u180f\ufe00-\ufe0f\U000e0020-\U000e007f\U000e0100-\U000e01ef"
# Unicode's other default-ignorable code points, the annotation marks, and the blank Braille cell.
_BLANKS = (
    "\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\u2800\u3164\ufeff"
    "\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e001f\U000e0080-\U000e00ff"
    "\U000e01f0-\U000e0fff"
)
_BLANK = re.compile(f"[{_BLANKS}]")
_INVISIBLE_RUN = re.compile(f"[{_BLANKS}{_JOINERS}{_MODIFIERS}]+")
_VIRAMA_CLASS = 9


def is_plain(character: str) -> bool:
    return (
        unicodedata.category(character) not in _REFUSED_CATEGORIES
        and unicodedata.bidirectional(character) not in _REFUSED_DIRECTIONS
    )


def spelled_out(text: str) -> str:
    """With every character that is not plain written as its escape."""
    return "".join(character if is_plain(character) else ascii(character)[1:-1] for character in text)


def listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    rest = len(distinct) - MAX_LISTED
    return ", ".join(distinct[:MAX_LISTED]) + (f" and {rest} more" if rest > 0 else "")


def clean_name(text: str) -> str:
    """The name as it is stored: trimmed, and without the invisible characters that no script needs.

    Accents are composed, so that macOS folders match typed names.
    """
    check_text(text.strip())
    name = unicodedata.normalize("NFC", _INVISIBLE_RUN.sub(_needed, _BLANK.sub("", text))).strip()
    check_text(comparison_key(name))
    return name


def check_text(name: str) -> None:
    """The rules that every version has applied, and so all that an imported name must meet."""
    if all(character.isspace() or unicodedata.category(character) == "Cf" for character in name):
        raise GalleryError("The name is empty; type at least one visible character.")
    if name.strip().casefold() == UNKNOWN_LABEL.casefold():
        raise GalleryError(f"'{name}' is the label for strangers; choose another name.")
    if (length := len(unicodedata.normalize("NFC", name))) > MAX_NAME_LENGTH:
        raise GalleryError(f"The name has {length} characters; use at most {MAX_NAME_LENGTH}.")
    if not all(map(is_plain, name)):
        raise GalleryError(f"The name {name!r} holds a control character; use plain text on one line.")


def comparison_key(name: str) -> str:
    """Equal for names that differ only in what cannot be seen."""
    if not name.isascii():
        name = unicodedata.normalize("NFC", _INVISIBLE_RUN.sub(_shaping, name))
    return " ".join(name.split())


def unambiguous(name: str) -> str:
    """With the invisible characters that `clean_name` drops written as escapes, for telling names apart."""
    return name if name.isascii() else _INVISIBLE_RUN.sub(_escaped, name)


class StoredNames:
    """Finds a typed name among a gallery's. Version 0.1 stored names with any invisible characters."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_key: dict[str, list[str]] = defaultdict(list)
        self._by_escapes: dict[str, str] = {}
        for name in names:
            self._by_key[comparison_key(name)].append(name)
            self._by_escapes[unambiguous(name)] = name

    def alike(self, text: str) -> list[str]:
        return self._by_key.get(comparison_key(text), [])

    def find(self, text: str) -> str | None:
        """The name with this exact or escaped spelling, or else the only one that looks the same."""
        spelling, alike = unicodedata.normalize("NFC", text).strip(), self.alike(text)
        if spelling in alike:
            return spelling
        if spelling in self._by_escapes:
            return self._by_escapes[spelling]
        if len(alike) > 1:
            choices = ", ".join(f"'{unambiguous(name)}'" for name in alike)
            raise GalleryError(f"Several names look like '{text}'; give one of {choices}, and rename it.")
        return alike[0] if alike else None


def _neighbours(run: re.Match[str]) -> tuple[str, str]:
    """The characters before and after; a space at either end of the text."""
    return run.string[: run.start()][-1:] or " ", run.string[run.end() :][:1] or " "


def _needed(run: re.Match[str]) -> str:
    """Joiners stay inside a word or after a virama, and modifiers after a character that has variants."""
    before, after = _neighbours(run)
    if before.isspace() or (after.isspace() and before.isascii()):
        return ""
    ends_word = after.isspace() and unicodedata.combining(before) != _VIRAMA_CLASS
    return run[0].rstrip(_JOINERS) if ends_word else run[0]


def _escaped(run: re.Match[str]) -> str:
    return run[0] if run[0] == _needed(run) and not _BLANK.search(run[0]) else ascii(run[0])[1:-1]


def _shaping(run: re.Match[str]) -> str:
    """The joiners and tags that change what is drawn: in Arabic script, after a virama, and in emoji."""
    before, _ = _neighbours(run)
    shapes = not before.isascii() and (
        unicodedata.bidirectional(before) == "AL"
        or unicodedata.combining(before) == _VIRAMA_CLASS
        or unicodedata.category(before) in ("So", "Sk")
    )
    kept = _BLANK.sub("", _needed(run)) if shapes else ""
    return "".join(character for character in kept if unicodedata.category(character) == "Cf")
