import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairlane.analysis.explain.halving import smallest_set
from fairlane.analysis.verdicts.statistics import share_of


def search(count, closes):
    """What it finds, and how many distinct sets it had to try."""
    seen = {}
    found = smallest_set(
        tuple(range(count)), lambda some: seen.setdefault(frozenset(some), closes(set(some)))
    )
    return set(found), len(seen)


@given(st.integers(1, 64), st.data())
def test_one_cause_is_found_in_two_probes_a_halving(count, data):
    cause = data.draw(st.integers(0, count - 1))
    noise = data.draw(st.randoms(use_true_random=False))
    found, probes = search(count, lambda some: (cause in some) + noise.uniform(-0.15, 0.15))
    assert found == {cause}
    assert probes <= 2 * math.ceil(math.log2(count)) + 1


@given(st.sets(st.integers(0, 15), min_size=2, max_size=2), st.booleans())
def test_two_causes_are_found_whether_they_add_up_or_need_each_other(causes, adds_up):
    def closes(some):
        return len(causes & some) / 2 if adds_up else float(causes <= some)

    assert search(16, closes)[0] == causes


@given(st.permutations(range(11)))
def test_a_setting_that_is_refused_hides_no_cause(order):
    cause, refused = order[:2]
    assert search(11, lambda some: None if refused in some else float(cause in some))[0] == {cause}


def test_a_setting_that_hurts_hides_no_cause_in_the_other_half():
    assert search(8, lambda some: (1 in some) - (6 in some))[0] == {1}


def test_with_no_cause_it_finds_none_and_stops_soon():
    assert search(16, lambda _: 0.1) == (set(), 3)


def test_the_interval_of_a_share_holds_the_truth_19_times_in_20():
    chance, held = random.Random(1), 0
    for _ in range(2000):
        rounds = [[chance.gauss(level, 0.1) for level in (0, 0.6, 1)] for _ in range(5)]
        low, high = share_of([b - a for a, b, _ in rounds], [c - a for a, _, c in rounds]).interval
        held += low <= 0.6 <= high
    assert held / 2000 == pytest.approx(0.95, abs=0.015)


def test_a_share_of_what_may_be_zero_has_no_interval():
    assert share_of([0.1, 0.2, 0.1, 0.2], [0.3, -0.2, 0.2, -0.1]).interval is None
