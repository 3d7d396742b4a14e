"""The settings of tracking. docs/methods/tracking.md gives the rules that they belong to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackingSettings:
    search_every_frames: int = 5
    """While every face is followed, the frame is searched for newcomers this often."""
    max_step_mm: float = 120.0
    """Less than a head's width, and more than a nose moves between two frames."""
    same_head_mm: float = 60.0
    """Two fits whose noses are closer than this have settled on one head."""
    max_steps_ahead: float = 2.0
    """After dropped frames, a face is taken to have repeated its last step at most this many times."""
    jitter_mm: float = 4.0
    """A shorter step is mostly the camera's noise, and is not repeated."""
    max_gap_frames: int = 3
    """A steady template outlasts so many frames that do not join it. Then someone may have stepped in."""
    max_pause_s: float = 2.0
    """A longer gap between timestamps, or a step back in time, means a seek or another recording."""

    steady_frames: int = 4
    """A younger template may consist of unrelated stills, or be too vague to tell a swap by."""
    recent_frames: int = 15
    """Half a second of video, over which the noise that is fresh in every frame averages out."""
    earlier_frames: int = 20
    earlier_stride: int = 5
    """One in so many earlier frames stays in the template, since a head's sway averages fixed noise."""
    keyframe_period: int = 5
    """A template is pooled anew this often. Once it is full, its face is measured in full only as often."""
    settled_keyframe_period: int = 15
    """Once it has a name, or has long been nobody's."""

    gate_share: float = 0.6
    """A frame joins a template if it reaches this share of the run's usual likeness, which is a frame's
    `same_person_llr` over its information."""
    usual_likeness: tuple[float, float] = (0.5, 0.85)
    """Its limits. A run starts at the first, which suits a camera that is noisier than it seems."""
    gate_slack: float = 11.0
    """In nats. While there is no name to inherit, the gate is at least this far below the information, since
    a noisy frame's LLR swings widely as the head turns."""
    min_inheriting_llr: float = 5.0
    """Between keyframes, a named face that scores less is measured in full. Someone else reaches this with a
    chance of under 1%."""
    min_genuine_llr: float = 0.0
    """Below this the face is taken for someone else's, and its track ends."""

    lone_attempts: int = 30
    """Single frames are the noisiest. After so many without a name, only a steady template can win one."""
    keep_rate_factor: float = 10.0
    """Hysteresis: a held name is kept down to the threshold of a stranger rate this many times higher."""
    settled_unknown_frames: int = 30
    """By then the template is full, and someone who is enrolled would have shown as a near match."""

    remembered_s: float = 30.0
    remembered_tracks: int = 8
    """A face that comes back within a visit's length takes over the attempts of the last tracks like it."""

    def keep_rate(self, stranger_rate: float) -> float:
        """That whose threshold a name must reach to be kept."""
        return max(stranger_rate, min(self.keep_rate_factor * stranger_rate, 0.5))


TRACKING = TrackingSettings()
