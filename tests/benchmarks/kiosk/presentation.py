"""The window's benchmark in presentation mode at 1920x1080, with the rate of the 3D head too.

xvfb-run -a -s "-screen 0 1920x1080x24" python -m tests.benchmarks.kiosk.presentation [OPTIONS OF window.py]
"""

import itertools
import statistics
import time

from tests.benchmarks import window

SIZE_PX = (1920, 1080)
# By then the head has filled in.
LOOKED_ABOUT_FRAMES = 210


class PresentationProbe(window.Probe):
    def install(self):
        from ui.main_window import MainWindow
        from ui.widgets.face_view import SoftwareCanvas

        super().install()
        self.heads = []
        show, draw = MainWindow.show, SoftwareCanvas.draw
        # Without a window manager, full screen does not change the size.
        MainWindow.show = lambda shown: (shown.present(True), shown.resize(*SIZE_PX), show(shown))
        SoftwareCanvas.draw = lambda canvas, mesh: (draw(canvas, mesh), self.head_drawn(canvas))

    def head_drawn(self, canvas):
        assert canvas.window().size().toTuple() == SIZE_PX
        self.heads.append((time.time(), time.process_time(), self.paints and self.paints[-1][2]))

    def is_posing(self, shown):
        is_alone = all(faces == 1 for *_, faces in self.paints[-LOOKED_ABOUT_FRAMES:])
        return is_alone and shown.presentation.story.match_name.text() == "Demo C"

    def report(self):
        super().report()
        steps = [(b[0] - a[0], b[1] - a[1]) for a, b in itertools.pairwise(self.heads) if a[2] == b[2] == 1]
        wall_s, cpu_s = map(statistics.mean, zip(*steps, strict=True))
        print(
            f"3D head with one face    {1 / wall_s:6.1f} fps, at {1000 * cpu_s:.0f} ms of CPU for all threads"
        )


if __name__ == "__main__":
    window.main(PresentationProbe, __spec__.name)
