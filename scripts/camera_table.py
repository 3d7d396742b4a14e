"""Rewrites the table of camera families in docs/cameras.md from the registry."""

import re
from pathlib import Path

from sensors.cameras.registry import FAMILIES

PAGE = Path(__file__).resolve().parents[1] / "docs" / "cameras.md"
_HEAD = "| Family | SOURCE | SDK | Modes, the default first | Near limit |"


def table() -> str:
    lines = [_HEAD, "|---" * 5 + "|"]
    for family in FAMILIES.values():
        modes = "; ".join(
            text if name in text else f"`{name}`, {text}" for name, text in family.modes.items()
        )
        cells = family.title, f"`{family.syntax}`", family.sdk, modes or "Those that it lists"
        lines.append(f"| {' | '.join(cells)} | {family.near_limit} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    text = PAGE.read_text("utf-8")
    PAGE.write_text(re.sub(rf"{re.escape(_HEAD)}\n(\|.*\n)*", lambda old: table(), text), "utf-8")
