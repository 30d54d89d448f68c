"""Shards of made-up trials."""

import pytest

import fairlane
from fairlane.analysis import Analysis
from fairlane.common.errors import InputError
from fairlane.model.manifest import BuildRecord, Host
from fairlane.model.trial import CpuSetUsage
from fairlane.report import write_report
from fairlane.results.folder import RunFolder
from fairlane.results.history import read_history
from fairlane.results.merging import merge
from fairlane.results.reading import read_run
from fairlane.results.starting import start_folder
from fairlane.results.writing import write_lines
from fairlane.runner.planning.plan import BlockHistory, blocks_of
from fairlane.runner.planning.shards import divide
from generated import CPUS, HOST
from handmade import analysis_of, around, trial_of
from runs import fairlane as command

WHOLE = analysis_of({"a s": around(1), "b s": around(1), "a t": around(1), "b t": around(1)}).run.manifest
BUILD = BuildRecord(name="java", version="4.3.1", key="k", source_sha256="s", versions={"jdk": "17"})


def shard(path, number, speed=1000, trials=None, whole=WHOLE, **changes):
    own = divide(whole.study, whole.seed, 3, CPUS)[number - 1]
    hosts = {f"host{number}": Host(facts=HOST, cpus=CPUS)}
    manifest = whole.model_copy(update={"shard": own, "hosts": hosts, "builds": (BUILD,), **changes})
    start_folder(RunFolder(path), manifest)
    records = [
        trial_of(
            scenario=block.scenario.id,
            client=slot.entry.client,
            round=block.round,
            block=block.number,
            order=slot.order,
            host=f"host{number}",
            figures={"msgs_per_s": speed * (2 if slot.entry.client == "b" else 1)},
        )
        for block in blocks_of(manifest)
        for slot in block.slots
    ]
    write_lines(RunFolder(path).trials, records[:trials])
    return read_run(RunFolder(path))


@pytest.fixture
def three(tmp_path):
    return [shard(tmp_path / str(number), number, 1000 * number) for number in (1, 2, 3)]


def test_a_ratio_cancels_the_host_and_the_report_names_each(three, tmp_path):
    merge(three, tmp_path / "run", print)
    run = fairlane.load(tmp_path / "run")
    assert list(run.trials["order"]) == list(range(1, 25))
    assert set(run.trials["host"]) == {"host1", "host2", "host3"}
    assert list(run.comparisons[["low", "high"]].to_numpy().flat) == pytest.approx([2] * 4)
    write_report(read_run(RunFolder(tmp_path / "run")), tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "Measured on 3 hosts." in page
    assert "<code>host3</code></td>" in page.partition('id="hosts"')[2]
    assert "finished" in command("status", tmp_path / "run").stdout


def test_a_repeated_shard_counts_once_by_the_copy_that_got_further(three, tmp_path):
    said = []
    merge([shard(tmp_path / "again", 2, 9, trials=2), *three, three[0]], tmp_path / "run", said.append)
    merged = read_run(RunFolder(tmp_path / "run"))
    assert (len(merged.records), min(each.figures["msgs_per_s"] for each in merged.trials)) == (24, 1000)
    assert [line.partition(" is there twice")[0] for line in said] == ["Shard 2/3"]


def test_what_is_missing_is_named_and_can_be_left_out(three, tmp_path):
    unfinished = shard(tmp_path / "unfinished", 3, trials=2)
    with pytest.raises(InputError, match=r"shard 2/3 is missing, .*; shard 3/3 has 2 of 8 trials"):
        merge([three[0], unfinished], tmp_path / "run", print)
    assert not (tmp_path / "run").exists()
    command("merge", three[0].folder.path, unfinished.folder.path, "--out", tmp_path / "run", "--partial")
    assert read_run(RunFolder(tmp_path / "run")).is_partial
    for told in (
        command("resume", tmp_path / "run", expect=2).stderr,
        command("status", tmp_path / "run").stdout,
    ):
        assert f"`fairlane resume {unfinished.folder.path}`" in told
        assert "`--shard 2/3 --seed 1`" in told
        assert "a new folder as --out" in told
        assert "`fairlane resume`" not in told
    with pytest.raises(InputError, match=r"holds a run already\. Give --out a new folder"):
        merge(three, tmp_path / "run", print)


def test_a_trend_counts_a_night_once_beside_its_shards_and_other_merges_of_them(tmp_path):
    for day in (1, 2):
        folder = tmp_path / f"night-{day}"
        shards = [
            shard(folder / str(number), number, created_at=f"2026-01-0{day}T00:0{number}:00Z")
            for number in (1, 2, 3)
        ]
        merge(shards[1:], folder / "early", print, partial=True)
        for name in ("whole", "whole-again"):
            merge(shards, folder / name, print)
    history = read_history(tmp_path)
    assert [night.name for night in history.nights] == ["night-1/whole", "night-2/whole"]
    assert "`fairlane merge`" in history.skipped["night-2/3"]


def test_a_torn_last_line_leaves_a_shard_unfinished_and_not_damaged(three, tmp_path):
    torn = three[2].folder
    torn.trials.write_bytes(torn.trials.read_bytes()[:-40])
    shards, said = [*three[:2], read_run(torn)], []
    with pytest.raises(
        InputError, match=f"7 of 8 trials and a torn last line, and `fairlane resume {torn.path}`"
    ):
        merge(shards, tmp_path / "run", print)
    merge(shards, tmp_path / "run", said.append, partial=True)
    merged = read_run(RunFolder(tmp_path / "run"))
    assert (len(merged.trials), merged.problems) == (23, ())
    assert "torn last line" in said[0]


def test_a_damaged_line_is_refused_with_a_fix_that_works(three, tmp_path):
    folder = three[2].folder
    first, _, *rest = folder.trials.read_text().splitlines(keepends=True)
    folder.trials.write_text("".join([first, "rubbish\n", *rest]))
    with pytest.raises(InputError, match=r"line 2.*Copy it again.*delete the lines at fault"):
        merge([*three[:2], read_run(folder)], tmp_path / "run", print, partial=True)
    folder.trials.write_text("".join([first, *rest]))
    mended = read_run(folder)
    assert len(BlockHistory(mended.records).unfinished(blocks_of(mended.manifest))) == 1
    merge([*three[:2], mended], tmp_path / "run", print, partial=True)


def changed(**study):
    return WHOLE.model_copy(update={"study": WHOLE.study.model_copy(update=study)})


LONGER = changed(scenarios=(WHOLE.study.scenarios[0], WHOLE.study.scenarios[1].with_workload(duration_s=99)))


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"whole": changed(name="other")}, "of the study other, not handmade"),
        ({"whole": LONGER}, "they differ in t"),
        (
            {"whole": LONGER, "invocation": WHOLE.invocation.model_copy(update={"fit_to": "8,8,9GiB"})},
            "fitted to 8,8,9GiB",
        ),
        ({"seed": 2}, "its seed is 2, not 1"),
        ({"builds": (BUILD.model_copy(update={"versions": {"jdk": "21"}}),)}, "its build of java 4.3.1"),
        ({"shard": None}, "is no shard"),
    ],
)
def test_a_shard_of_something_else_is_refused(three, tmp_path, changes, told):
    with pytest.raises(InputError, match=told):
        merge([*three[:2], shard(tmp_path / "other", 3, **changes)], tmp_path / "run", print)


def test_a_round_whose_sides_ran_on_two_hosts_is_not_compared():
    def rounds(*hosts):
        return [
            {"figures": {"msgs_per_s": {"fast": 1300, "slow": 1000}[host]}, "host": host} for host in hosts
        ]

    usual = ("slow", "fast", "slow")
    (row,) = analysis_of({"a": rounds(*usual, "slow"), "b": rounds(*usual, "fast")}).comparisons_in(
        "s", "msgs_per_s"
    )
    assert (row.n, row.ratio, row.verdict) == (3, 1, "same")


def test_a_quota_that_throttled_both_clients_leaves_no_verdict():
    cpus = {"client": CpuSetUsage(busy=0.5, softirq=0, steal=0, foreign=0, throttled_s=0.4)}

    def rounds(level):
        return [
            {"figures": {"msgs_per_s": each}, "cpu_sets": cpus, "flags": {"noisy-host": "x"}}
            for each in around(level)
        ]

    (row,) = Analysis(analysis_of({"a": rounds(1000), "b": rounds(2000)}).run).comparisons_in(
        "s", "msgs_per_s"
    )
    assert (row.verdict, row.withheld) == ("none", "throttled")


def test_a_merged_run_is_private_if_a_shard_is(three, tmp_path):
    three[1].folder.path.chmod(0o700)
    merge(three, tmp_path / "run", print)
    assert (tmp_path / "run").stat().st_mode & 0o777 == 0o700
