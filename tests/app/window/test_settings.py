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
        (b'{"dark": fal', Settings()),
        (b"\xff\xfe\x00", Settings()),
        (b"[1, 2]", Settings()),
        (b'{"dark": false, "mirrored": "no", "colour": 3}', Settings(dark=False)),
        (b'{"neutral": true, "stranger_rate": 1.5}', Settings(neutral=True)),
        (b'{"stranger_rate": NaN}', Settings()),
    ],
)
def test_what_is_damaged_takes_its_default(content, expected):
    save_settings(Settings())
    settings_path().write_bytes(content)
    assert load_settings() == expected


def test_settings_that_cannot_be_saved_are_only_a_warning(caplog):
    settings_path().mkdir(parents=True)
    save_settings(Settings())
    assert "not saved" in caplog.text
