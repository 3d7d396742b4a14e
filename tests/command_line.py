"""Running `depthface` inside the test's own process."""

import json

from click.testing import CliRunner

from app.cli import main


def depthface(*arguments, status=0):
    """An exception that would have been a traceback is raised."""
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def identified(*arguments, status=0):
    """The frames that `identify --json` prints."""
    lines = depthface("identify", *arguments, "--json", status=status).stdout.splitlines()
    return [json.loads(line) for line in lines]
