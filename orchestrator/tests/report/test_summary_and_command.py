import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from fairlane.cli.app import app
from fairlane.common.errors import HostError, InputError
from fairlane.report import write_report
from fairlane.results.reading import read_run
from generated import generate_run
from page import HOSTILE, write


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return generate_run(tmp_path / "results" / "night", scenarios=1, clients=2, rounds=3)


def report(*arguments):
    return CliRunner().invoke(app, ["report", *map(str, arguments)], catch_exceptions=False)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_by_default_the_newest_run_goes_to_reports(run, tmp_path):
    result = report()
    assert (result.stdout, result.stderr) == ("reports/night.html\n", "")
    assert (tmp_path / "reports" / "night.html").read_text(encoding="utf-8").startswith("<!doctype html>")


def test_a_damaged_line_is_reported_by_number_and_the_rest_renders(run, tmp_path):
    lines = run.trials.read_text().splitlines(keepends=True)
    run.trials.write_text("".join([lines[0], "{rubbish\n", *lines[2:]]))
    result = report(run.path, "--out", "new/folder/page.html")
    assert result.stdout == "new/folder/page.html\n"
    assert "line 2" in result.stderr
    page = (tmp_path / "new/folder/page.html").read_text(encoding="utf-8")
    assert "trials.jsonl, line 2, is damaged" in page
    assert "5 of 6 planned trials gave figures" in page


def test_a_newer_format_is_refused_by_name(run):
    run.manifest.write_text('{"format": 99}')
    with pytest.raises(InputError, match="format 99"):
        report(run.path)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("results/night/trials.jsonl", "must end in .html"),
        ("results/night/series/00001.json", "must end in .html"),
        ("results/night", "is a folder"),
        ("results/night/manifest.json/page.html", "is a file, not a folder"),
        ("x" * 300 + ".html", "Cannot write"),
    ],
)
def test_a_bad_out_is_a_clear_error_and_changes_nothing(run, tmp_path, out, message):
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message):
        report(run.path, "--out", out)
    assert contents(tmp_path) == before


def test_a_link_to_the_runs_data_is_not_written_through(run, tmp_path):
    before = contents(run.path)
    (tmp_path / "page.md").symlink_to(run.trials)
    report(run.path, "--out", "page.md")
    assert contents(run.path) == before


def test_a_failure_midway_keeps_the_old_report(run, tmp_path, monkeypatch):
    def full_disk(_):
        yield "half"
        raise OSError(28, "No space left on device")

    write(run, ".md")
    before = contents(tmp_path)
    monkeypatch.setattr("fairlane.report.export.markdown.markdown_summary", full_disk)
    with pytest.raises(InputError, match="No space left"):
        write(run, ".md")
    assert contents(tmp_path) == before


def test_a_damaged_chart_cache_is_made_again_and_gives_the_same_page(run, tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRLANE_CACHE", str(tmp_path / "cache"))
    first = write(run).read_bytes()
    [kept] = (tmp_path / "cache" / "charts").iterdir()
    whole = kept.read_bytes()
    kept.write_bytes(whole[:1000])
    assert write(run).read_bytes() == first
    assert kept.stat().st_size == len(whole)


def test_charts_that_cannot_be_prepared_are_a_clear_error(run, tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRLANE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("sys.executable", "false")
    with pytest.raises(HostError, match="needs no charts"):
        write_report(read_run(run), tmp_path / "page.html")


def test_the_summary_of_a_large_run_fits_a_pull_requests_comment(tmp_path):
    run = generate_run(tmp_path, scenarios=70, clients=8, rounds=1, failures=0.1, flagged=0.5, series=False)
    summary = write(run, ".md").read_text(encoding="utf-8")
    assert len(summary) < 65_536
    assert "Only the first 25 scenarios" in summary
    assert summary.endswith("\n\n    fairlane run generated.yaml --seed 1 --runtime process\n")


def test_hostile_names_stay_text_in_the_summary(tmp_path):
    names = [*HOSTILE, "[link](x)", "**bold**", "`code`"]
    run = generate_run(tmp_path, scenarios=names, clients=names[:4], name=names[0], rounds=1, series=False)
    tokens = MarkdownIt().enable("table").parse(write(run, ".md").read_text(encoding="utf-8"))
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {
        "text",
        "strong_open",
        "strong_close",
    }
    assert set(names) <= {"".join(child.content for child in children) for children in inline}
    assert sum(token.type == "td_open" for token in tokens) == 7 * len(names) * 4
