"""Who gets a name under each condition: the person, and the same frames as a stranger's."""

import re
from collections import Counter
from dataclasses import replace

from recognition.enrollment.views import enroll_from_frames
from recognition.errors import EnrollmentError
from recognition.tracking.identifier import Identifier
from recognition.tracking.visits import VisitTracker
from tests.benchmarks.rendered import conditions
from tests.benchmarks.rendered.bench import FIRST_STRANGER, PEOPLE, LoadedGallery

VISITORS = 25
# Each stranger meets this many galleries of one.
LONE_HOSTS = 2


def video(bench):
    """Noisy and distant cameras. A person counts as named on the clip's last frame."""
    _report(bench, conditions.VIDEOS)


def cross_camera(bench):
    """Enrolled on one camera, and a second of video on another."""
    _report(bench, conditions.CROSS_CAMERA)


def covered(bench):
    """Enrolled bare-faced, and one still in a cover."""
    _report(bench, conditions.COVERED)


def shared(bench):
    """The enrolled and the probe share a cover of the very same shape, or a wrong calibration."""
    _report(bench, conditions.SHARED)


def changed(bench):
    """Relatives, who should not get the name, and changes that should not lose it."""
    _report(bench, conditions.CHANGED)


def stereo(bench):
    """A D435 that matches dots, with people enrolled on it or on a Kinect."""
    _report(bench, conditions.STEREO)


def fresh_speckle(bench):
    """The held-out D435, were its speckle to change on a head from frame to frame."""
    _report(bench, conditions.FRESH_SPECKLE)


def filtered(bench):
    """One still goes through a filter, and then the enrollment too."""
    _report(bench, conditions.FILTERED)


def gaps(bench):
    """One still: clean, registered to a larger colour picture, or with pixels lost."""
    _report(bench, conditions.GAPS)


def unseen_covers(bench):
    """Covers that training never sees: on the probe alone, and then of the very same shape on everyone."""
    _report(bench, conditions.UNSEEN_COVERS)


def visits(bench):
    """Strangers turn, talk and change distance for 30 s, under each condition."""
    _report_visits(bench, (*conditions.VIDEOS, *conditions.COVERED, *conditions.SHARED))


def distorted_visits(bench):
    """Such visits under the conditions of the parts stereo, filtered, gaps and unseen-covers."""
    rows = (*conditions.STEREO, *conditions.FILTERED, *conditions.GAPS, *conditions.UNSEEN_COVERS)
    _report_visits(bench, rows)


def mixed_enrollment(bench):
    """Two stills under one name: of two people, which should be refused, and of one, which should not."""
    count = bench.options.scaled(PEOPLE)
    tally = sum(bench.run(_pairs, range(count)), Counter())
    print(
        f"  refused: {tally['two']} of {count} pairs of two people, {tally['one']} of {count} of one person"
    )


class SharedAnalysis:
    """Lets several identifiers see one frame for the cost of one, for as long as their tracks agree."""

    def __init__(self, recognizer):
        self._recognizer, self._frame, self._found = recognizer, None, {}

    def __getattr__(self, name):
        return getattr(self._recognizer, name)

    def detect(self, frame, taken=()):
        return self._shared("detect", frame, taken, [face.nose_mm for face in taken])

    def follow(self, frame, previous, recheck=False):
        return self._shared("follow", frame, previous, [one.face.nose_mm for one in previous], recheck)

    def follow_motion(self, frame, previous):
        return self._shared("follow_motion", frame, previous, [one.face.nose_mm for one in previous])

    def _shared(self, method, frame, earlier, noses_mm, *more):
        if frame is not self._frame:
            self._frame, self._found = frame, {}
        if (key := (method, *noses_mm, *more)) not in self._found:
            self._found[key] = getattr(self._recognizer, method)(frame, earlier, *more)
        return self._found[key]


def _report(bench, rows):
    count = bench.options.scaled(PEOPLE)
    for condition in rows:
        if not re.search(bench.options.rows, str(condition)):
            continue
        own = bench.gallery(condition.enrolled_on, count, condition.stills)
        others = bench.gallery(condition.enrolled_on, count, condition.stills or 5, FIRST_STRANGER)
        tally = sum(bench.run(_probes, range(count), own, others, condition.probed_on), Counter())
        unnamed = {key.removeprefix("as "): n for key, n in tally.most_common() if key.startswith("as ")}
        print(f"  {condition}")
        print(
            f"    named {tally['right'] / count:.1%} of {count}, {tally['wrong']:d} wrongly; else {unnamed}"
        )
        print(f"    rank-1 {tally['first'] / count:.1%}; {_strangers(tally, count)}", flush=True)
        if condition.probed_on.seconds >= 3:
            print(f"    strangers whom watch reports: {tally['reported']} of {count}")


def _report_visits(bench, rows):
    options, total = bench.options, Counter()
    for number, condition in enumerate(rows):
        if not re.search(options.rows, str(condition)):
            continue
        gallery = bench.gallery(condition.enrolled_on, options.scaled(PEOPLE), condition.stills)
        first, count = 2 * FIRST_STRANGER + 1000 * number, options.scaled(VISITORS)
        setup = replace(condition.probed_on, seconds=0, talks=False)
        tally = sum(bench.run(_visits, range(first, first + count), gallery, setup), Counter())
        print(f"  {setup}; enrolled on {condition.enrolled_on}\n    {_strangers(tally, count)}", flush=True)
        total += tally + Counter(visits=count)
    print(f"  all\n    {_strangers(total, total['visits'])}")


def _strangers(tally, count):
    return (
        f"strangers named: {tally['crowd']:d} of {count} by the whole gallery, "
        f"{tally['lone']} of {LONE_HOSTS * count} by a gallery of one"
    )


def _lone_identifiers(recognizer, gallery, index):
    names = list(gallery.loaded)
    hosts = [names[(LONE_HOSTS * index + turn) % len(names)] for turn in range(LONE_HOSTS)] if names else []
    return [Identifier(recognizer, LoadedGallery({name: gallery.loaded[name]})) for name in hosts]


def _watched(identifiers, frames, log=None):
    """For each identifier, the names that it gave on any frame; and the first one's last result.

    `log` is a VisitTracker, which follows the second.
    """
    names = [set() for _ in identifiers]
    for identifier in identifiers:
        identifier.reset()
    for frame in frames:
        results = [identifier.identify(frame) for identifier in identifiers]
        if log:
            log.update(results[1])
        for given, result in zip(names, results, strict=True):
            given.update(seen.name for seen in result.faces if seen.name)
    return names, results[0]


def _probes(options, own, others, setup, indices):
    recognizer, tallies = SharedAnalysis(options.recognizer), []
    crowds = [Identifier(recognizer, gallery) for gallery in (own, others)]
    for index in indices:
        subject = options.subject(index)
        identifiers = crowds + _lone_identifiers(recognizer, others, index)
        log = VisitTracker(recognizer, others)
        (given, crowd, *lone), last = _watched(identifiers, options.frames(setup, subject), log)
        tally = Counter(wrong=bool(given - {subject.name}), crowd=bool(crowd), lone=sum(map(bool, lone)))
        tally["reported"] = len(log.open[:1])
        seen = next(iter(last.faces), None)
        tally["first"] = bool(seen and seen.candidates and seen.candidates[0].name == subject.name)
        tally[
            "right" if seen and seen.name == subject.name else f"as {seen.status if seen else 'no face'}"
        ] = 1
        tallies.append(tally)
    return tallies


def _visits(options, gallery, setup, indices):
    recognizer, tallies = SharedAnalysis(options.recognizer), []
    everyone = Identifier(recognizer, gallery)
    for index in indices:
        identifiers = [everyone, *_lone_identifiers(recognizer, gallery, index)]
        (crowd, *lone), _ = _watched(identifiers, setup.visit(options.subject(index), options.visit_fps))
        tallies.append(Counter(crowd=bool(crowd), lone=sum(map(bool, lone))))
    return tallies


def _pairs(options, indices):
    def is_refused(*frames):
        try:
            return (
                enroll_from_frames(options.recognizer, LoadedGallery({}), "Both", frames).conflict is not None
            )
        except EnrollmentError:
            return True

    still, tallies = conditions.KINECT.still, []
    for index in indices:
        one, other = options.subject(index), options.subject(FIRST_STRANGER + index)
        first = still(one)
        tallies.append(
            Counter(two=is_refused(first, still(other)), one=is_refused(first, still(one, "again")))
        )
    return tallies
