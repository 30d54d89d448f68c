"""A manifest that contradicts itself is called damaged by every command that reads it."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from fairlane.cli import main
from fairlane.common.errors import InputError
from fairlane.results.folder import RunFolder
from fairlane.results.reading import read_run

STORED = Path(__file__).with_name("format-1")


def claim(client, scenario, **more):
    return {"id": "C", "of": {"client": client, "scenario": scenario}, "above": 1, **more}


def first(study):
    return study["scenarios"][0]


DAMAGES = {
    "has no clients": lambda study: study["clients"].clear(),
    "has no scenarios": lambda study: study["scenarios"].clear(),
    "names the unknown client": lambda study: study["clients"].pop(),
    "has the client .* twice": lambda study: study["clients"].append(study["clients"][0]),
    "has the scenario .* twice": lambda study: study["scenarios"].append(first(study)),
    "scenario .* has no clients": lambda study: first(study)["entries"].clear(),
    "unknown client 'x'": lambda study: first(study)["entries"][0].update(consumer={"client": "x"}),
    "rounds of 0": lambda study: study.update(rounds=0),
    "partitions of 0": lambda study: first(study)["workload"].update(partitions=0),
    "nodes of 0": lambda study: first(study)["broker"].update(nodes=0),
    "unknown metric 'joy'": lambda study: study.update(gate={"joy": 0.1}),
    "claim 'C' names 'x'": lambda study: study.update(claims=[claim("x", first(study)["id"])]),
    "claim 'C' names .* in 'x'": lambda study: study.update(claims=[claim(study["clients"][0]["name"], "x")]),
}


def edited_copy(tmp_path, edit, **invocation):
    folder = RunFolder(shutil.copytree(STORED, tmp_path / "results/run"))
    manifest = json.loads(folder.manifest.read_text())
    edit(manifest["study"])
    manifest["invocation"] |= {"clients": [], "only": [], **invocation}
    folder.manifest.write_text(json.dumps(manifest))
    return folder


def exit_code_of(command, folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "argv", ["fairlane", *command.split()])
    with pytest.raises(SystemExit) as ended:
        main()
    return ended.value.code


@pytest.mark.parametrize("cause", DAMAGES)
def test_each_contradiction_is_named(tmp_path, cause):
    with pytest.raises(InputError, match=f"is damaged.*{cause}"):
        read_run(edited_copy(tmp_path, DAMAGES[cause]))


@pytest.mark.parametrize("flag", ["clients", "only"])
def test_a_claim_about_what_the_command_line_left_out_is_no_damage(tmp_path, flag):
    folder = edited_copy(tmp_path, lambda study: study.update(claims=[claim("x", "y")]), **{flag: ["a"]})
    assert read_run(folder).manifest.study.claims[0].of.client == "x"


@pytest.mark.parametrize("cause", ["has no clients", "names the unknown client"])
@pytest.mark.parametrize(
    "command",
    ["report", "status", "gate", "compare run run", "export", "explain", "resume", "resume --detach", "ls"],
)
def test_every_command_exits_2(tmp_path, monkeypatch, capsys, command, cause):
    edited_copy(tmp_path, DAMAGES[cause])
    assert exit_code_of(command, tmp_path, monkeypatch) == 2
    assert "is damaged" in "".join(capsys.readouterr())


def test_a_run_whose_manifest_lost_a_scenario_opens_but_does_not_resume(tmp_path, monkeypatch, capsys):
    edited_copy(tmp_path, lambda study: study["scenarios"].pop())
    assert [exit_code_of(command, tmp_path, monkeypatch) for command in ("export", "resume")] == [0, 2]
    assert capsys.readouterr().err.count("in 'latency', which its manifest does not plan") == 2
