from fairlane.analysis.bottlenecks.limit import limit_of
from fairlane.model.trial import Step
from fairlane.model.workload import Workload
from generated import scenario_of
from handmade import analysis_of, around, trial_of

SEARCH = [scenario_of("s", ["a", "b"], "capacity")]


def found(rate):
    return {"figures": {"max_rate": rate, "e2e_p99_ms": rate / 10}}


def test_only_the_highest_rate_is_judged():
    rounds = {"a": list(map(found, around(100))), "b": list(map(found, around(200)))}
    (row,) = analysis_of(rounds, scenarios=SEARCH).comparison_rows
    assert (row.metric, row.verdict) == ("max_rate", "better")


def test_a_round_in_which_no_rate_held_is_not_left_out_of_a_verdict():
    none_held = {"figures": {"e2e_p99_ms": 900}, "unavailable": {"max_rate": "no rate held"}}
    rounds = {"a": list(map(found, around(100))), "b": [none_held, *map(found, around(200, rounds=5))]}
    (row,) = analysis_of(rounds, scenarios=SEARCH).comparison_rows
    assert (row.verdict, row.reason) == ("none", "no rate held for b in round 1 of s")


def test_the_limit_is_the_side_of_the_lowest_failed_rate_in_most_rounds():
    def limit(*sides):
        overload = Step(rate=900, achieved=1, failure="it fell short", limited_by="producer")
        lowest = (overload.model_copy(update={"rate": 500, "limited_by": side}) for side in sides)
        workload = Workload(kind="capacity")
        return limit_of([trial_of(workload=workload, steps=(overload, step)) for step in lowest]).kind

    assert limit("broker", "consumer", "broker") == "broker"
    assert limit("broker", "consumer") == "unknown"
    assert limit(None, None, "broker") == "unknown"
