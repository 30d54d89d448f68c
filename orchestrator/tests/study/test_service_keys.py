"""The keys that describe a real service: its network, its records, and how it uses its library."""

import json
from pathlib import Path
from statistics import quantiles

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairlane.common.files import bundled
from fairlane.model.workload import SizeSpread, key_of
from fairlane.trials.pool import make_pool
from study_files import entries, load, one_scenario, refusal

SAMPLE = "kind: produce, payload: {file: events.jsonl}"


def pool_of(keys):
    workload = load(one_scenario(keys)).scenarios[0].workload
    return make_pool(workload.payload, workload.keys, workload.headers)


def test_a_pool_has_the_median_and_the_p99_that_were_asked_for():
    sizes = [len(value) for value in pool_of("kind: produce, message_size: {p50: 400, p99: 20KiB}").values]
    cuts = quantiles(sizes, n=100)
    assert (cuts[49], cuts[98]) == (pytest.approx(400, rel=0.01), pytest.approx(20480, rel=0.04))
    # Shuffled: each half of the pool is like the whole.
    assert quantiles(sizes[: len(sizes) // 2], n=2)[0] == pytest.approx(400, rel=0.1)


@settings(derandomize=True, max_examples=30)
@given(st.integers(16, 10_000), st.floats(1, 100))
def test_any_spread_rises_through_its_two_points(p50, factor):
    sizes = SizeSpread(p50=p50, p99=(p99 := round(p50 * factor))).sizes
    assert list(sizes) == sorted(sizes)
    assert 16 <= sizes[0] <= sizes[499] <= p50 <= sizes[500] <= sizes[989] <= p99 <= sizes[990]


@pytest.mark.parametrize(
    ("size", "said"),
    [
        ("{p50: 400}", "needs p50 and p99"),
        ("{p50: 400, p99: 100}", "p99 is below p50"),
        ("{p50: 4, p99: 100}", "beyond the limits"),
        ("{p50: 400, p99: 16MiB}", "lower p99"),
        ("{p50: 400, p99: 200KiB}", "does not fit the max.request.size"),
    ],
)
def test_a_spread_that_cannot_be_sent_is_refused(size, said):
    assert said in refusal(one_scenario(f"kind: produce, message_size: {size}"))


def test_keys_come_from_the_samples_own_field():
    lines = ['{"order": {"id": "ä"}}', '{"order": {"id": 1.50}}', '{"order.id": "ä", "order": 3}']
    Path("events.jsonl").write_text("\r\n".join(lines), encoding="utf-8-sig")
    pool = pool_of(f"{SAMPLE}, keys: {{field: order.id}}")
    assert (pool.keys, pool.values) == (
        ["ä".encode(), b"1.50", "ä".encode()],
        [each.encode() for each in lines],
    )


@settings(derandomize=True)
@given(st.text(min_size=1), st.text(min_size=1), st.booleans())
def test_any_text_is_its_own_key(field, text, is_ascii):
    assert key_of(json.dumps({field: text}, ensure_ascii=is_ascii).encode(), field) == text.encode()


@pytest.mark.parametrize(
    ("keys", "last_line", "said"),
    [
        (f"{SAMPLE}, keys.field: id", '{"HUSH": 1}', "line 3 of .* has no such field"),
        (f"{SAMPLE}, keys.field: id", '{"id": null}', "line 3 of .* has no text or number"),
        (f"{SAMPLE}, keys.field: id", '{"id": HUSH', "line 3 of .* is not JSON"),
        (f"{SAMPLE}, keys: {{field: id, count: 5}}", "", "remove keys.count"),
        ("kind: produce, keys.field: id", "", "needs a JSON sample"),
    ],
)
def test_a_field_that_gives_no_key_is_refused(keys, last_line, said):
    Path("events.jsonl").write_text(f'{{"id": 1}}\n\n{last_line}')
    with pytest.raises(Exception, match=f"study.yaml:3: keys.field: .*{said}") as raised:
        load(one_scenario(keys))
    assert "HUSH" not in str(raised.value)


def test_a_sweep_from_loopback_shares_one_broker():
    near, far = load(one_scenario("kind: produce, sweep: {network: [0ms, 35ms]}")).scenarios
    assert (near.workload.network, far.workload.network.rtt_ms) == (None, 35)
    assert near.broker == far.broker
    assert far.broker.link
    assert not load(one_scenario("kind: produce")).scenarios[0].broker.link


@pytest.mark.parametrize(
    ("network", "said"),
    [
        ("{rtt: 35}", "write it like 500ms"),
        ("{rtt: 2s}", "give 0ms to 500ms"),
        ("{rtt: 0.5ms}", "takes whole milliseconds"),
        ("{rtt: 10ms, jitter: 6ms}", "at most half of network.rtt"),
        ("{bandwidth: 100Mbps}", "write 100 Mbit/s as 12.5MB/s"),
        ("{bandwidth: 100Mb/s}", "write 100 Mbit/s as 12.5MB/s"),
        ("{bandwidth: 100}", "give 0.1MB/s to"),
        ("{latency: 5ms}", "unknown key"),
    ],
)
def test_a_network_that_cannot_be_had_is_refused(network, said):
    message = refusal(one_scenario(f"kind: produce, network: {network}"))
    assert message.startswith("study.yaml:3: network.")
    assert said in message


def test_an_existing_cluster_takes_no_network():
    Path("c.properties").write_text("bootstrap.servers=127.0.0.1:1")
    text = one_scenario("kind: produce, rate: 10, network: 5ms", top="broker: {external: c.properties}")
    assert "network.rtt: an existing cluster has a network of its own" in refusal(text)


def test_the_guides_study_loads():
    guide = (bundled("docs") / "model-your-service.md").read_text()
    Path("service.properties").write_text("linger_ms=20\nmax_block_ms=5000")
    Path("events.jsonl").write_text('{"order_id": 1}\n{"order_id": 2}')
    study = load(guide.partition("```yaml\n")[2].partition("```")[0])
    assert [entry.skip for scenario in study.scenarios for entry in scenario.entries] == [None, None]


TWO_WAYS = "{careful: {library: librdkafka, commit: sync}, plain: {library: librdkafka}}"


def test_one_clients_commit_puts_all_in_a_group():
    consume, produce = load(one_scenario("kind: consume", TWO_WAYS, "  - {name: p, kind: produce}")).scenarios
    assert (consume.workload.groups, produce.workload.groups) == (1, 0)
    careful, plain = consume.entries
    assert [each.commit_in(consume.workload) for each in (careful, plain)] == ["sync", "none"]
    assert careful.settings["consume"]["enable.auto.offset.store"] == "true"
    assert "enable.auto.offset.store" not in plain.settings["consume"]


def test_a_clients_commit_beats_the_scenarios_but_not_in_silence():
    found = entries(one_scenario("kind: consume, commit: auto", TWO_WAYS))
    assert [each.settings["consume"].get("enable.auto.commit") for each in found.values()] == [None, "true"]
    swept = one_scenario("kind: consume, sweep: {commit: [auto, async]}", TWO_WAYS)
    assert "overrides the swept commit for careful" in refusal(swept)
    assert "no client commits" in load(one_scenario("kind: consume, groups: 0", TWO_WAYS)).notes[0]


def test_headers_are_in_the_pool_and_its_hash():
    pool = pool_of("kind: produce, headers: {tenant: café, count: 2, size: 7}")
    assert list(pool.headers) == ["tenant", "h1", "h2"]
    assert set(pool.headers["tenant"]) == {pool.headers["tenant"][0]}
    assert len(pool.headers["tenant"][0]) == len("café".encode())
    assert {len(value) for value in pool.headers["h2"]} == {7}
    assert len({*pool.headers["h1"], *pool.headers["h2"]}) > 1.99 * len(pool)
    assert pool.sha256 != pool_of("kind: produce, headers: {tenant: cafe, count: 2, size: 7}").sha256


def test_each_key_of_the_application_can_be_swept():
    sweeps = "{outstanding: [1, unlimited], work: [0, 700us, {sleep: 2ms}], backlog: [1k]}"
    workloads = [
        each.workload for each in load(one_scenario(f"kind: drain, rate: 9, sweep: {sweeps}")).scenarios
    ]
    assert [(each.outstanding, each.work.cpu_ns, each.work.sleep_ns) for each in workloads] == [
        (most, *work) for most in (1, 0) for work in ((0, 0), (700_000, 0), (0, 2_000_000))
    ]
    assert {(each.drain.backlog, each.drain.rate, each.interleave) for each in workloads} == {
        (1000, 9, False)
    }


def test_a_clients_outstanding_beats_the_scenarios():
    clients = "{waits: {library: java}, free: {library: java, outstanding: unlimited}}"
    (scenario,) = load(one_scenario("kind: produce, outstanding: 1", clients)).scenarios
    assert [each.outstanding_in(scenario.workload) for each in scenario.entries] == [1, 0]
    swept = one_scenario("kind: produce, sweep: {outstanding: [1, 9]}", clients)
    assert "overrides the swept outstanding for free" in refusal(swept)


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        (
            "kind: produce, outstanding: 0",
            "outstanding: '0' is beyond the limits; give 1 to 10,000,000, or unl",
        ),
        ("kind: consume, outstanding: 1", "does nothing in a consume scenario"),
        ("kind: produce, work: 1ms", "does nothing in a produce scenario"),
        ("kind: consume, work: 700", "is not a time"),
        ("kind: consume, work: {sleep: 2s}", "give 0ms to 500ms"),
        ("kind: produce, headers: {count: 5}", "needs headers.size"),
        ("kind: produce, headers: {count: 101, size: 1}", "give 0 to 100"),
        ("kind: produce, headers: {fl: x}", "a header of its own"),
        ("kind: produce, keys: 100k, message_size: 9, headers: {count: 9, size: 1k}", "use at most"),
        ("kind: drain, rate: 1k", "needs a backlog"),
        ("kind: drain, backlog: 1k", "needs a rate"),
        ("kind: drain, rate: 1k, backlog: 5m", "or set broker.storage_size: 19"),
        ("kind: drain, rate: 1k, backlog: 1k, duration: 5s", "does nothing in a drain scenario"),
        ("kind: latency, rate: 1k, goal: drain_s", "does not measure drain_s"),
        ("kind: latency, rate: 1k, options: {poll_timeout: 2s}", "give 1ms to 1000ms"),
        ("kind: consume, options: {api: stream}", "choose from poll, iterator"),
    ],
)
def test_a_mistake_about_the_application_is_named(keys, told):
    assert told in refusal(one_scenario(keys))
