import numpy as np
import pytest

from recognition.evaluation.metrics import metrics_of
from recognition.evaluation.rates import Bootstrap
from recognition.evaluation.trials import NO_FACE, Trial


def trial(person, genuine, impostors, **outcome):
    scores = np.array(impostors, np.float32)
    return Trial(person, "", "", "unknown", 1, 2, genuine_score=genuine, impostor_scores=scores, **outcome)


def test_ties_missed_faces_and_people_who_are_not_enrolled_count_as_wrong():
    metrics = metrics_of(
        [
            trial("a", 0.75, [0.5, 0.25], name="a"),
            trial("a", 0.5, [0.5, 0.25]),
            trial("b", 0.0, [0.5, 0.25], name="a", named_when_left_out=True, named_in_single_galleries=2),
            trial("c", -np.inf, [0.5, 0.25]),
            Trial("b", "", "", NO_FACE, 1, 2),
        ]
    )
    assert [rate.count for rate in metrics.cmc] == [1, 2, 3]
    assert {key: (rate.count, rate.total) for key, rate in metrics.rates.items() if rate} == {
        "rank_1": (1, 5),
        "named_rightly": (1, 5),
        "named_wrongly": (1, 5),
        "strangers_named": (1, 5),
        "strangers_named_one_enrolled": (2, 10),
        "not_detected": (1, 5),
        "not_judged": (0, 5),
    }


def test_tar_is_that_of_two_known_normal_distributions():
    rng = np.random.default_rng(0)
    metrics = metrics_of([trial(f"p{i % 100}", rng.normal(3), rng.normal(size=99)) for i in range(1000)])
    for key, expected in (("tar_at_far_0.01", 0.750), ("tar_at_far_0.001", 0.464)):
        rate = metrics.rates[key]
        assert rate.low < expected < rate.high < rate.low + 0.12


def test_a_far_allows_exactly_its_share_of_false_accepts():
    impostors = np.arange(1000.0).reshape(4, 250)
    genuine = (998.0, 998.5, 989.0, 989.5)
    rates = metrics_of([trial(f"p{i}", genuine[i], impostors[i]) for i in range(4)]).rates
    assert rates["tar_at_far_0.001"].count == 1
    assert rates["tar_at_far_0.01"].count == 3
    assert rates["tar_at_far_0.0001"] is None


def test_intervals_are_over_people_and_never_without_width():
    owners = np.repeat(list("abcdefghij"), 100)
    bootstrap = Bootstrap(owners)
    some_people, some_frames = bootstrap.rate(owners < "f"), bootstrap.rate(np.arange(1000) % 2)
    assert some_people.value == some_frames.value == 0.5
    assert (some_people.low, some_people.high) == pytest.approx((0.2, 0.8))
    assert (some_frames.low, some_frames.high) == pytest.approx((0.469, 0.531), abs=0.001)
    assert bootstrap.rate(np.zeros(1000)).high == pytest.approx(0.0038, abs=0.0001)
