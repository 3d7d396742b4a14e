"""The pages' links lead somewhere, and their cameras are the registry's."""

import re
from pathlib import Path

from scripts import camera_table
from sensors.cameras.registry import FAMILIES

ROOT = Path(__file__).parents[1]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_names_a_file_and_a_heading_that_exist():
    broken = []
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
        for path, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
        ):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_camera_table_is_the_registrys_and_says_how_each_was_tested():
    page = camera_table.PAGE.read_text("utf-8")
    assert camera_table.table() in page, "run python -m scripts.camera_table"
    tested = page.partition("## How each was tested")[2].partition("\n## ")[0]
    assert [kind for kind in FAMILIES if f"`{kind}`" not in tested] == []
