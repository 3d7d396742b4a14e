"""Fills a person's page, and carries out what is asked there."""

from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from app.live.session import Session
from app.meshes import MESH_SUFFIXES, mesh_file
from app.window.tasks import Tasks
from recognition.gallery.looks import Looks, measure_looks, remove_view
from recognition.recognizer import Recognizer
from sensors.private_file import private_file
from ui import dialogs
from ui.main_window import MainWindow


class PersonEditing:
    def __init__(
        self, window: MainWindow, session: Session, tasks: Tasks, add_look: Callable[[str], None]
    ) -> None:
        self._window, self._page, self._session, self._tasks = window, window.person, session, tasks
        self._gallery, self._name = session.gallery, ""
        self._awaited: Future[Looks] | None = None
        window.people.open_button.clicked.connect(self._open)
        self._page.remove_button.clicked.connect(self._remove)
        self._page.save_button.clicked.connect(self._save_head)
        self._page.add_button.clicked.connect(self._page.accept)
        self._page.accepted.connect(lambda: add_look(self._name))
        self._page.finished.connect(self._forget)

    def _open(self) -> None:
        self._gallery = self._session.feed.gallery or self._session.gallery
        self._name = self._window.people.selected_names()[0]
        self._page.show_waiting(self._name)
        self._page.open()
        self._measure()

    def _forget(self) -> None:
        self._awaited = None
        self._page.show_looks(None)

    def _measure(self, first: Callable[[Recognizer], None] = lambda _: None) -> None:
        gallery, name = self._gallery, self._name

        def measure(recognizer: Recognizer) -> Looks:
            first(recognizer)
            return measure_looks(recognizer, gallery, name, self._session.head_model)

        self._awaited = future = self._session.with_recognizer(measure)
        self._tasks.after(
            future,
            lambda looks: self._page.show_looks(looks) if future is self._awaited else None,
            self._fail,
        )

    def _remove(self) -> None:
        gallery, looks, view = self._gallery, self._page.looks, self._page.selected()
        if looks and view and dialogs.choose(self._page, "Erase this view? That cannot be undone.", "Remove"):
            self._page.views.clearSelection()
            self._measure(lambda recognizer: remove_view(recognizer, gallery, looks, view))

    def _save_head(self) -> None:
        """A guest's too: it is their souvenir, and only written where they ask for it."""
        face, fused = self._page.looks.reconstruction if self._page.looks else None, self._page.head

        def write(path: Path) -> None:
            from recognition.fusion.solid import solid  # numba would delay the window's first paint

            assert face
            model = self._session.head_model
            mesh = solid(fused.vertices_mm, model.triangles) if fused else (face.vertices_mm, face.triangles)
            with private_file(path) as draft:
                draft.write_bytes(mesh_file(*mesh, path.suffix.lower()))

        if path := dialogs.ask_new_file(self._page, "Save the head", "head", "Meshes", MESH_SUFFIXES):
            saving = self._tasks.start(lambda: write(path))
            self._tasks.after(
                saving, lambda _: self._page.summary.say(f"The head is in {path}.", "good"), self._fail
            )

    def _fail(self, message: str) -> None:
        self._page.summary.say(message, "danger")
