"""What a simulated surface is made of, as far as a depth camera or a skin label can tell."""

from enum import IntEnum


class Material(IntEnum):
    OTHER = 0
    SKIN = 1
    """Bare skin of the head. A hand is not the face, and counts as OTHER."""
    HAIR = 2
    """It scatters light, so its depth is noisy and patchy."""
    ABSORBING = 3
    """It returns nothing, like a lens that mirrors the light away."""
