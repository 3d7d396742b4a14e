from dataclasses import replace

import pytest

from app.window.settings import Settings, load_settings, save_settings, settings_path


def test_settings_come_back():
    assert load_settings() == Settings()
    chosen = Settings(dark=False, stranger_rate=0.001, recordings_folder="Vidéos", geometry="01ff")
    save_settings(chosen)
    assert load_settings() == chosen


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", Settings()),
        (b"\0" * 300, Settings()),
        (b'{"dark": fal', Settings()),
        (b"\xff\xfe\x00", Settings()),
        (b"[1, 2]", Settings()),
        (b"[]", Settings()),
        (b"{}", Settings()),
        (b"[" * 9999, Settings()),
        (b'{"dark": false, "guests": "yes"}', Settings(dark=False)),
        (b'{"dark": false, "gests": true}', Settings(dark=False)),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_damage_that_may_hide_guest_mode_switches_it_on_and_says_so(content, expected):
    save_settings(Settings())
    settings_path().write_bytes(content)
    said = []
    assert load_settings(said.append) == replace(expected, guests=True)
    assert ["guest mode is on" in line for line in said] == [True]


def test_a_file_that_cannot_be_opened_switches_guest_mode_on():
    settings_path().mkdir(parents=True)
    assert load_settings().guests


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b'{"guests": false, "dark": false, "mirrored": "no", "colour": 3}', Settings(dark=False)),
        (b'{"neutral": true, "stranger_rate": 1.5}', Settings(neutral=True)),
        (b'{"guests": false, "stranger_rate": NaN}', Settings()),
        ('{"guests": true}'.encode("utf-8-sig"), Settings(guests=True)),
        ('{"guests": false}'.encode("utf-16"), Settings()),
    ],
)
def test_whatever_else_is_damaged_takes_its_default(content, expected):
    save_settings(Settings())
    settings_path().write_bytes(content)
    assert load_settings(pytest.fail) == expected


def test_settings_that_cannot_be_saved_are_only_a_warning(caplog):
    settings_path().mkdir(parents=True)
    save_settings(Settings())
    assert "not saved" in caplog.text
