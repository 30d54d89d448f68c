"""From what profilers leave, to the functions that gained most."""

import json
import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairlane.analysis import Analysis
from fairlane.analysis.explain import Explanation
from fairlane.analysis.profiles import profiles_of, widest_gaps
from fairlane.analysis.profiles.frames import function_of, purpose_of
from fairlane.common.clock import SECOND
from fairlane.report.html.flames import flame_rows
from fairlane.report.terminal.profiles import print_profiles
from fairlane.results.folder import RunFolder
from fairlane.results.packing import pack
from fairlane.results.reading import read_run
from fairlane.results.stacks import as_folded, parse_folded
from fairlane.trials.measure.stacks import stacks_in
from profiled_run import SLOW, profiled_run

frames = st.text(st.characters(categories=["L", "N"]), min_size=1)


@given(st.dictionaries(st.lists(frames, min_size=1, max_size=5).map(tuple), st.integers(1, 10**6)))
def test_folded_stacks_read_back(counts):
    assert parse_folded(as_folded(counts) + "torn;li") == counts


@pytest.mark.parametrize(
    ("stack", "function", "purpose"),
    [
        ("fairlane.ProducerLoop.run;java.util.HashMap.get", 0, "the harness"),
        ("org.apache.kafka.common.utils.Crc32C.compute;updateBytesCRC32C", 0, "CRC"),
        ("org.apache.kafka.X.write;sun.nio.ch.IOUtil.write;writev (libc.so.6)", 0, "system calls"),
        ("[GC Thread#0];G1ParScanThreadState::trim (libjvm.so)", 1, "collector"),
        (
            "fairlane/harness.run;github.com/twmb/franz-go/pkg/kgo.(*sink).drain;runtime.memmove",
            1,
            "the library",
        ),
        ("github.com/IBM/sarama.compress;compress/gzip.(*Writer).Write;hash/crc32.Update", 0, "codec"),
        ("runtime.mcall;runtime.schedule", 1, "the runtime"),
        (
            "run (fairlane_harness/producer.py);send (kafka/producer/kafka.py);wait (python/threading.py)",
            1,
            "the library",
        ),
        ("[node];(garbage collector) (node)", 1, "collector"),
        ("rd_kafka_poll (harness);on_delivery (harness);free (libc.so.6)", 1, "the harness"),
        ("rd_kafka_msg_new0 (harness);? (libc.so.6)", 0, "the library"),
        ("fairlane_harness::producer::run (harness);core::ptr::drop_in_place (harness)", 0, "the harness"),
    ],
)
def test_whose_time_a_stack_is_and_what_for(stack, function, purpose):
    stack = tuple(stack.split(";"))
    assert (function_of(stack), purpose_of(stack, ["on_delivery"])) == (stack[function], purpose)


def test_a_threads_own_stacks_take_the_weight_of_its_native_ones_and_only_the_window_counts(tmp_path):
    (tmp_path / "1-0.native").write_text("[python tid=1];libc.so.6`warming 99\n")
    os.utime(tmp_path / "1-0.native", (0, time.time() - 20))
    (tmp_path / "1-1.native").write_text(
        "[python tid=1];python`eval 30\n[rdk:main tid=2];/home/me/libz.so.1 10\n"
    )
    (tmp_path / "1-1.py-spy").write_text(
        "thread (1): Main;send (/home/me/site-packages/kafka/a.py) 2\n"
        "thread (1): Main;get (/home/me/queue.py) 1\n"
    )
    now_ns = time.monotonic_ns()
    assert stacks_in(tmp_path, range(now_ns - 10 * SECOND, now_ns)) == {
        ("[python]", "send (kafka/a.py)"): 20,
        ("[python]", "get (python/queue.py)"): 10,
        ("[rdk:main]", "? (libz.so.1)"): 10,
    }


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    return Analysis(profiled_run(tmp_path_factory.mktemp("profiled")))


def test_the_change_is_in_cpu_a_message_and_not_in_share(analysis, capsys):
    print_profiles(profiles_of(analysis), as_json=True)
    first, *others = json.loads(capsys.readouterr().out)
    subject = {"scenario": "produce", "client": "mine", "function": SLOW}
    assert first == pytest.approx(subject | {"cpu_us_per_message": 10, "change_us_per_message": 10})
    assert {round(row["change_us_per_message"], 6) for row in others if row["client"] == "mine"} == {0}
    assert {row["change_us_per_message"] for row in others if row["client"] != "mine"} == {None}


def test_a_frame_lies_within_its_caller(analysis):
    rows = flame_rows(profiles_of(analysis)[1])
    assert (rows[0]["us"], rows[0]["change"]) == pytest.approx((20, 10))
    assert [(row["start"], row["us"]) for row in rows if row["depth"] == 3] == [(0, 10), (10, 10)]


def test_only_the_sides_of_a_gap_are_profiled_and_explain_points_there(analysis):
    assert widest_gaps(analysis) == [("produce", "release"), ("produce", "mine")]
    findings = Explanation(analysis).of(analysis.scenarios["produce"])
    assert any("`fairlane profile`" in each.text for each in findings)


def test_a_packed_run_keeps_its_profiles(analysis, tmp_path):
    pack(analysis.run.folder, tmp_path / "packed")
    packed = profiles_of(Analysis(read_run(RunFolder(tmp_path / "packed"))))
    assert [each.stacks for each in packed] == [each.stacks for each in profiles_of(analysis)]
