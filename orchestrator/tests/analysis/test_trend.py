import json
import math
import shutil
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import browser
from fairlane.analysis.across_runs.change_points import change_points
from fairlane.analysis.across_runs.trend import trend_of
from fairlane.common.errors import InputError
from fairlane.report.terminal.judging import print_trend
from fairlane.report.trends import TrendView
from fairlane.results.history import read_history
from generated import failed, generate_run, scenario_of
from page import HOSTILE
from runs import fairlane

STEP, MARGIN = math.log(0.85), math.log(1.03)
NOISES = {
    "normal": lambda chance, count: chance.normal(0, 1, count),
    "heavy tails": lambda chance, count: chance.standard_t(3, count) / math.sqrt(3),
}


def night(root, number, host=None, **options):
    usual = {"scenarios": ["write"], "clients": ["java", "confluent-kafka"], "speeds": {}, "series": False}
    run = generate_run(root / f"night-{number}", **usual | options, seed=number)
    manifest = json.loads(run.manifest.read_text())
    manifest["created_at"] = f"{date(2026, 1, 1) + timedelta(number - 1)}T02:00:00Z"
    manifest["host"] |= host or {}
    run.manifest.write_text(json.dumps(manifest))
    return run


def moved(root):
    return {(series.client, series.metric): series for series in view_of(root).series if series.steps}


def view_of(root):
    history = read_history(root)
    return TrendView(history, trend_of(history))


def throughput_moves(root):
    moves = (move for moves in view_of(root).by_night().values() for move in moves)
    return [move for move in moves if move.series.metric == "msgs_per_s"]


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("nights", [5, 10, 30, 100])
def test_at_most_one_flat_series_in_twenty_is_flagged(noise, nights):
    chance = np.random.default_rng(nights)
    flagged = sum(bool(change_points(0.05 * NOISES[noise](chance, nights), MARGIN)) for _ in range(1000))
    print(f"{noise}, {nights} nights: {flagged / 10}% flagged")
    assert flagged <= 50


@pytest.mark.parametrize(("deviation", "least"), [(0.02, 0.97), (0.03, 0.9), (0.05, 0.6)])
def test_a_step_of_15_percent_is_found_on_its_night(deviation, least):
    chance = np.random.default_rng(1)
    places = chance.integers(5, 26, 1000)
    histories = (chance.normal(0, deviation, 30) + STEP * (np.arange(30) >= place) for place in places)
    found = sum(
        change_points(values, MARGIN) == [place] for values, place in zip(histories, places, strict=True)
    )
    print(f"noise {deviation}: {found / 10}% found on the night")
    assert found >= least * 1000


@pytest.mark.parametrize(
    ("levels", "cuts"),
    [
        ([0] * 10 + [STEP] * 4 + [0] * 10, [10, 14]),
        ([0] * 8 + [STEP] * 8 + [2 * STEP] * 8, [8, 16]),
        ([0] * 10 + [STEP] + [0] * 10, []),
        ([0] * 10 + [STEP], [10]),
        ([0] * 10 + [MARGIN / 2] * 10, []),
        ([0, 0, STEP], []),
    ],
)
def test_shapes_of_history(levels, cuts):
    assert change_points(levels + np.random.default_rng(3).normal(0, 0.003, len(levels)), MARGIN) == cuts


@given(st.lists(st.floats(-5, 5), max_size=40))
def test_change_points_are_ordered_and_inside_the_series(values):
    cuts = change_points(values, MARGIN)
    assert cuts == sorted(set(cuts))
    assert all(0 < cut < len(values) for cut in cuts)


def test_a_step_is_dated_and_names_the_version_that_came_with_it(tmp_path):
    for number in range(1, 15):
        name = "java@4.3.1" if number >= 9 else "java@4.1.0"
        night(tmp_path, number, clients=["confluent-kafka", name], speeds={"java@4.3.1": 0.85})
    series = moved(tmp_path)["java@4.3.1", "msgs_per_s"]
    (step,) = series.steps
    assert (len(series.points), series.points[step.place].night.name) == (14, "night-9")
    assert step.after / step.before == pytest.approx(0.85, abs=0.03)
    assert ("versions", "java@4.3.1 version", "4.1.0", "4.3.1") in step.changes


@pytest.mark.parametrize("clients", [["java"], ["java", "confluent-kafka"]])
def test_a_faster_host_moves_a_lone_client_and_no_ratio(tmp_path, clients):
    for number in range(1, 11):
        faster = {"speeds": dict.fromkeys(clients, 2), "host": {"cpu_model": "Newer"}} if number > 5 else {}
        night(tmp_path, number, clients=clients, **faster)
    found = moved(tmp_path)
    assert bool(found) == (len(clients) == 1)
    assert all(
        ("host", "cpu_model", "Invented CPU", "Newer") in series.steps[0].changes for series in found.values()
    )


@pytest.mark.parametrize(
    ("later", "mover", "verdict", "words"),
    [
        ({"speeds": {"java": 0.6}}, "java", "worse", "the baseline java is"),
        ({"speeds": {"java": 1.6}}, "java", "better", "% faster than before"),
        ({"speeds": {"confluent-kafka": 0.6}}, "confluent-kafka", "worse", "% slower than before"),
        ({"speeds": {"java": 0.6, "confluent-kafka": 0.36}}, None, "worse", "cannot be told"),
        ({"speeds": {"java": 0.6}, "host": {"cpu_model": "Older"}}, None, "better", "the host changed too"),
    ],
)
def test_a_step_in_a_ratio_names_the_side_that_moved(tmp_path, later, mover, verdict, words):
    for number in range(1, 9):
        night(tmp_path, number, noise=0.01, **(later if number > 5 else {}))
    (move,) = throughput_moves(tmp_path)
    assert (move.mover, move.verdict) == (mover, verdict)
    assert words in move.text


def test_a_baseline_that_moved_is_told_once(tmp_path):
    for number in range(1, 9):
        night(tmp_path, number, clients=["java", "a", "b"], speeds={"java": 0.6 if number > 5 else 1})
    assert [move.mover for move in throughput_moves(tmp_path)] == ["java"]


def test_nights_that_differ_widely_hide_which_side_moved(tmp_path):
    for number, host in enumerate([1, 2, 0.5, 1, 1, 2, 0.5, 1], 1):
        night(tmp_path, number, speeds={"java": host * (0.8 if number > 4 else 1), "confluent-kafka": host})
    assert [move.mover for move in throughput_moves(tmp_path)] == [None]


def spoiling(client, spoil=failed):
    return {"edit": lambda trial: spoil(trial) if trial.client == client else trial}


def behind(trial):
    return trial.model_copy(update={"flags": {"rate-not-reached": ""}})


def in_preflight(trial):
    return failed(trial).model_copy(update={"purpose": "preflight"})


@pytest.mark.parametrize(
    ("clients", "later", "happened"),
    [
        (["java", "b"], spoiling("b"), "failed"),
        (["b", "java"], spoiling("b"), "failed"),
        (["b"], spoiling("b"), "failed"),
        (["b"], spoiling("b", in_preflight), "failed"),
        (["java", "b"], spoiling("b", behind), "fell behind"),
        (["java", "b"], {"skipped": [("write", "b")]}, "was skipped"),
    ],
)
def test_a_client_that_stopped_working_comes_first(tmp_path, capsys, clients, later, happened):
    study = {"clients": clients, "scenarios": [scenario_of("write", clients, "latency")], "rounds": 3}
    for number in range(1, 8):
        night(tmp_path, number, **study, **(later if number > 4 else {}))
    view = view_of(tmp_path)
    print_trend(view)
    opening = f"b {happened} in its last 3 runs, since 2026-01-05, and is not judged in write."
    assert " ".join(capsys.readouterr().out.split()).startswith(opening)
    assert [(each["run"], each["runs"]) for each in view.as_json()["lapses"]] == [("night-5", 3)]


def test_a_lapse_that_is_over_or_the_hosts_is_no_alarm(tmp_path):
    spoilt = {2: spoiling("java"), 5: spoiling("java", lambda trial: failed(trial, "host"))}
    for number in range(1, 6):
        night(
            tmp_path,
            number,
            rounds=3,
            skipped=[("write", "confluent-kafka")] * (number < 3),
            **spoilt.get(number, {}),
        )
    view = view_of(tmp_path)
    assert view.not_working() == []
    assert view.working_again() == ["java lacks figures in 1 earlier run, last on 2026-01-02."]


def test_damaged_foreign_and_repeated_folders_are_named_and_skipped(tmp_path):
    runs = [
        night(tmp_path / "nested" if number == 2 else tmp_path, number, rounds=1) for number in range(1, 5)
    ]
    runs[2].manifest.write_text("{")
    runs[3].trials.write_text("rubbish\n")
    night(tmp_path, 5, name="other", rounds=1)
    shutil.copytree(runs[0].path, tmp_path / "twin")
    (tmp_path / "photos").mkdir()
    history = read_history(tmp_path)
    assert [each.name for each in history.nights] == ["night-1", "nested/night-2"]
    causes = {
        "night-3": "damaged",
        "night-4": "line 1",
        "night-5": "another study",
        "photos": "not a run",
        "twin": "copy",
    }
    assert history.skipped.keys() == causes.keys()
    assert all(cause in history.skipped[name] for name, cause in causes.items())
    assert [each.name for each in read_history(tmp_path, "other").nights] == ["night-5"]
    for root, told in ((tmp_path / "photos", "holds no run"), (runs[0].path, "not a folder of runs")):
        with pytest.raises(InputError, match=told):
            read_history(root)


@pytest.mark.browser
def test_the_command_gives_text_json_and_a_page_in_which_names_stay_text(tmp_path):
    root, names = tmp_path / "runs", {"name": HOSTILE[0], "scenarios": HOSTILE[:1], "clients": HOSTILE[:2]}
    for number in range(1, 11):
        run = night(root, number, **names, speeds={HOSTILE[1]: 0.5 if number > 6 else 1})
    (root / "<script>").mkdir()
    done = fairlane("trend", root, "--out", tmp_path / "trend.html")
    assert "2026-01-07, night-7" in done.stdout
    assert "Skipped <script>" in done.stderr
    with browser.chromium() as chromium, browser.visit(chromium, tmp_path / "trend.html") as seen:
        assert set(browser.check_visit(seen)) == {"trend"}
        assert f"In {HOSTILE[0]}, {HOSTILE[1]} is" in seen.page.locator("main").inner_text()

    told = json.loads(fairlane("trend", root, "--json", "--out", tmp_path / "trend.md").stdout)
    (series,) = [each for each in told["series"] if each["metric"] == "msgs_per_s"]
    assert [(step["run"], step["verdict"]) for step in series["steps"]] == [("night-7", "worse")]
    assert "<script>" not in (tmp_path / "trend.md").read_text()
    assert "inside a run's folder" in fairlane("trend", root, "--out", run.manifest, expect=2).stderr
