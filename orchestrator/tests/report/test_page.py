import json
import math

import altair as alt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairlane.model.trial import FLAGS
from fairlane.report.html.charts import chart_specs
from fairlane.report.html.timelines import MOST_POINTS, thin
from fairlane.report.html.vega import inlinable
from fairlane.results.reading import read_run
from fairlane.study.migration import translate_file
from generated import failed, generate_run, scenario_of
from page import HOSTILE, read_page, write

PAIR = ("java", "confluent-kafka")


def run_with(path, edit=None, **options):
    return generate_run(path, **{"scenarios": ["plain"], "clients": PAIR, "rounds": 3} | options, edit=edit)


def with_figures(trial, **figures):
    return trial.model_copy(update={"figures": trial.figures | figures})


@pytest.fixture(scope="module")
def full_page(tmp_path_factory):
    return read_page(generate_run(tmp_path_factory.mktemp("run"), rounds=3, failures=0.05, flagged=0.1))


def test_every_link_leads_to_one_place_in_the_page(full_page):
    ids = [element.attributes["id"] for element in full_page.all() if "id" in element.attributes]
    assert len(ids) == len(set(ids))
    assert {link.attributes["href"] for link in full_page.all("a")} <= {f"#{name}" for name in ids}


def test_a_migration_sheet_is_shown_as_text(tmp_path):
    (service := tmp_path / "<b>.properties").write_text("linger.ms=20")
    folder = run_with(tmp_path / "run")
    manifest = json.loads(folder.manifest.read_text())
    manifest["study"]["sheets"] = {PAIR[1]: translate_file(service, *PAIR).model_dump()}
    folder.manifest.write_text(json.dumps(manifest))
    (shown,) = (each.text for each in read_page(folder).all("pre") if "<b>.properties" in each.text)
    assert "linger.ms=20" in shown
    assert "partitioner: murmur2 becomes crc32" in shown


def test_every_trial_has_a_row(full_page):
    rows = {row.attributes["id"] for row in full_page.all("tr") if "id" in row.attributes}
    assert rows == {f"trial-{order}" for order in range(1, 9 * 3 * 3 + 1)}


def test_a_scenario_shows_median_min_max_and_each_rounds_point(tmp_path):
    rates = {1: 100e3, 2: 900e3, 3: 200e3}
    page = read_page(run_with(tmp_path, lambda trial: with_figures(trial, msgs_per_s=rates[trial.round])))
    assert page.one(class_="full results").rows[1][1:4] == ["200k msg/s", "100k", "900k"]
    [chart] = [each for each in page.charts("rounds-linear") if each["x"] == "throughput (msg/s)"]
    assert [row["v"] for row in chart["data"]["rows"] if row["c"] == 0] == list(rates.values())
    [rate] = page.charts("rate")
    assert {row["round"] for row in rate["data"]["rows"] if row["middle"]} == {3}


def test_min_and_max_are_written_like_their_median(tmp_path):
    scenarios = [scenario_of("paced", PAIR, "latency")]
    run = run_with(tmp_path, lambda trial: with_figures(trial, e2e_p99_ms=1320), scenarios=scenarios)
    assert read_page(run).one(class_="full results").rows[1][1:4] == ["1,320 ms", "1,320", "1,320"]


def test_percentiles_are_each_rounds_own_and_end_where_the_messages_do(tmp_path):
    scenarios = [scenario_of("paced", PAIR, "latency"), "unpaced"]
    run = run_with(tmp_path, lambda trial: with_figures(trial, messages=1500), scenarios=scenarios)
    [chart] = read_page(run).charts("percentiles")
    drawn = sorted(row["y"][row["x"].index(100)] for row in chart["data"]["rows"])
    stored = sorted(
        trial.figures["e2e_p99_ms"] for trial in read_run(run).trials if trial.scenario == "paced"
    )
    assert drawn == pytest.approx(stored, rel=1e-4)
    assert {max(row["x"]) for row in chart["data"]["rows"]} == {1000}


def test_a_timeline_opens_its_window_at_zero(full_page):
    line = full_page.charts("rate")[0]["data"]["rows"][0]
    assert (line["centiseconds"][0], line["centiseconds"][-1], line["end"]) == (-250, 1000, 10)


@given(st.integers(1, 3000), st.integers(0, 2**32 - 1))
def test_thinning_keeps_every_extreme_and_invents_no_point(length, seed):
    points = np.column_stack([np.arange(length), np.random.default_rng(seed).random(length)])
    thinned = thin(points)
    assert len(thinned) <= MOST_POINTS
    assert (thinned == points[thinned[:, 0].astype(int)]).all()
    assert (np.diff(thinned[:, 0]) > 0).all()
    assert {0, length - 1, points[:, 1].argmin(), points[:, 1].argmax()} <= set(thinned[:, 0])


def test_a_sweeps_line_breaks_where_a_client_has_no_figure(tmp_path):
    run = run_with(tmp_path, scenarios=3, skipped=[("batch/128KiB", "confluent-kafka")], speeds={})
    [chart] = read_page(run).charts("sweep-linear")
    assert chart["labels"] == ["16KiB", "128KiB", "1MiB"]
    pieces = [{row["piece"] for row in chart["data"]["medians"] if row["c"] == colour} for colour in (0, 1)]
    assert list(map(len, pieces)) == [1, 2]


def test_threads_are_named_with_their_roles_and_the_cpus_read_back(tmp_path):
    run = run_with(tmp_path, lambda trial: trial.model_copy(update={"broker_cpus": "1,2"}))
    rows = [row[:2] for row in read_page(run).one(class_="threads").rows]
    assert ["kafka-producer- saturated", "network"] in rows
    assert ["rdk:broker1", "network"] in rows
    assert any(name.startswith("data-plane-kafk") and name.endswith("11") for name, _ in rows)
    assert {"producer on CPUs 4-7", "broker on CPUs 1,2"} <= {name for name, _ in rows}


def test_settings_that_differ_come_first_and_guarantees_before_them(tmp_path):
    names = [row[0] for row in read_page(run_with(tmp_path)).one(class_="settings").rows[1:]]
    assert names[:4] == ["enable.idempotence guarantee", "batch.size", "partitioner", "acks"]


def test_native_settings_are_listed_once_and_a_scenario_shows_its_departures(tmp_path):
    def native(trial):
        effective = {"shared.setting": "1", "derived": "odd" if trial.scenario == "c" else "usual"}
        workers = tuple(worker.model_copy(update={"effective": effective}) for worker in trial.workers)
        return trial.model_copy(update={"workers": workers})

    page = read_page(run_with(tmp_path, native, scenarios=["a", "b", "c"], clients=["java"]))
    assert page.text.count("shared.setting=1") == page.text.count("derived=usual") == 1
    assert "derived=odd" in page.one(id="scenario-3").text


def test_failures_skips_flags_and_unavailable_figures_come_with_their_reasons(tmp_path):
    def spoil(trial):
        if trial.order == 1:
            return failed(trial, reason="it ran out of memory")
        doubts = {"flags": {"cold": "JIT at 41%"}, "unavailable": {"gc_share": "it has no collector"}}
        return trial.model_copy(update=doubts) if trial.status == "ok" else trial

    page = read_page(run_with(tmp_path, spoil, skipped=[("plain", "confluent-kafka")]))
    scenario = page.one(id="scenario-1").text
    assert "java, round 1, failed: it ran out of memory" in scenario
    for reason in ("no equivalent of buffer.memory", FLAGS["cold"], "JIT at 41%", "it has no collector"):
        assert reason in scenario
    assert ["plain", "confluent-kafka", "rounds 1, 2 and 3", "skipped"] in [row[:4] for row in page.rows]


def test_an_earlier_attempt_is_shown_and_enters_no_figure(tmp_path):
    run = run_with(tmp_path, lambda trial: trial.model_copy(update={"attempt": 2}), noise=0, speeds={})
    first = with_figures(read_run(run).trials[0], msgs_per_s=7e6).model_copy(update={"attempt": 1})
    run.trials.write_text(f"{first.model_dump_json()}\n{run.trials.read_text()}")
    page = read_page(run)
    assert ["plain", "java", "round 1, attempt 1", "ok", "It gave 7.00M msg/s."] in page.rows
    assert page.text.count("7.00M") == 1


def test_notes_and_descriptions_are_shown(tmp_path):
    scenario = scenario_of("plain", PAIR).model_copy(update={"description": "Why this matters."})
    run = run_with(tmp_path, scenarios=[scenario])
    manifest = json.loads(run.manifest.read_text())
    manifest["study"]["notes"] = ["The heap was halved to fit.", "A second note."]
    run.manifest.write_text(json.dumps(manifest))
    page = read_page(run)
    assert "The heap was halved to fit." in page.one(id="first-screen").text
    for text in ("Invented figures, for tests.", "Why this matters.", "A second note."):
        assert text in page.text


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"finished": 0}, "There are no answers"),
        ({"finished": 1}, "confluent-kafka did not run"),
        ({"failures": 1}, "0 of 6 planned trials gave figures; 6 failed"),
        ({"rounds": 1}, "it takes 3 rounds"),
        ({"clients": ["java"]}, "msg/s (median of 3 rounds"),
        ({"series": False}, "6 of 6 planned trials"),
        ({"edit": lambda trial: with_figures(trial, msgs_per_s=0)}, "a figure is zero"),
        ({"edit": lambda trial: with_figures(trial, msgs_per_s=math.nan)}, "could not be read"),
        ({"edit": lambda trial: trial.model_copy(update={"figures": {}})}, "There are no answers"),
        ({"edit": lambda trial: trial.model_copy(update={"scenario": "gone"})}, "There are no answers"),
        ({"edit": lambda trial: trial.model_copy(update={"client": "gone"})}, "There are no answers"),
        ({"edit": lambda trial: trial.model_copy(update={"flags": {"new": "x"}})}, "6 flagged"),
    ],
)
def test_an_odd_run_renders_sensibly(tmp_path, options, expected):
    run = run_with(tmp_path, **options)
    page = read_page(run)
    assert expected in page.one(id="first-screen").text
    assert not {"nan", "None", "n/a", "inf"} & set(page.text.split())
    assert expected in write(run, ".md").read_text()


def test_hostile_names_stay_text(tmp_path):
    page = read_page(run_with(tmp_path, scenarios=HOSTILE, clients=HOSTILE[:3], name=HOSTILE[0], rounds=1))
    assert page.one("h1").text == HOSTILE[0]
    assert [section.one("h3").one("a").text for section in page.all(class_="scenario")] == list(HOSTILE)
    assert json.loads(page.one(id="page-data").children[0])["clients"] == list(HOSTILE[:3])
    assert len([script for script in page.all("script") if not script.attributes]) == 3


def test_a_script_cannot_end_its_element():
    assert inlinable('"</SCRIPT><!--" + (a<b)') == r'"\x3C/SCRIPT>\x3C!--" + (a<b)'


def test_every_chart_specification_is_valid_vega_lite():
    for spec in chart_specs().values():
        (alt.LayerChart if "layer" in spec else alt.Chart).validate(spec)
