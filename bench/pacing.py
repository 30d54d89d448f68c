"""Whether a producer with its core to itself holds an asked rate, up to half of its unpaced one."""

from collections.abc import Iterator

from bench.support import SIXTEEN_KIB, run_study, show

_LIBRARIES = ("java", "confluent-kafka", "rust-rdkafka", "librdkafka")
_SHARES = (0.05, 0.5)


def measure() -> Iterator[bool]:
    scenario = SIXTEEN_KIB | {"duration": "5s"}
    unpaced = run_study(
        "unpaced", {"rounds": 1, "clients": _LIBRARIES, "scenarios": [scenario | {"name": "unpaced"}]}
    )
    scenarios = [
        scenario
        | {
            "name": f"{trial.client} at {share:.0%}",
            "clients": [trial.client],
            "rate": round(share * trial.figures["msgs_per_s"]),
        }
        for trial in unpaced.trials
        for share in _SHARES
    ]
    paced = run_study("pacing", {"rounds": 1, "clients": _LIBRARIES, "scenarios": scenarios})
    for trial in sorted(paced.trials, key=lambda trial: trial.scenario):
        asked, reached = trial.workload.rate, trial.figures["msgs_per_s"]
        note = f"{reached:,.0f} of {asked:,.0f} msg/s"
        yield show(f"{trial.scenario}: off its rate by", 100 * abs(reached / asked - 1), 1, "%", note)
