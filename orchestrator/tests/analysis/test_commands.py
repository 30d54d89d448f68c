import json
import os
import subprocess
import sys

import pytest
from junitparser import Error, Failure, JUnitXml
from rich.cells import cell_len

import fairlane
from fairlane.analysis.across_runs.two_runs import compare_runs
from fairlane.analysis.answers.wording import outcome
from fairlane.analysis.verdicts.gate import judge_gate
from fairlane.cli import main
from fairlane.model.study import Claim, Subject
from fairlane.report.export.tables import FORMATS
from fairlane.report.terminal.judging import print_comparison, print_gate
from fairlane.report.terminal.summary import print_summary
from generated import generate_run
from page import HOSTILE

GATE = {"msgs_per_s": 0.15}
UPGRADE = {"scenarios": 1, "clients": ["java@3.9.1", "java"], "gate": GATE, "series": False}
CLAIMS = [Claim(id="A1", of=Subject(client="java", scenario="read"), above=1e9)]


@pytest.fixture(autouse=True)
def eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def command(*arguments, stdout=subprocess.PIPE, **env):
    argv = [sys.executable, "-m", "fairlane", *map(str, arguments)]
    return subprocess.run(argv, stdout=stdout, stderr=subprocess.PIPE, encoding="utf-8", env=os.environ | env)


def print_everything(path, capsys):
    analysis = fairlane.load(path)
    print_summary(analysis.run)
    print_comparison(compare_runs(analysis, analysis))
    if analysis.run.manifest.study.gate:
        print_gate(judge_gate(analysis))
    return capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "exit_code", "words"),
    [
        ({"speeds": {}}, 0, "Gate passed"),
        ({"speeds": {"java": 0.5}}, 4, "producer linger.ms: from 0 to 5"),
        ({"speeds": {"java": 0.85}, "noise": 0.1, "seed": 2}, 5, "--rounds"),
        ({"speeds": {}, "finished": 10}, 5, "partial"),
        ({"gate": None}, 2, "has no `gate`"),
    ],
)
def test_gate_exits_by_its_finding(tmp_path, monkeypatch, capsys, options, exit_code, words):
    generate_run(tmp_path, **UPGRADE | options)
    monkeypatch.setattr(sys, "argv", ["fairlane", "gate", str(tmp_path)])
    with pytest.raises(SystemExit) as ending:
        main()
    printed = capsys.readouterr()
    assert ending.value.code == exit_code
    assert words in " ".join((printed.err if exit_code == 2 else printed.out).split())


def test_a_gate_gives_json_and_junit_in_which_names_stay_text(tmp_path):
    names = [*HOSTILE[:2], "a\x1b&\uffff"]
    speeds = {names[1]: 0.5}
    limits = {"gate": GATE, "absolute_gate": {"msgs_per_s": 1000}}
    run = generate_run(
        tmp_path / "run", scenarios=names[:1], clients=names, speeds=speeds, finished=17, **limits
    )
    result = command("gate", run.path, "--json", "--junit", tmp_path / "gate.xml")
    told = json.loads(result.stdout)
    assert (result.returncode, told["exit_code"], told["outcome"], told["partial"]) == (
        4,
        4,
        "regression",
        True,
    )
    (failed,) = [check for check in told["checks"] if check["outcome"] == "regression"]
    assert (failed["client"], failed["baseline"], failed["limit"]) == (names[1], names[0], 0.85)
    assert failed["low"] < failed["measured"] == pytest.approx(0.5, rel=0.1)

    (suite,) = JUnitXml.fromfile(str(tmp_path / "gate.xml"))
    cases = list(suite)
    assert len(cases) == suite.tests == len(told["checks"]) + 1
    (failure,) = [case for case in cases if any(isinstance(each, Failure) for each in case.result)]
    assert (failure.classname, failure.result[0].message) == (names[0], failed["text"])
    assert isinstance(cases[-1].result[0], Error)
    assert any(case.is_passed for case in cases)


def test_junit_is_never_written_over_a_runs_data(tmp_path):
    run = generate_run(tmp_path, **UPGRADE)
    before = run.trials.read_bytes()
    assert "must end in .xml" in command("gate", run.path, "--junit", run.trials).stderr
    assert run.trials.read_bytes() == before


def test_a_reader_that_leaves_does_not_turn_a_regression_into_a_pass(tmp_path):
    generate_run(tmp_path, **UPGRADE, speeds={"java": 0.5})
    reader, writer = os.pipe()
    os.close(reader)
    result = command("gate", tmp_path, stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (4, "")


def test_export_keeps_damage_off_stdout_and_is_utf8_in_any_locale(tmp_path):
    folder = generate_run(tmp_path, scenarios=["ทดสอบ"], rounds=1)
    folder.trials.write_bytes(folder.trials.read_bytes()[:-40])
    result = command("export", tmp_path, "--table", "trials", "--format", "csv", PYTHONIOENCODING="ascii")
    assert [line.split(",")[0] for line in result.stdout.splitlines()] == ["scenario", "ทดสอบ", "ทดสอบ"]
    assert "line 3, is damaged" in result.stderr


def test_compare_prints_both_runs_even_where_a_name_cannot_be_encoded(tmp_path):
    old = generate_run(tmp_path / "old", scenarios=["ทดสอบ"], clients=["java@3.9.1"], speeds={})
    new = generate_run(tmp_path / "new", scenarios=["ทดสอบ"], clients=["java"], speeds={"java": 2})
    result = command("compare", old.path, new.path, PYTHONIOENCODING="ascii")
    assert "java version: from 3.9.1 to 4.3.1" in result.stdout
    assert "faster (" in next(line for line in result.stdout.splitlines() if "msgs_per_s" in line)


def test_the_summary_shows_verdicts_mishaps_flags_and_claims(tmp_path, capsys):
    skipped = [("read", "rust-rdkafka")]
    generate_run(tmp_path, failures=0.02, flagged=0.1, skipped=skipped, claims=CLAIMS, series=False)
    analysis = fairlane.load(tmp_path)
    print_summary(analysis.run)
    text = " ".join(capsys.readouterr().out.split())
    row = next(row for row in analysis.comparison_rows if row.verdict == "worse")
    assert outcome(row) in text
    assert "skipped: rust-rdkafka in read, rounds 1, 2, 3, 4, 5, 6: it has no equivalent" in text
    assert "the harness exited with status 1" in text
    assert "cold: A JIT compiler" in text
    assert "1 did not" in text


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"finished": 0}, "Partial run. It holds 0 of 81 trials"),
        ({"finished": 10}, "10 of 81 trials passed their checks"),
        ({"failures": 1.0}, "81 trials failed or invalid."),
        ({"rounds": 1}, "no verdict: it takes 3 rounds"),
        ({"clients": ["java"], "gate": None}, "with 128KiB batches, against"),
        ({"clients": ["java", "a-client-with-a-name-that-fills-half-a-line"]}, "fills-half-a-line"),
    ],
)
def test_any_run_prints_within_80_columns_and_exports(tmp_path, capsys, options, words):
    generate_run(tmp_path, **{"rounds": 3, "gate": GATE, "claims": CLAIMS, "series": False, **options})
    text = print_everything(tmp_path, capsys)
    assert words in " ".join(text.split())
    assert max(map(cell_len, text.splitlines())) <= 80
    assert not {"nan", "None", "<NA>"} & set(text.split())
    analysis = fairlane.load(tmp_path)
    for frame in (analysis.trials, analysis.summary, analysis.comparisons, analysis.threads, analysis.claims):
        assert len(json.loads(FORMATS["json"](frame))) == len(frame)
        assert len(FORMATS["csv"](frame).splitlines()) == len(frame) + 1
        assert len(FORMATS["markdown"](frame).splitlines()) == len(frame) + 2


def test_names_stay_text_in_a_terminal(tmp_path, capsys):
    names = ["[bold]x[/red]", "<script>", "ทดสอบ", ":smile:", "\x1b[2Jgone", "a\u202eb\x9b"]
    generate_run(tmp_path, scenarios=names, clients=names, rounds=1, failures=0.2, gate=GATE, series=False)
    text = print_everything(tmp_path, capsys)
    assert all(name in text for name in [*names[:4], r"\x1b[2Jgone"])
    assert not set("\x1b\u202e\x9b") & set(text)
