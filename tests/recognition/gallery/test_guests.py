"""Guests, and removing one view."""

import pytest

from recognition.enrollment.views import enroll_from_frames
from recognition.errors import GalleryError, NameConflictError
from recognition.gallery import rows
from recognition.gallery.gallery import Gallery
from recognition.gallery.guests import GuestGallery
from recognition.tracking.identifier import Identifier
from tests.scripted import ANN, BOB, CAT, ScriptedRecognizer, Seen, enroll, frame_of, video


def names(gallery):
    return [person.name for person in gallery.people()]


def label(identifier, look):
    identifier.reset()
    return identifier.identify(frame_of(Seen(look))).faces[0].label


def test_guests_are_named_beside_the_enrolled_and_nothing_of_them_reaches_the_disk(tmp_path, user_folders):
    hosts = Gallery()
    enroll(hosts, Bob=BOB)
    before, gallery = hosts.path.read_bytes(), GuestGallery(hosts)
    identifier = Identifier(ScriptedRecognizer(), gallery)

    enroll(gallery, Ann=ANN, Cat=CAT)
    gallery.rename("Cat", "Kit")

    assert [label(identifier, look) for look in (ANN, BOB, CAT)] == names(gallery) == ["Ann", "Bob", "Kit"]
    for refused in (lambda: enroll(gallery, Bob=BOB), lambda: gallery.rename("Kit", "Bob")):
        with pytest.raises(NameConflictError):
            refused()
    with pytest.raises(GalleryError, match="is a guest"):
        gallery.export_to(tmp_path / "out.sqlite", ["Ann"])
    assert gallery.export_to(tmp_path / "out.sqlite") == ["Bob"]
    assert [path for path in user_folders.rglob("*") if path.is_file()] == [hosts.path]
    assert hosts.path.read_bytes() == before
    assert label(Identifier(ScriptedRecognizer(version=1), gallery), ANN) == "Ann"

    gallery.remove("Ann", "Bob")

    assert (names(gallery), names(hosts), label(identifier, ANN)) == (["Kit"], [], "Unknown")


@pytest.mark.parametrize("as_guest", [False, True])
def test_a_removed_view_is_erased_and_no_longer_matches(as_guest):
    gallery = GuestGallery(Gallery()) if as_guest else Gallery()
    both = enroll_from_frames(ScriptedRecognizer(), gallery, "Ann", video(Seen(ANN), Seen(CAT)))
    gallery.add("Ann", both.views, both.normalized_mm)
    enroll(gallery, Bob=BOB)
    identifier, (good, bad) = Identifier(ScriptedRecognizer(), gallery), gallery.views("Ann")
    assert label(identifier, ANN) == "Unknown"

    gallery.remove_view("Ann", bad, 0 * both.normalized_mm + 7)

    assert (label(identifier, ANN), label(identifier, BOB)) == ("Ann", "Bob")
    assert (gallery.people()[0].views, gallery.people()[0].normalized_mm.max()) == (1, 7)
    assert as_guest or rows.ViewRow.of(bad).pixels not in gallery.path.read_bytes()
    for view, cause in ((bad, "no longer has"), (good, "only view")):
        with pytest.raises(GalleryError, match=cause):
            gallery.remove_view("Ann", view, both.normalized_mm)
    assert len(gallery.views("Ann")) == 1
