"""Presentation mode, from the keyboard alone."""

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtGui import QFontMetrics
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication

from recognition.enrollment.guided import PROMPTS
from recognition.face import Status
from tests.scripted import ANN, BOB, CAT, STRANGER, Seen, blend, enroll, frame_of
from tests.ui.desk import changed_share, looking_about, pixels, stone_and_slate

pytestmark = pytest.mark.usefixtures("scripted")


def present(desk, size=(1920, 1080)):
    desk.press("F11")
    assert desk.window.isFullScreen()
    desk.window.resize(*size)  # as a window manager would
    desk.until(lambda: desk.window.presentation.size().toTuple() == size)
    return desk.window.presentation


def type_name(desk, name):
    desk.press("Return")
    QTest.keyClicks(desk.window.focusWidget(), name)
    desk.press("Return")


def test_f11_tells_the_story_without_controls_and_esc_leaves(launch, gallery):
    enroll(gallery, Ann=ANN, Bob=BOB)
    desk = launch(frame_of())
    window, show = desk.window, present(desk)
    story = show.story
    desk.reads(show.headline, "Step up to the camera")
    assert not any(one.isVisible() for one in (window.menuBar(), *window.findChildren(QAbstractButton)))

    desk.camera.show(frame_of(Seen(ANN)))

    desk.reads(show.headline, "Ann")
    desk.reads(story.match_name, "Ann")
    assert [title.text() for title in story.titles] == [
        "Measured depth",
        "HHA image",
        "3D reconstruction",
        "Normalized depth",
    ]
    desk.until(lambda: story.face_view.bust and not story.encoded.image.isNull())
    assert pixels(story.encoded.image)[0, 0].tolist() == [1, 2, 3]
    for picture in (story.depth_view, story.face_view, story.normalized, story.match):
        desk.until(lambda picture=picture: pixels(picture).max() > 120)

    desk.camera.show(frame_of(Seen(STRANGER)))
    desk.reads(show.headline, "Unknown")
    desk.reads(story.match_name, "No match")
    assert story.match.image.isNull()
    desk.camera.show(frame_of(Seen(ANN, problem=Status.TOO_FAR)))
    desk.reads(show.detail, "Come closer")

    desk.press("Esc")

    assert (window.isFullScreen(), window.menuBar().isVisible(), show.isVisible()) == (False, True, False)
    desk.sees("Too far away")


@pytest.mark.parametrize("size", [(1920, 1080), (1366, 768)])
def test_names_and_prompts_are_large_and_whole(launch, size):
    headline = present(launch(frame_of()), size).headline
    for text, least_share in (
        ("Maria Fernandez", 1 / 12),
        *((prompt, 1 / 20) for prompt in PROMPTS.values()),
    ):
        headline.say(text)
        metrics = QFontMetrics(headline.fitted_font())
        assert metrics.capHeight() >= least_share * size[1]
        assert metrics.horizontalAdvance(text) <= headline.width()


@pytest.mark.parametrize(
    ("likeness", "words", "odds"),
    [(0.83, "● ● ○ ○  Fairly sure", "1 in 100 "), (0.95, "● ● ● ○  Sure", "1 in 1,000 ")],
)
def test_how_sure_is_the_strictest_rate_that_the_score_passes(launch, gallery, likeness, words, odds):
    enroll(gallery, Ann=ANN)
    desk = launch(frame_of(Seen(blend(ANN, likeness))))
    desk.reads(desk.window.face.reason, words)
    assert "0." not in desk.window.face.reason.text()
    show = present(desk)
    desk.reads(show.detail, words)
    desk.reads(show.story.odds, odds)


def test_a_visitor_is_enrolled_without_leaving(launch, gallery):
    desk = launch(frame_of(Seen(CAT)))
    show = present(desk)
    desk.reads(show.headline, "Unknown")
    type_name(desk, "Nobody")
    desk.reads(show.headline, "your left")
    desk.press("Esc")
    desk.reads(show.headline, "Unknown")

    type_name(desk, "Mel Fenn")
    desk.reads(show.headline, "your left")
    assert show.story.ring.isVisible()
    desk.camera.show(*looking_about(CAT))

    desk.reads(show.headline, "Mel Fenn is enrolled")
    assert [person.name for person in gallery.people()] == ["Mel Fenn"]
    desk.reads(show.story.match_name, "Mel Fenn")
    assert desk.window.presenting


@pytest.mark.parametrize(("look", "name", "saved"), [(ANN, "Twin", True), (-ANN, "Ann", False)])
def test_a_warning_can_be_overruled_but_nobody_is_merged_into_a_namesake(launch, gallery, look, name, saved):
    enroll(gallery, Ann=ANN)
    desk = launch(*looking_about(look))
    show, before = present(desk), gallery.revision()
    desk.until(lambda: desk.session.feed.result)
    type_name(desk, name)
    desk.reads(show.headline, "Not saved yet")
    assert ("save anyway" in show.footer.text()) == saved

    desk.press("Ctrl+Return")

    desk.reads(show.headline, "is enrolled" if saved else "Not saved yet")
    assert (gallery.revision() != before) == saved


def test_a_source_without_a_picture_says_why(launch):
    desk = launch(source="absent.mkv")
    show = present(desk)
    desk.reads(show.headline, "no picture")
    desk.until(lambda: "no such file" in show.detail.text() + show.paragraph.text())


def test_the_picture_follows_the_face_until_that_is_switched_off(launch):
    desk = launch(frame_of(Seen(ANN, x=100)))
    view = present(desk).story.depth_view

    def box():
        return view.faces and view.box_of(view.faces[0])

    desk.until(lambda: box() and abs(box().center().x() - view.width() / 2) < 10)
    followed = pixels(view)
    desk.press("F")
    desk.until(lambda: view.width() / 2 - box().center().x() > 100)
    assert changed_share(followed, pixels(view)) > 0.01


def test_a_face_that_is_not_judged_gets_only_a_guessed_head(launch, gallery):
    enroll(gallery, Ann=ANN)
    desk = launch(frame_of(Seen(STRANGER, quality=0.1)))
    story = present(desk, (960, 540)).story
    desk.reads(story.match_name, "Not judged")
    desk.reads(story.captions[2], "Too little seen")
    desk.until(lambda: stone_and_slate(pixels(story.face_view))[1] > 5000)
    assert stone_and_slate(pixels(story.face_view))[0] < 100
    assert story.normalized.image.isNull()

    desk.camera.show(frame_of(Seen(STRANGER)))

    desk.reads(story.match_name, "No match")
    desk.until(lambda: not story.normalized.image.isNull())


def test_two_people_stand_out_in_the_largest_picture(launch):
    desk = launch(frame_of(Seen(ANN, x=55), Seen(BOB, x=105)))
    story = present(desk, (1366, 768)).story
    view = story.depth_view
    assert view.width() > 1.4 * max(one.width() for one in (story.face_view, story.encoded, story.match))
    desk.until(lambda: len(view.faces) == 2 and all(view.box_of(one).width() > 90 for one in view.faces))
    assert all(view.rect().contains(view.box_of(one).toRect()) for one in view.faces)


def test_prompts_keep_one_size(launch):
    desk = launch(frame_of())
    show, sizes = present(desk, (1366, 768)), set()
    desk.until(lambda: desk.session.feed.result)
    type_name(desk, "Ann")
    for shown, prompt in (([], "straight"), ([Seen(ANN)], "your left"), ([Seen(ANN, yaw=20)], "your right")):
        desk.camera.show(frame_of(*shown))
        desk.reads(show.headline, prompt)
        sizes.add(show.headline.fitted_font().pixelSize())
    assert len(sizes) == 1


@pytest.mark.parametrize(("look", "news"), [(CAT, "Sam is enrolled"), (ANN, "Not saved yet")])
def test_news_of_one_person_stands_over_nobody_else(launch, gallery, look, news):
    enroll(gallery, Ann=ANN, Bob=BOB)
    desk = launch(*looking_about(look))
    show = present(desk, (960, 540))
    desk.until(lambda: desk.session.feed.result)
    type_name(desk, "Sam")
    desk.reads(show.headline, news)
    before = gallery.revision()

    desk.camera.show(frame_of(Seen(BOB)))

    desk.reads(show.story.match_name, "Bob")
    assert (show.headline.text(), show.story.ring.isVisible()) == ("Bob", False)
    desk.press("Ctrl+Return")
    desk.qtbot.wait(100)
    assert gallery.revision() == before


def test_a_friend_beside_the_visitor_is_neither_in_the_way_nor_enrolled(launch, gallery):
    poses = ((0, 0), (20, 0), (-20, 0), (0, 15), (0, -15))
    friend = Seen(BOB, x=40, z=600)
    desk = launch(
        *(frame_of(Seen(CAT, yaw=yaw, pitch=pitch), friend) for yaw, pitch in poses for _ in range(8))
    )
    show = present(desk, (960, 540))
    desk.until(lambda: desk.session.feed.result)
    type_name(desk, "Sam")
    desk.reads(show.headline, "Sam is enrolled")
    desk.reads(show.story.match_name, "Sam")
    assert all(view.embeddings["scripted-0"] @ CAT > 0.9 for view in gallery.views("Sam"))


def test_a_name_is_not_sure_while_a_twin_passes_too(launch, gallery):
    enroll(gallery, Ann=ANN, Twin=blend(ANN, 0.95))
    desk = launch(frame_of(Seen(ANN)))
    desk.reads(desk.window.face.reason, "Not sure")
    show = present(desk, (960, 540))
    desk.reads(show.detail, "Not sure")
    desk.reads(show.story.odds, "Someone else")


def test_a_visitor_s_keys_open_no_dialog(launch):
    desk = launch(frame_of(Seen(ANN)))
    present(desk, (960, 540))
    opened, timer = [], QTimer(interval=10)
    timer.timeout.connect(
        lambda: (box := QApplication.activeModalWidget()) and (opened.append(box), box.reject())
    )
    timer.start()
    for action in desk.window.actions():
        if (keys := action.shortcut().toString()) not in (
            "",
            "Esc",
            "F11",
            "Ctrl+Q",
            "Ctrl+D",
            "Ctrl+R",
            "Ctrl+T",
        ):
            desk.press(keys)
    desk.qtbot.wait(50)
    assert (opened, desk.window.acceptDrops()) == ([], False)
    desk.window.present(False)
    desk.press("Ctrl+O")
    assert len(opened) == 1
