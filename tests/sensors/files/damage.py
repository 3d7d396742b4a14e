"""Damage to a file's bytes, for property tests. Every run draws the same examples."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

seeded = settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
_INSERTS = st.binary(max_size=4) | st.sampled_from(
    [b"9999999999", b"-1", b"nan", b"1e999", b"{", b"}", b"[", b"]", b'"', b"\n", b" USE a ", b"\xff" * 8]
)


@st.composite
def damaged(draw, content):
    """Bytes replaced, put in or left out, mostly in the header, and perhaps the end cut off."""
    for _ in range(draw(st.integers(1, 3))):
        place = draw(st.integers(0, 200) | st.integers(0, len(content)))
        content = content[:place] + draw(_INSERTS) + content[place + draw(st.integers(0, 8)) :]
    return content[: draw(st.none() | st.integers(0, len(content)))]
