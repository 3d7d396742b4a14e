"""How often `compare` says "same" of the real frames in ../shared/data.

python -m tests.benchmarks.compare [--method M] [--models DIR] [--strangers N]
"""

from collections import Counter
from dataclasses import replace
from itertools import combinations, product
from random import Random

import click

from recognition.comparison import SAME, Side, compare_sides
from recognition.methods import METHODS, load_recognizer
from recognition.recognizer import DEFAULT_STRANGER_RATE
from recognition.threads import one_thread
from tests.benchmarks.real_faces import NEUTRAL, frames_of, people, share

ONE_PERSON, TWO_PEOPLE = "one person, a neutral frame and any other", "two people, any two frames"
STRANGERS = 2000


def verdicts(recognizer_for, strangers=STRANGERS):
    """The statuses of each kind of pair. Each person is in so many random pairs with others.

    `recognizer_for(person)` measures that person's frames, once each, and scores their pairs. So all these
    recognizers must be able to read one another's embeddings.
    """
    recognizers = {person: recognizer_for(person) for person in people()}
    sides = {
        person: [Side.of(recognizer, [frame]) for frame in frames_of(person)]
        for person, recognizer in recognizers.items()
    }
    statuses = {ONE_PERSON: Counter(), TWO_PEOPLE: Counter()}
    for person, recognizer in recognizers.items():
        # Copies, so that the matchers that they make are freed after this person.
        own = [replace(side) for side in sides[person]]
        others = [
            replace(side, recognizer=recognizer) for name in sides if name != person for side in sides[name]
        ]
        numbers = combinations(range(len(own)), 2)
        pairs = {
            ONE_PERSON: [(own[a], own[b]) for a, b in numbers if NEUTRAL in (a % 6, b % 6)],
            TWO_PEOPLE: Random(person).sample(
                [*product(own, others)], min(strangers, len(own) * len(others))
            ),
        }
        for kind, chosen in pairs.items():
            statuses[kind].update(compare_sides(*pair, DEFAULT_STRANGER_RATE).status for pair in chosen)
    return statuses


def report(title, recognizer_for, strangers=STRANGERS):
    print(title)
    for kind, statuses in verdicts(recognizer_for, strangers).items():
        print(f"  {kind}: same in {share(statuses[SAME], statuses.total())}")
        print("    " + ", ".join(f"{status} {count}" for status, count in statuses.most_common()), flush=True)


@click.command(help=__doc__)
@click.option("--method", type=click.Choice(list(METHODS)), default="deep")
@click.option("--models", type=click.Path())
@click.option("--strangers", type=click.IntRange(1), default=STRANGERS, show_default=True)
@one_thread()
def main(method, models, strangers):
    recognizer = load_recognizer(method, "cpu", models)
    report("shipped (calibrated on these people)", lambda person: recognizer, strangers)


if __name__ == "__main__":
    main()
