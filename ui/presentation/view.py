"""The whole screen: a name or a prompt above the story, and a way to enroll without leaving."""

import time

from PySide6.QtCore import QRect, Qt, QTimer
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from recognition.enrollment.guided import LAST_CHECK, PROMPTS, Hint
from recognition.gallery.names import MAX_NAME_LENGTH
from recognition.tracking.identifier import FaceResult
from ui import theme, wording
from ui.panels.enroll import EnrollmentNews, EnrollPanel
from ui.presentation import story
from ui.presentation.parts import Lettering
from ui.widgets.controls import CENTRE

_SCREEN = (1920, 1080)
# Words that change faster than this cannot be read. A name never waits.
_READING_S = 0.6
# Every headline but a name is sized for the longest prompt, and the line below it for the longest hint.
_PROMPTS, _HINTS = (*PROMPTS.values(), LAST_CHECK), tuple(Hint)
_LINE_CHARACTERS = max(map(len, _HINTS))
_OUTCOME_MS = {"good": 3500, "warning": 10_000}
_NOTICE_MS = 10_000


class Presentation(QWidget):
    """It enrolls through the Enroll panel, and repeats what that says."""

    def __init__(self, opengl: bool, enroll: EnrollPanel) -> None:
        super().__init__()
        self.setAccessibleName("Presentation")
        self.setCursor(Qt.CursorShape.BlankCursor)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.story = story.Story(self, opengl)
        self.story.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.headline, self.detail = Lettering(self, bold=True), Lettering(self, tone="muted")
        self.footer, self.paragraph = Lettering(self, tone="muted"), Lettering(self, lines=2, tone="muted")
        self.name = QLineEdit(self, maxLength=MAX_NAME_LENGTH, alignment=CENTRE, placeholderText="Your name")
        self.name.setAccessibleName("Your name")
        self.name.hide()
        self.name.returnPressed.connect(self._start)
        self._enroll = enroll
        self._news: EnrollmentNews | None = None
        self._track: int | None = None
        """Of the face on screen."""
        self._subject: int | None = None
        """The track that the news is about."""
        self._verdict, self._verdict_at_s = ("", "", ""), 0.0
        self._notes: list[str] = []
        self._notice = ("", "")
        self._outcome_timer, self._notice_timer = QTimer(self, singleShot=True), QTimer(self, singleShot=True)
        self._outcome_timer.timeout.connect(lambda: self._show_enrollment(None))
        self._notice_timer.timeout.connect(lambda: self.show_notice("", ""))
        enroll.changed.connect(self._show_enrollment)

    @property
    def enrolling(self) -> bool:
        return not self.name.isHidden() or bool(self._news and self._news.under_way)

    @property
    def _is_about_another(self) -> bool:
        """A prompt is for whoever is there, but an outcome or a warning is about one person."""
        is_personal = self._news and (self._news.captured or self._news.tone)
        return bool(is_personal) and self._subject not in (None, self._track)

    def ask_name(self) -> None:
        if not self.enrolling:
            self._news = None
            self.name.clear()
            self.name.show()
            self.name.setFocus()
            self._refresh()

    def stop_asking(self) -> None:
        self.name.hide()
        self.setFocus()
        self._refresh()

    def show_verdict(self, seen: FaceResult) -> None:
        if seen.track != self._track:
            self._track, self._verdict_at_s = seen.track, 0.0
            if self._news and not self._news.under_way and self._is_about_another:
                self._news = None
            self._refresh()
        detail = wording.sureness(seen) if seen.name else wording.reason(seen)
        named = "good" in (self._verdict[2], tone := wording.tone(seen.status))
        if (named and seen.label != self._verdict[0]) or time.monotonic() > self._verdict_at_s + _READING_S:
            self.show_words(seen.label, detail, tone)

    def show_words(self, headline: str, detail: str, tone: str = "") -> None:
        if (headline, detail, tone) != self._verdict:
            self._verdict, self._verdict_at_s = (headline, detail, tone), time.monotonic()
            self._refresh()

    def show_notes(self, notes: list[str]) -> None:
        """What a visitor should know, such as that they are being recorded."""
        self._notes = notes
        self._refresh()

    def show_notice(self, text: str, tone: str) -> None:
        self._notice = " ".join(text.split()), tone
        if text:
            self._notice_timer.start(_NOTICE_MS)
        self._refresh()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.hasFocus():
            if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
                if self._news and self._news.asks_to_save and not self._is_about_another:
                    self._enroll.save_button.click()
            else:
                self.ask_name()

    def resizeEvent(self, event: QResizeEvent) -> None:
        zoom = min(self.width() / _SCREEN[0], self.height() / _SCREEN[1])
        left, top = (self.width() - zoom * _SCREEN[0]) / 2, (self.height() - zoom * _SCREEN[1]) / 2
        margin, width = (_SCREEN[0] - story.SIZE[0]) / 2, story.SIZE[0]
        for widget, y, height in (
            (self.headline, 16, 176),
            (self.name, 26, 156),
            (self.detail, 192, 76),
            (self.paragraph, 186, 104),
            (self.story, 298, story.SIZE[1]),
            (self.footer, 1032, 32),
        ):
            rectangle = left + zoom * margin, top + zoom * y, zoom * width, zoom * height
            widget.setGeometry(QRect(*map(round, rectangle)))
        colours = theme.DARK
        self.name.setStyleSheet(
            f"font-size: {max(round(110 * zoom), 1)}px; font-weight: 600; color: {colours.text}; "
            f"background: {colours.card}; border-color: {colours.accent}; border-radius: 14px;"
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), QColor(theme.STAGE))

    def _start(self) -> None:
        self._enroll.name.setText(self.name.text())
        self._enroll.start_requested.emit()
        # Later, or this same key would reach the presentation and ask for a name again.
        QTimer.singleShot(0, self, self.stop_asking)

    def _show_enrollment(self, news: EnrollmentNews | None) -> None:
        if not (self._news and self._news.captured):
            self._subject = self._track
        self._news = news if news and (news.under_way or news.tone) else None
        if news and not news.under_way and self._is_about_another:
            self._news = None
        self._outcome_timer.stop()
        if news and not news.under_way and news.tone:
            self._outcome_timer.start(_OUTCOME_MS[news.tone])
        self._refresh()

    def _refresh(self) -> None:
        (headline, detail, tone), news = self._verdict, None if self._is_about_another else self._news
        self.story.show_ring(self._enroll.ring if news and self._enroll.ring.steps else None)
        keys, detail_tone = "Enter: enroll   ·   Esc: leave", "good" if tone == "good" else ""
        if not self.name.isHidden():
            headline, detail, detail_tone, keys = "", "Type your name and press Enter", "text", "Esc: cancel"
        elif news:
            headline, tone = news.prompt, news.tone or "accent"
            detail, detail_tone = news.hint, "muted" if news.tone == "good" else "warning"
            if news.under_way:
                keys = "Ctrl+Enter: save anyway   ·   " * news.asks_to_save + "Esc: cancel"
        elif self._news:
            keys = "Someone's enrollment is not saved   ·   Esc: cancel it"
        self.headline.say(headline, tone, () if tone == "good" and not news else _PROMPTS)
        one_line = len(detail) <= _LINE_CHARACTERS
        self.detail.say(detail if one_line else "", detail_tone, _HINTS)
        self.paragraph.say("" if one_line else detail, detail_tone)
        notice, notice_tone = self._notice
        self.footer.say("   ·   ".join([*self._notes, notice or keys]), notice_tone)
