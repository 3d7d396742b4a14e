import gc

import pytest
from PySide6.QtCore import QCoreApplication, QEvent, Qt
from PySide6.QtTest import QTest

from app.cli.commands.gui import has_display
from app.live import session as session_module
from app.live.session import Session
from app.window.controller import Controller
from recognition.gallery.gallery import Gallery
from recognition.methods import METHODS
from tests.scripted import ScriptedRecognizer
from tests.ui.desk import CAMERA, AimedCamera, Desk


@pytest.fixture(scope="session")
def qapp_args():
    if not has_display():
        pytest.skip("needs a display; `make test` provides one")
    QCoreApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    return ["depthface"]


@pytest.fixture
def gallery():
    return Gallery()


@pytest.fixture
def scripted(monkeypatch):
    """For tests of the controls, which need faces that do exactly as they are told."""
    monkeypatch.setitem(METHODS, "deep", lambda *_: ScriptedRecognizer())


@pytest.fixture
def launch(qtbot, monkeypatch):
    """Opens the real window. The source CAMERA shows the given frames; all others are the real thing."""
    controllers, camera, open_source = [], AimedCamera(), session_module.open_source
    monkeypatch.setattr(
        session_module,
        "open_source",
        lambda spec, options: camera.opened() if spec == CAMERA else open_source(spec, options),
    )

    def launch(*frames, source=CAMERA, opengl=False, stranger_rate=None, guests=False, **options):
        camera.session = Session(**options)
        camera.show(*frames)
        controllers.append(Controller(camera.session, opengl, stranger_rate, guests))
        assert controllers[-1].encrypting.unlock()
        controllers[-1].start(source)
        QTest.qWaitForWindowExposed(controllers[-1].window)
        return Desk(qtbot, controllers[-1], camera)

    yield launch
    for controller in controllers:
        controller.window.close()
        controller.window.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    controllers.clear()
    # Left to itself, the collector might free Qt's objects on the next test's worker thread.
    gc.collect()
