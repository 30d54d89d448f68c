"""Order and time, on a fake clock."""

from itertools import groupby
from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairlane.common.clock import ns
from fairlane.trials.scheduler import Scheduler


class Clock:
    def __init__(self):
        self.now_s, self.clients, self.turns = 0.0, [], []

    def monotonic_ns(self):
        return ns(self.now_s)

    def sleep(self, seconds):
        self.now_s += seconds
        for client in self.clients:
            client.cpu_s += (
                seconds * (1 if client.is_working else client.idle_cores(self.now_s)) * (not client.is_frozen)
            )


class Client:
    is_over = voids_block = is_working = is_dead = is_frozen = False
    has_memory = True
    shortest_turn_s = cpu_s = 0.0
    cold_turns = discarded = 0
    crashes_at = dies_at = swamped_at = inf
    busy_cores = None

    def __init__(self, clock, name, duration_s=10, **quirks):
        self.clock, self.name, self.duration_s, self.kept, self.waiting = clock, name, duration_s, [], []
        vars(self).update(quirks)

    def idle_cores(self, _at_s):
        return 0.0

    @property
    def measured_s(self):
        return sum(end - start for start, end in self.kept)

    @property
    def left_s(self):
        return max(0.0, round(self.duration_s - self.measured_s, 6))

    def work(self, step, _while_listening):
        self.is_over |= self.cpu_ns() is None
        try:
            step()
        except RuntimeError:
            self.finish()

    def start(self):
        self.clock.clients.append(self)

    def warm(self):
        self._work(3)

    def measure(self, seconds):
        if self.measured_s >= self.crashes_at:
            self.voids_block = self.name == "host"
            raise RuntimeError
        self._work(0.2)
        self.clock.turns.append(self.name)
        self.latest = (self.clock.now_s, self.clock.now_s + seconds)
        self.clock.sleep(seconds)

    def _work(self, seconds):
        assert not any(other.is_working for other in self.clock.clients if other is not self)
        assert not self.is_frozen
        self.is_working = True
        self.clock.sleep(seconds)

    def pause(self):
        self.is_working = self.measured_s >= self.swamped_at
        return not self.is_working

    def note_busy_when_idle(self, cores):
        self.busy_cores = cores

    def discard_if_cold(self):
        self.cold_turns -= 1
        return self.cold_turns >= 0

    def discard(self):
        self.discarded += 1
        return True

    def keep(self, waiting_cores):
        self.kept.append(self.latest)
        self.waiting.append(waiting_cores)

    def finish(self):
        self.is_over, self.is_working = True, False
        self.clock.clients.remove(self)

    def freeze(self, frozen):
        self.is_frozen = frozen

    def cpu_ns(self):
        return None if self.clock.now_s >= self.dies_at else ns(self.cpu_s)

    def leaves_enough_memory(self):
        return self.has_memory

    @property
    def middle_s(self):
        return sum((end**2 - start**2) / 2 for start, end in self.kept) / self.measured_s


def run(duration_s=10, **quirks):
    clock = Clock()
    clients = [Client(clock, name, duration_s, **own) for name, own in quirks.items()]
    Scheduler(clients, clock).run()
    return clock, *clients


def lengths(client):
    return [round(end - start, 3) for start, end in client.kept]


def test_two_clients_alternate_with_half_a_turn_at_each_end():
    clock, a, b = run(3, a={}, b={})
    assert "".join(clock.turns) == "abababa"
    assert (lengths(a), lengths(b)) == ([0.5, 1, 1, 0.5], [1, 1, 1])
    assert a.middle_s == pytest.approx(b.middle_s)


@given(st.floats(0.1, 500), st.lists(st.sampled_from([0, 0, 0.7, 2.5, inf]), min_size=1, max_size=8))
def test_each_gets_its_duration_in_turns_that_are_long_enough(duration_s, needs_s):
    _, *clients = run(duration_s, **{f"c{at}": {"shortest_turn_s": each} for at, each in enumerate(needs_s)})
    for client in clients:
        assert client.is_over
        assert client.measured_s == pytest.approx(duration_s, abs=1e-5)
        assert len(client.kept) <= 21
        assert all(each >= client.shortest_turn_s - 0.001 for each in lengths(client)[:-1])


@pytest.mark.parametrize("count", [2, 3, 5, 8])
def test_a_steady_drift_of_the_host_favours_nobody(count):
    _, *clients = run(**{f"c{at}": {} for at in range(count)})
    middles, span_s = [client.middle_s for client in clients], 10 * count
    assert max(middles) - min(middles) < 0.03 * span_s  # one after another, it is half of the span or more


def test_a_client_that_needs_one_window_gets_the_middle():
    clock, a, b = run(a={}, b={"shortest_turn_s": inf})
    assert (clock.turns, lengths(a), lengths(b)) == (["a", "b", "a"], [5, 5], [10])


def test_a_client_that_never_falls_quiet_is_frozen_in_the_others_turns():
    _, a, b = run(a={}, b={"idle_cores": lambda _: 1})
    assert min(len(a.kept), len(b.kept)) >= 10
    assert (a.discarded, max(a.waiting), b.busy_cores, b.is_frozen) == (0, 0, None, False)


def test_nobody_is_frozen_through_a_turn_that_could_outlast_its_timeouts():
    _, a, b = run(40, a={"shortest_turn_s": inf}, b={"idle_cores": lambda _: 0.5})
    assert (lengths(a), max(a.waiting), b.busy_cores) == ([40], 0, pytest.approx(0.5))
    assert b.measured_s == pytest.approx(40)


def test_a_client_that_leaves_too_little_memory_is_measured_at_once():
    clock, a, b, c = run(a={}, b={"has_memory": False}, c={})
    assert (clock.turns[0], lengths(b)) == ("b", [10])
    assert min(len(a.kept), len(c.kept)) >= 10
    assert max(a.waiting + c.waiting) == 0


def test_a_turn_in_which_a_waiting_client_worked_is_repeated():
    _, a, b = run(a={}, b={"idle_cores": lambda at_s: 0.5 * (12 < at_s < 14)})
    assert a.discarded
    assert (a.measured_s, b.measured_s, max(a.waiting)) == (pytest.approx(10), pytest.approx(10), 0)


def test_a_client_with_an_idle_timer_is_frozen_and_its_rivals_keep_clean_turns():
    _, a, b, c = run(a={}, b={"idle_cores": lambda at_s: 0.5 * (at_s > 15)}, c={})
    assert (a.busy_cores, b.busy_cores, c.busy_cores) == (None, None, None)
    assert [each.measured_s for each in (a, b, c)] == pytest.approx([10] * 3)
    assert (a.discarded + c.discarded, max(a.waiting + c.waiting)) == (3, 0)


def test_two_clients_with_idle_timers_come_to_an_end():
    timer = {"idle_cores": lambda at_s: 0.5 * (at_s > 9)}
    _, a, b = run(a=timer, b=timer)
    assert (a.measured_s, b.measured_s) == (pytest.approx(10), pytest.approx(10))


def test_a_client_that_is_too_far_behind_to_rest_ends_before_the_others_go_on():
    _, a, b = run(a={"swamped_at": 2}, b={})
    assert (a.is_over, a.measured_s < 4, b.measured_s) == (True, True, pytest.approx(10))


@pytest.mark.parametrize("others", [{}, {"b": {}}])
def test_a_cold_turn_does_not_count(others):
    clock, a, *_ = run(a={"cold_turns": 2}, **others)
    assert (clock.turns[:3], a.measured_s) == (["a"] * 3, pytest.approx(10))
    assert clock.turns.count("a") == len(a.kept) + 2


@pytest.mark.parametrize("fault", [{"crashes_at": 3}, {"dies_at": 20}])
def test_one_clients_crash_costs_its_trial_alone(fault):
    clock, a, b, c = run(a={}, b=fault, c={})
    assert b.measured_s < 10
    assert (a.measured_s, c.measured_s) == (pytest.approx(10), pytest.approx(10))
    assert {name for name, _ in groupby(clock.turns[-6:])} == {"a", "c"}


def test_a_fault_of_the_host_ends_the_block():
    _, a, _ = run(a={}, host={"crashes_at": 3})
    assert (a.is_over, a.measured_s < 5) == (False, True)
