"""The `depthface` command."""

import atexit
import ctypes
import gc
import logging
import os
import sys
from typing import Any

import click

from app.cli.commands.compare import compare
from app.cli.commands.devices import devices
from app.cli.commands.enroll import enroll
from app.cli.commands.evaluate import evaluate
from app.cli.commands.gui import gui, has_display
from app.cli.commands.identify import identify
from app.cli.commands.people import people
from app.cli.commands.reconstruct import reconstruct
from app.cli.commands.record import record
from app.cli.commands.simulate import simulate
from app.cli.commands.train import train
from app.cli.commands.visits import visits
from app.cli.commands.watch import watch
from app.cli.options import models_option
from app.cli.terminal import WarningHandler, say_error
from sensors.errors import DepthFaceError

# At Python's default, collecting among the libraries' new objects takes a tenth of a short command.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000
_NO_VISUAL_CPP = (
    "Microsoft's Visual C++ Redistributable is missing; install it from "
    "https://aka.ms/vs/17/release/vc_redist.x64.exe"
)


def _lacks_visual_cpp() -> bool:
    """ONNX Runtime, torch and numba load these on Windows, and none of them brings a copy."""
    try:
        for library in ("msvcp140", "msvcp140_1"):
            ctypes.CDLL(library)
    except OSError:
        return sys.platform == "win32"
    return False


class _Program(click.Group):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        """As the process's own program, ahead of numpy's import."""
        if "OMP_NUM_THREADS" not in os.environ:
            # Or each copy of OpenBLAS starts threads that spin while the rest loads, and are never used.
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        # The last collection would only free memory that is about to go anyway.
        atexit.register(gc.freeze)
        return super().__call__(*arguments, **options)

    def main(self, *arguments: Any, **options: Any) -> Any:
        """On Windows click expands wildcards itself, even quoted ones. These commands need theirs whole."""
        options["windows_expand_args"] = sys.argv[1:2] not in ([evaluate.name], [people.name])
        return super().main(*arguments, **options)

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The cameras are looked up only now, since that imports numpy."""
        from sensors.cameras.registry import FAMILIES
        from sensors.opening import IMAGE_SUFFIXES, RECORDING_SUFFIXES, SCAN_SUFFIXES

        super().format_help_text(ctx, formatter)
        formatter.write_paragraph()
        with formatter.indentation():
            formatter.write_text(
                f"A SOURCE is {', '.join(family.syntax for family in FAMILIES.values())}, demo, "
                f"a recording ({', '.join(RECORDING_SUFFIXES)}), "
                f"a depth image ({', '.join(IMAGE_SUFFIXES)}), "
                f"a folder of depth images, or a scan ({', '.join(SCAN_SUFFIXES)})."
            )

    def invoke(self, ctx: click.Context) -> Any:
        """What the user can mend is one line and exit status 1. Only a bug shows a traceback."""
        log, handler = logging.getLogger("recognition"), WarningHandler()
        log.addHandler(handler)
        try:
            return super().invoke(ctx)
        except DepthFaceError as error:
            say_error(error)
            ctx.exit(1)
        except (ImportError, OSError) as error:
            if _lacks_visual_cpp():
                raise click.ClickException(_NO_VISUAL_CPP) from error
            raise
        finally:
            log.removeHandler(handler)


@click.group(
    "depthface",
    cls=_Program,
    commands=[
        compare,
        devices,
        enroll,
        evaluate,
        gui,
        identify,
        people,
        reconstruct,
        record,
        simulate,
        train,
        visits,
        watch,
    ],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="depthface")
@models_option
@click.pass_context
def main(ctx: click.Context, models: str | None) -> None:
    """Identify people from depth alone.

    Without a command it opens the window or, where there is no display, runs the demo in the terminal.
    """
    if ctx.invoked_subcommand is not None:
        if models is not None:
            raise click.UsageError(
                f"--models goes after the command: depthface {ctx.invoked_subcommand} --models DIR"
            )
        return
    if has_display():
        # Parsed as if typed, since `ctx.invoke` would pass the defaults on without their callbacks.
        with gui.make_context(gui.name, [] if models is None else ["--models", models], ctx) as typed:
            gui.invoke(typed)
    else:
        from app.cli.terminal_demo import run_terminal_demo

        run_terminal_demo(models)
