import ctypes
import sys

import pytest

from app.cli.commands.devices import devices
from tests.command_line import depthface


def refuse(error):
    def refusing(*arguments, **options):
        raise error

    return refusing


@pytest.mark.parametrize("error", [ImportError("DLL load failed"), OSError("Error loading c10.dll")])
def test_only_windows_without_the_redistributable_is_told_to_install_it(error, monkeypatch):
    monkeypatch.setattr(devices, "callback", refuse(error))
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(ctypes, "CDLL", lambda name: None)
    with pytest.raises(type(error)):
        depthface("devices")
    monkeypatch.setattr(ctypes, "CDLL", refuse(FileNotFoundError()))
    (line,) = depthface("devices", status=1).stderr.splitlines()
    assert "Visual C++ Redistributable" in line
