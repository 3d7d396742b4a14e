import pytest

from recognition.enrollment.views import enroll_from_frames
from recognition.errors import GalleryError, NameConflictError
from recognition.gallery.gallery import Gallery, OnConflict
from recognition.gallery.names import clean_name, comparison_key
from tests.command_line import depthface
from tests.recognition.gallery.contents import contents, run_sql
from tests.scripted import ANN, CAT, ScriptedRecognizer, Seen, enroll, frame_of

INVISIBLE = "\u200b\u200c\u200d\u200e\u2060\ufeff\u00ad\u034f\u3164\u2800\ufe0f\U000e0041"


def store_as(gallery, old, new):
    """As version 0.1 would have."""
    run_sql(gallery.path, f"UPDATE people SET name = '{new}' WHERE name = '{old}'")


@pytest.mark.parametrize("mark", INVISIBLE, ids=ascii)
def test_invisible_characters_make_no_new_name(gallery, mark):
    assert clean_name(f"{mark} Ann{mark} {mark}") == "Ann"
    for unfit in (mark, f"Unknown{mark}", f"un{mark}known"):
        with pytest.raises(GalleryError):
            clean_name(unfit)
    for twin in (f"Ann{mark}", f"A{mark}nn"):
        with pytest.raises(NameConflictError):
            gallery.rename("Bob", twin)
    enroll(gallery, **{f"A{mark}nn": CAT})
    assert [(person.name, person.views) for person in gallery.people()] == [("Ann", 2), ("Bob", 1)]


@pytest.mark.parametrize(
    "name",
    [
        "\u0639\u0644\u06cc\u200c\u0631\u0636\u0627",
        "\u0dc1\u0dca\u200d\u0dbb\u0dd3",
        "\u0d30\u0d3e\u0d2e\u0d28\u0d4d\u200d",
        "\U0001f469\u200d\U0001f4bb",
        "\U0001f3f3\ufe0f\u200d\U0001f308",
        "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
    ],
    ids=["Persian", "Sinhala", "Malayalam", "emoji", "emoji with a selector", "flag"],
)
def test_joiners_that_change_what_is_drawn_are_part_of_the_name(name):
    assert clean_name(name) == name
    assert comparison_key(name) != comparison_key("".join(filter(str.isprintable, name)))


@pytest.mark.parametrize("stored", ["Bob\u200b", "Unknown\u200b", "\u3164", "Ann\u200b"], ids=ascii)
def test_a_name_stored_with_invisible_characters_stays_usable(gallery, tmp_path, stored):
    store_as(gallery, "Bob", stored)
    gallery.export_to(tmp_path / "export")
    copy = Gallery(tmp_path / "copy")
    copy.import_from(tmp_path / "export")
    assert contents(copy) == contents(gallery)
    copy.rename(stored, "Cat")
    assert list(contents(copy)) == ["Ann", "Cat"]

    escaped = ascii(stored)[1:-1]
    assert escaped in depthface("people", "list", "--gallery", str(gallery.path)).stdout
    depthface("people", "remove", escaped, "--gallery", str(gallery.path))
    assert list(contents(gallery)) == ["Ann"]


def test_the_plain_spelling_finds_a_stored_name_unless_that_is_ambiguous(gallery):
    store_as(gallery, "Ann", "Ann\u200b")
    enrollment = enroll_from_frames(ScriptedRecognizer(), gallery, "Ann", [frame_of(Seen(CAT))])
    assert "earlier views" in enrollment.warnings[0]
    assert len(gallery.views("Ann")) == 1
    store_as(gallery, "Bob", "Ann\u2060")
    with pytest.raises(GalleryError, match=r"Ann\\u200b.*Ann\\u2060"):
        gallery.remove("Ann")


def test_an_import_sees_through_invisible_characters_but_merges_no_two_arrivals(gallery, tmp_path):
    other = Gallery(tmp_path / "other")
    enroll(other, Cat=CAT)
    store_as(other, "Cat", "Ann\u200b")
    with pytest.raises(NameConflictError):
        gallery.import_from(other.path)
    enroll(other, Dee=ANN)
    store_as(other, "Dee", "Ann")
    report = gallery.import_from(other.path, OnConflict.MERGE)
    assert (report.added, report.merged) == (("Ann\u200b",), ("Ann",))
