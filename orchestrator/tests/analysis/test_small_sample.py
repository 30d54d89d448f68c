"""A sample so small that a codec sees its lines twice gives no verdict."""

import pytest

from fairlane.common.sizes import MIB
from fairlane.model.study import Entry, Scenario
from fairlane.model.trial import WorkerRecord
from fairlane.model.workload import Payload, Prefill, Workload
from handmade import analysis_of, around

LZ4 = {"compression.type": "lz4", "batch.size": "16384"}
PLAIN = {"compression.type": "none"}


def outcome(distinct_bytes, first, second, lines=1001, **keys):
    payload = Payload(source="file", file="/s", file_lines=lines, file_distinct_bytes=distinct_bytes)
    workload = Workload(**{"kind": "produce", "payload": payload} | keys)

    def rounds(rate, common):
        workers = (WorkerRecord(role="produce", cpus="1", common=common),)
        return [
            {"workload": workload, "workers": workers, "figures": {"msgs_per_s": each}}
            for each in around(rate)
        ]

    scenario = Scenario(id="s", name="s", workload=workload, entries=[Entry(client=name) for name in "ab"])
    analysis = analysis_of({"a": rounds(1000, first), "b": rounds(3000, second)}, scenarios=[scenario])
    (row,) = analysis.comparisons_in("s", "msgs_per_s")
    return row.verdict, row.withheld


@pytest.mark.parametrize(
    ("distinct_bytes", "first", "second", "keys"),
    [
        (10_000, LZ4, LZ4, {}),
        (10_000, LZ4, PLAIN, {}),
        (10_000, PLAIN, LZ4, {}),
        (2 * MIB, LZ4, LZ4 | {"batch.size": "1000000"}, {}),
        (2 * MIB, LZ4, LZ4, {"lines": 1002, "partitioner": "round-robin"}),
        (10_000, {}, {}, {"kind": "consume", "prefill": Prefill(codec="zstd")}),
    ],
)
def test_the_verdict_is_withheld(distinct_bytes, first, second, keys):
    assert outcome(distinct_bytes, first, second, **keys) == ("none", "small-sample")


def test_it_stands_with_a_larger_sample_or_no_codec():
    assert outcome(2 * MIB, LZ4, LZ4) == ("better", None)
    assert outcome(10_000, PLAIN, PLAIN) == ("better", None)
