"""How a rendered person comes before a camera, and the frames that this gives."""

from dataclasses import dataclass, replace

import numpy as np

from sensors.simulated.bodies.people import Person, with_fuller_cheeks
from sensors.simulated.catalogue import CAMERAS, PROCESSING
from sensors.simulated.covers.wardrobe import COVERS
from sensors.simulated.held_out.covers import HELD_OUT_COVERS
from sensors.simulated.portraits import portrait
from sensors.simulated.subjects import ENROLLMENT_POSES_DEG, SMALL_POSE_DEG
from sensors.simulated.visits import Act, Mark, Visit
from tests.benchmarks.filming import FPS, film, place_mm

VISIT_S = 30
ACT_LENGTHS_S = (3, 7)
# During a visit the distance varies by this share either way.
VISIT_SWAY = 0.15


@dataclass(frozen=True)
class Setup:
    camera: str
    distance_mm: float
    noise: float = 1.0
    """A factor on the published best case, for a camera that only adds noise."""
    cover: str | None = None
    same_cover: bool = False
    """Whether everyone wears a cover of the very same shape."""
    pitch_deg: float = 0.0
    focal: float = 1.0
    """This and the next are factors on the true values, with which the frames are read."""
    unit: float = 1.0
    cheeks_mm: float = 0.0
    kinship: float = 1.0
    """Below 1, a relative comes, whose coefficients have this correlation with the person's."""
    seconds: float = 0.0
    """0 for a still."""
    talks: bool = False
    processing: str | None = None
    fresh_speckle: bool = False

    @property
    def sensor(self):
        camera = CAMERAS[self.camera] if self.noise == 1 else CAMERAS[self.camera].noisier(self.noise)
        if self.fresh_speckle:
            camera = replace(camera, imager=replace(camera.imager, speckle_stays=False))
        return replace(camera, processing=PROCESSING[self.processing]) if self.processing else camera

    def __str__(self):
        usual = vars(Setup(self.camera, self.distance_mm))
        details = [f"{key} {value}" for key, value in vars(self).items() if value != usual[key]]
        return ", ".join([f"{self.sensor.name} at {self.distance_mm / 1000:g} m", *details])

    def person(self, subject, rng):
        own = rng.standard_normal(len(subject.coefficients))
        coefficients = self.kinship * subject.coefficients + (1 - self.kinship**2) ** 0.5 * own
        person = Person.dressed(subject.heads, coefficients, rng)
        if self.cheeks_mm:
            person = with_fuller_cheeks(person, self.cheeks_mm, rng)
        if self.cover:
            person = (COVERS | HELD_OUT_COVERS)[self.cover](
                person, np.random.default_rng(subject.seed) if self.same_cover else rng
            )
        return person

    def still(self, subject, take="probe", pose_deg=(0, 0, 0)):
        """With its own hair, clothes, cover, noise and small pose."""
        rng = subject.rng(f"{take} on {self}")
        angles_deg = rng.normal(0, SMALL_POSE_DEG, 3) + pose_deg + (0, self.pitch_deg, 0)
        person = self.person(subject, rng)
        return self._as_read(portrait(person, self.sensor, rng, self.distance_mm, tuple(angles_deg)).frame)

    def enrollment(self, subject, stills):
        return [self.still(subject, take, pose) for take, pose in enumerate(ENROLLMENT_POSES_DEG[:stills])]

    def frames(self, subject):
        """The still, or the video at 30 fps."""
        if not self.seconds:
            return [self.still(subject)]
        rng = subject.rng(f"video on {self}")
        place = place_mm(self.distance_mm, rng)
        # An act fades in and out, so it runs on beyond the clip.
        marks = [Mark(-1, place, Act.TALK if self.talks else Act.REST), Mark(self.seconds + 1, place)]
        return self._filmed(subject, marks, self.distance_mm, self.seconds, FPS, rng)

    def visit(self, subject, fps, kind=Visit):
        """30 s of resting, looking about, talking and changing distance."""
        rng = subject.rng(f"visit on {self}")
        acts, marks, time_s = rng.permutation(list(Act)), [], 0.0
        while not marks or marks[-1].time_s < VISIT_S:
            distance_mm = self.distance_mm * rng.uniform(1 - VISIT_SWAY, 1 + VISIT_SWAY)
            marks.append(Mark(time_s, place_mm(distance_mm, rng), acts[len(marks) % len(acts)]))
            time_s += rng.uniform(*ACT_LENGTHS_S)
        return self._filmed(subject, marks, self.distance_mm * (1 - VISIT_SWAY), VISIT_S, fps, rng, kind)

    def _filmed(self, subject, marks, nearest_mm, seconds, fps, rng, kind=Visit):
        rest_deg = rng.normal((0, self.pitch_deg, 0), SMALL_POSE_DEG)
        visit = kind(self.person(subject, rng), marks, tuple(rest_deg))
        return map(self._as_read, film(self.sensor, [visit], nearest_mm, seconds, rng, fps))

    def _as_read(self, frame):
        lens = frame.intrinsics
        wrong = replace(lens, fx=self.focal * lens.fx, fy=self.focal * lens.fy)
        return replace(frame, intrinsics=wrong, unit_mm=self.unit * frame.unit_mm)


@dataclass(frozen=True)
class Condition:
    enrolled_on: Setup
    probed_on: Setup
    stills: int | None = len(ENROLLMENT_POSES_DEG)
    """Of the enrollment; None for guidance."""

    def __str__(self):
        return f"{self.probed_on}; enrolled on {self.enrolled_on}"


KINECT, KINECT_2, D435 = Setup("azure-kinect", 700), Setup("kinect-v2", 700), Setup("d435", 500)
VIDEOS = (
    Condition(D435, Setup("d435", 700, seconds=1), None),
    Condition(D435, Setup("d435", 600, noise=1.5, seconds=1), None),
    Condition(D435, Setup("d435", 1000, seconds=3, talks=True), None),
    Condition(KINECT_2, Setup("kinect-v2", 1500, seconds=1)),
    Condition(KINECT, Setup("azure-kinect", 2000, seconds=1)),
)
CROSS_CAMERA = tuple(Condition(D435, Setup(name, 800, seconds=1), None) for name in ("azure-kinect", "d415"))
_COVERED = [
    replace(KINECT, cover=cover, pitch_deg=-10.0 if cover == "cap" else 0.0)
    for cover in ("lens holes", "fringe over an eye", "cap", "beard", "opaque lenses", "surgical mask")
]
COVERED = tuple(Condition(KINECT, setup) for setup in (KINECT, *_COVERED))
SHARED = tuple(
    Condition(setup, setup)
    for setup in (
        *(replace(setup, same_cover=True) for setup in _COVERED),
        *(replace(KINECT, focal=focal) for focal in (0.8, 1.2, 1.4)),
        *(replace(KINECT, unit=unit) for unit in (0.8, 1.25)),
    )
)
CHANGED = (
    Condition(KINECT, replace(KINECT, kinship=0.5)),
    Condition(KINECT, replace(KINECT, kinship=0.75)),
    Condition(KINECT, replace(KINECT, cheeks_mm=4.0)),
    Condition(KINECT, replace(KINECT, focal=1.03)),
    Condition(KINECT, replace(KINECT, focal=0.97, cheeks_mm=4.0)),
)

# The cameras that distort. Each D435 comes twice: as training may see it, and with the held-out matcher.
_TOF = Setup("azure-kinect-tof", 700)
_STEREO = [Setup(camera, 500) for camera in ("d435-stereo", "d435-held-out")]
_FILTERS = ("spatial filter", "strongest spatial filter", "held-out filter")


def _second(setup, distance_mm):
    return replace(setup, distance_mm=distance_mm, seconds=1)


STEREO = tuple(
    condition
    for d435 in _STEREO
    for condition in (
        Condition(d435, _second(d435, 500), None),
        Condition(d435, _second(d435, 700), None),
        Condition(d435, replace(d435, distance_mm=700, seconds=3), None),
        Condition(d435, replace(d435, distance_mm=900, seconds=3, talks=True), None),
        Condition(_TOF, _second(d435, 500)),
        Condition(_TOF, _second(d435, 700)),
    )
)
FRESH_SPECKLE = tuple(
    replace(row, probed_on=replace(row.probed_on, fresh_speckle=True))
    for row in STEREO
    if row.probed_on.camera == _STEREO[1].camera and row.probed_on.distance_mm > 500
    if row.probed_on.seconds == 1 or row.probed_on.talks
)
FILTERED = tuple(
    Condition(enrolled_on, replace(setup, processing=name))
    for setup, names in ((_TOF, _FILTERS), (_STEREO[1], (*_FILTERS, "viewer's filters")))
    for name in names
    for enrolled_on in (setup, replace(setup, processing=name))
)
GAPS = tuple(
    Condition(setup, replace(setup, processing=name))
    for setup in (_TOF, _STEREO[1])
    for name in (None, *(f"registered to {scale} times" for scale in (1.3, 2, 3)), "30% lost")
)
UNSEEN_COVERS = (
    *(Condition(_TOF, replace(_TOF, cover=cover)) for cover in HELD_OUT_COVERS),
    *(Condition(*[replace(_TOF, cover=cover, same_cover=True)] * 2) for cover in HELD_OUT_COVERS),
)
