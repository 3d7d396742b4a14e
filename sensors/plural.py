"""A number with its noun. It imports nothing, since the command line needs it for `--help` too."""


def count(number: int, one: str, many: str = "") -> str:
    return f"{number} {one if number == 1 else many or one + 's'}"
