"""Stalls and recovery, on invented arrivals: 100 records a second for 40 s, with a fault at 10 s."""

import numpy as np
import pytest

from fairlane.trials.faults.arrivals import Arrivals

RATE = 100
DUE = np.arange(40 * RATE) / RATE
A_THIRD = np.arange(len(DUE)) % 3 == 0


def arrivals(*outages, usual_s=0.05):
    """Each outage is its start, its end, the records that it hits, and when they arrive."""
    arrived = DUE + usual_s
    for start_s, end_s, hit, at_s in outages:
        arrived = np.where((start_s <= DUE) & (end_s > DUE) & hit, at_s, arrived)
    return Arrivals(arrived.astype(np.float32), RATE)


def test_a_fault_that_delays_nothing():
    assert (arrivals().stall_s(5), arrivals().recovery_s([10])) == (pytest.approx(0.01, abs=0.05), 0)


def test_one_leaders_partitions_stall_while_the_others_go_on():
    found = arrivals((10, 19, A_THIRD, 19.2))
    assert (found.stall_s(5), found.recovery_s([10])) == pytest.approx((9.2, 9.2), abs=0.1)


def test_a_slow_catch_up_is_no_stall_but_no_recovery_either():
    found = arrivals((10, 20, True, 15 + (DUE - 10) / 2))
    assert (found.stall_s(5), found.recovery_s([10])) == pytest.approx((5, 9.7), abs=0.1)


def test_a_client_that_gives_up_on_its_records_has_not_recovered():
    found = arrivals((10, 19, A_THIRD, np.inf))
    assert found.recovery_s([10]) == pytest.approx(9, abs=0.1)
    assert sum(count for _, count in found.over_time()[1]) == 300
    assert found.arrived_of(10, 20) == 700


def test_a_time_in_which_every_send_fails_is_a_stall():
    assert arrivals((10, 19, True, np.inf)).stall_s(5) == pytest.approx(9, abs=0.1)
    assert arrivals((10, 40, True, np.inf)).stall_s(5) == pytest.approx(30, abs=0.1)


def test_no_recovery_before_the_load_ends():
    assert arrivals((10, 40, A_THIRD, 45)).recovery_s([10]) is None


def test_a_later_hiccup_counts_only_if_there_was_no_calm_before_it():
    assert arrivals((10, 12, True, 12), (15, 16, True, 16)).recovery_s([10]) == pytest.approx(6)
    assert arrivals((10, 12, True, 12), (25, 26, True, 26)).recovery_s([10]) == pytest.approx(2)


def test_of_several_faults_the_longest_counts():
    assert arrivals((10, 12, True, 12), (14, 17, True, 17)).recovery_s([10, 14]) == pytest.approx(3)


def test_records_that_were_on_their_way_do_not_make_the_outage_look_normal():
    assert arrivals((7, 30, A_THIRD, 30), usual_s=3).recovery_s([10]) == pytest.approx(20, abs=0.1)


def test_normal_is_what_the_client_had_before():
    assert arrivals(usual_s=2).recovery_s([10]) == 0
