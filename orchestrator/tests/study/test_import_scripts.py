"""Scripts, notes and workloads as people have them. Whatever is printed must load."""

from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fairlane.common.errors import InputError
from fairlane.importing import import_files
from study_files import load

INPUTS = Path(__file__).parent / "inputs"
TOOL = "kafka-producer-perf-test.sh --topic t --record-size 90 --throughput -1"


def imported(*paths):
    draft = import_files([INPUTS / path if isinstance(path, str) else path for path in paths])
    return load(draft.as_yaml().encode()).scenarios, "\n".join(draft.left_out)


def saved(text, name="run.sh"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path(name)


@pytest.mark.parametrize(
    ("name", "sizes", "rate", "settings", "listed"),
    [
        (
            "cut-arithmetic.sh",
            [2048],
            500,
            {"compression.type": "lz4"},
            "--num-records: its value is a placeholder",
        ),
        ("cut-placeholder.sh", [64], 350, {"acks": "1"}, "--topic"),
        ("shell-default.sh", [90], 40, {"linger.ms": "60"}, "bootstrap.servers"),
        ("skipped-positional.sh", [250, 80], None, {"acks": "1"}, "--topic"),
        ("skipped-consumer.sh", [80, 80], None, {}, "--bootstrap-server"),
        ("refused-bash-c.sh", [90], 40, {}, "--topic"),
        ("refused-apostrophe.md", [90], 40, {}, "refused-apostrophe.md:1: this line"),
    ],
)
def test_every_command_and_flag_is_imported_or_listed(name, sizes, rate, settings, listed):
    scenarios, left = imported(name)
    assert [each.workload.payload.size for each in scenarios] == sizes
    assert (scenarios[0].workload.rate, scenarios[0].entries[0].settings["produce"]) == (rate, settings)
    assert listed in left


def test_a_consumer_command_has_the_tools_own_settings():
    _, reader = imported("skipped-consumer.sh")[0]
    assert (reader.workload.kind, reader.workload.messages, reader.workload.groups) == ("consume", 9000, 1)
    wanted = {"max.partition.fetch.bytes": "200000", "receive.buffer.bytes": "2097152", "check.crcs": "false"}
    assert reader.entries[0].settings["consume"].items() >= wanted.items()


@pytest.mark.parametrize(
    ("script", "counts"),
    [
        (f"for n in 10 20; do {TOOL} --num-records $n; done", [10, 20]),
        (f'N=7\nARGS=(--num-records "$N")\n$KAFKA_HOME/bin/{TOOL} "${{ARGS[@]}}"', [7]),
        (f'CMD="{TOOL} --num-records 5"\n$CMD > log 2>&1', [5]),
        (f"{TOOL} > log --num-rec 5", [5]),
        (f": ${{N:=6}}\nssh host <<END\n{TOOL} --num-records $N\nEND", [6]),
        (f'N=6\nsh -c "{TOOL} --num-records $N --print-metrics"', [6]),
        (f"bin\\windows\\{TOOL.replace('.sh', '.bat')} ^\r\n  --num-records 8\r\n".encode("utf-16"), [8]),
        (
            f"It's `{TOOL} --num-records 3`, or\n```sh\n$ {TOOL} \\ \n  --num-records 4\n```\nisn't it?",
            [3, 4],
        ),
        (f"{TOOL}\n    --num-records 9", [9]),
        (f"N=1\nif [ -f big ]; then N=2; fi\n{TOOL} --num-records $N", [None]),
        (f"N=1\nrun() {{ {TOOL} --num-records ${{1:-$N}}; }}\nrun 5", [None]),
        (f"N=1\nwhile true; do {TOOL} --num-records $N; N=2; done", [None]),
        (f". ./env.sh\n{TOOL} --num-records ${{N:-5}}", [None]),
        (f"{TOOL} --num-records $(touch ran; echo 5)", [None]),
    ],
    ids=range(14),
)
def test_a_value_is_followed_where_the_script_fixes_it_and_listed_elsewhere(script, counts):
    scenarios, left = imported(saved(script))
    assert [(each.workload.messages, each.workload.payload.size) for each in scenarios] == [
        (n, 90) for n in counts
    ]
    assert ("--num-records" in left) == (None in counts)
    assert "this line" not in left
    assert not Path("ran").exists()


def test_other_tools_and_stray_words_are_listed_without_their_values():
    script = (
        f"kafka-e2e-latency.sh h:1 t 100 1 90\n{TOOL} --num-records 5 HUSH --producer-props acks=$A HUSH:x@y"
    )
    (_,), left = imported(saved(script))
    for listed in (
        "run.sh:1: this command",
        "the words after --num-records",
        "acks: its value is a placeholder",
    ):
        assert listed in left
    assert "HUSH" not in left


def test_loops_that_multiply_are_refused():
    loops = "for i in 1 2 3 4 5 6 7 8 9; do " * 8
    with pytest.raises(InputError, match="loops are too long"):
        imported(saved(f"{loops}{TOOL}{'; done' * 8}"))


@pytest.mark.parametrize(
    ("name", "wanted", "said"),
    [
        ("omb-16k.yaml", {"topics": 1, "rate": 50_000}, "keys of 10,000: scaled down to 8,180"),
        (
            "omb-400-topics.yaml",
            {"topics": 333, "instances": 999, "rate": 2497},
            "topics of 400: scaled down",
        ),
        (
            "omb-2500-topics.yaml",
            {"topics": 1000, "instances": 1000, "rate": 1200},
            "rate of 3,000: scaled down",
        ),
    ],
)
def test_a_workload_beyond_the_limits_is_scaled_down(name, wanted, said):
    (scenario,), left = imported(name)
    assert scenario.workload.model_dump(include=set(wanted)) == wanted
    assert said in left


def test_the_default_warm_up_is_that_of_the_drivers_fork():
    (scenario,), left = imported("omb-redpanda-driver.yaml", "omb-workload.yaml")
    assert (scenario.workload.warmup.seconds, scenario.entries[0].settings["produce"]) == (
        1800,
        {"linger.ms": "7"},
    )
    assert "30 min, the default of Redpanda's fork" in left
    assert "1 min, the default of OpenMessaging" in imported("omb-workload.yaml")[1]


COUNTS = st.sampled_from([0, 1, 3, 700, 5000, 2_000_000, 10**10])
WORKLOAD_KEYS = ["topics", "partitionsPerTopic", "producersPerTopic", "subscriptionsPerTopic", "producerRate"]
WORKLOAD_KEYS += ["consumerPerSubscription", "messageSize", "testDurationMinutes", "warmupDurationMinutes"]
SETTINGS = [
    "acks=0",
    "enable.idempotence=true",
    "linger.ms=900000",
    "buffer.memory=9000",
    "batch.size=x",
    "retries=0",
]
in_one_folder = settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None, max_examples=40
)


@in_one_folder
@given(
    st.fixed_dictionaries(dict.fromkeys(WORKLOAD_KEYS, COUNTS)), st.lists(st.sampled_from(SETTINGS)), COUNTS
)
def test_any_workload_gives_a_study_that_loads(workload, lines, replicas):
    text = "".join(f"{key}: {value}\n" for key, value in workload.items()) + "keyDistributor: RANDOM_NANO"
    driver = (
        f"replicationFactor: {replicas}\ntopicConfig: min.insync.replicas=2\nproducerConfig: |\n  "
        + "\n  ".join(lines)
    )
    assert len(imported(saved(text, "w.yaml"), saved(driver, "d.yaml"))[0]) == 1


@in_one_folder
@given(COUNTS, COUNTS, COUNTS, st.lists(st.sampled_from(SETTINGS)))
def test_any_commands_give_a_study_that_loads(count, size, rate, lines):
    script = f"{TOOL} --num-records {count} --record-size {size} --throughput {rate}"
    script += f" --producer-props {' '.join(lines)}"
    assert len(imported(saved(f"{script}\nkafka-consumer-perf-test.sh --topic t --messages {count}"))[0]) == 2
