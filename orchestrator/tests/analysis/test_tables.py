import csv
import io
import json
from html import escape
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import fairlane
from fairlane.cli.results import Table
from fairlane.common.text import printable
from fairlane.report.export.tables import markdown_table, markdown_text, to_csv, to_json, to_markdown
from generated import generate_run
from handmade import CRASH, analysis_of

COLUMNS = {
    "trials": "scenario client round order status reason payload_sha256 client_cpus broker_cpus warmup_s "
    "window_s messages msgs_per_s mb_per_s ack_p50_ms ack_p99_ms e2e_p50_ms e2e_p99_ms e2e_p999_ms "
    "saturated_ack_p99_ms max_rate cpu_s_per_million producer_cores consumer_cores broker_cores rss_mb "
    "gc_share batches_per_request records_per_batch wire_bytes_per_msg flags",
    "summary": "scenario client metric n median min max",
    "comparisons": "scenario client baseline_scenario baseline_client metric ratio low high verdict "
    "ranges_overlap",
    "threads": "scenario client round process thread role user_s system_s cores",
    "claims": "id outcome published measured low high reason",
    "steps": "scenario client round step rate achieved is_hold passed failure limited_by",
}
RESULTS_PAGE = Path(__file__).parents[3] / "docs" / "reference" / "results.md"
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
hostile_text = st.text('ab1 \\`*_[]()<>&|~#!-+=.:$"\n\x1bท', max_size=12).filter(lambda text: text.strip())


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    return fairlane.load(generate_run(tmp_path_factory.mktemp("run"), rounds=3, failures=0.1).path)


@pytest.mark.parametrize("table", list(Table))
def test_columns_and_types_are_the_same_with_and_without_rows(table, full, tmp_path):
    frame, empty = (
        getattr(full, table),
        getattr(fairlane.load(generate_run(tmp_path, finished=0).path), table),
    )
    assert list(frame.columns[: len(COLUMNS[table].split())]) == COLUMNS[table].split()
    assert frame.dtypes.to_dict() == empty.dtypes.to_dict()
    assert to_csv(empty).splitlines()[0].split(",") == list(frame.columns)
    assert len(json.loads(to_json(empty))) == len(empty)


@pytest.mark.parametrize("table", list(Table))
def test_every_column_is_documented(table, full):
    page = RESULTS_PAGE.read_text()
    assert [name for name in getattr(full, table).columns if f"`{name}`" not in page] == []


def test_the_summary_is_what_pandas_makes_of_the_trials(full):
    figures = (
        full.trials.drop(columns=["round", "order"]).set_index(["scenario", "client"]).select_dtypes("number")
    )
    long = figures.astype(float).melt(var_name="metric", ignore_index=False).dropna()
    expected = long.groupby(["scenario", "client", "metric"])["value"].agg(["count", "median", "min", "max"])
    summary = full.summary.set_index(["scenario", "client", "metric"]).sort_index()
    assert summary.index.tolist() == expected.index.tolist()
    assert summary[["n", "median", "min", "max"]].to_numpy() == pytest.approx(expected.to_numpy())


def test_json_has_real_nulls_whole_counts_and_unrounded_figures():
    figures = {"messages": 2**40 + 1, "msgs_per_s": 1 / 3, "gc_share": 0, "rss_mb": float("nan")}
    good, bad = json.loads(to_json(analysis_of({"a": [{"figures": figures}, CRASH]}).trials))
    names = "round", "messages", "msgs_per_s", "gc_share", "rss_mb", "reason", "flags"
    assert repr([good[name] for name in names]) == repr([1, 2**40 + 1, 1 / 3, 0.0, None, None, []])
    assert [bad[name] for name in names] == [2, None, None, None, None, "it crashed", []]


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", " =1"])
def test_csv_disarms_formulas_and_leaves_numbers_alone(name):
    frame = pd.DataFrame({"name": [name], "low": [-1.5], "high": [float("nan")]})
    [row] = csv.DictReader(io.StringIO(to_csv(frame)))
    assert row["name"].startswith("'")
    assert (row["low"], row["high"]) == ("-1.5", "")


def test_ordinary_names_are_exported_as_they_are():
    frame = pd.DataFrame({"name": ["java@3.9.1", "msgs_per_s", "ทดสอบ", 'a,"b"', "batch/16KiB"]})
    assert pd.read_csv(io.StringIO(to_csv(frame)))["name"].tolist() == frame["name"].tolist()
    assert to_markdown(frame).splitlines()[2:] == [f"| {name} |" for name in frame["name"]]


@given(
    hostile_text | st.sampled_from(["<script>", "a|b", "a\\|b", "1. x", "![a](b)", "&amp;", "__a__", "---"])
)
def test_markdown_renders_any_text_as_itself(text):
    shown = escape(printable(text).strip(), quote=False).replace('"', "&quot;")
    assert MARKDOWN.render(markdown_text(text)) == f"<p>{shown}</p>\n"
    assert f"<td>{shown}</td>\n<td>1</td>" in MARKDOWN.render(markdown_table(["a", "b"], [[text, 1]]))


def test_load_takes_the_newest_run_and_warns_of_damage(tmp_path, monkeypatch):
    folder = generate_run(tmp_path / "results" / "only", scenarios=1, rounds=1)
    folder.trials.write_text("rubbish\n" + folder.trials.read_text())
    monkeypatch.chdir(tmp_path)
    with pytest.warns(UserWarning, match="line 1, is damaged"):
        assert len(fairlane.load().trials) == 3


def test_the_version_is_the_packages():
    assert fairlane.__version__ == version("fairlane")
