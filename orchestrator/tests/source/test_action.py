"""The GitHub Action, without GitHub."""

import json
import subprocess

import pytest
from ruamel.yaml import YAML

import needs
from checkouts import as_pull_request, copy_of
from fairlane.common.errors import Exit
from fairlane.common.files import bundled, cache_dir
from studies import PRODUCE, write_study


@pytest.mark.tools
def test_the_action_passes_its_linter(tmp_path):
    """actionlint reads only workflows, so it gets one that uses the Action, and one with its steps."""
    action = YAML(typ="safe").load(bundled("action.yml"))
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    uses = [{"uses": "./", "with": {"library": "kafka-python"}}]
    (workflows := tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    (tmp_path / "action.yml").write_bytes(bundled("action.yml").read_bytes())
    for name, steps in (("uses", uses), ("steps", action["runs"]["steps"])):
        jobs = {"job": {"runs-on": "ubuntu-latest", "steps": steps}}
        (workflows / f"{name}.yml").write_text(
            json.dumps({"on": {"workflow_call": {"inputs": inputs}}, "jobs": jobs})
        )
    linted = subprocess.run([needs.program("actionlint")], cwd=tmp_path, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout + linted.stderr


@pytest.mark.tools
@pytest.mark.broker
def test_a_slow_pull_request_fails_by_the_gate(tmp_path):
    clients = {"base": {"library": "java"}, "change": {"extends": "base"}}
    study = write_study(tmp_path, clients, [PRODUCE], rounds=4, gate={"msgs_per_s": "5%"})
    inputs = {"STUDY": str(study), "BUDGET": "3m", "FAIRLANE_CACHE": str(cache_dir())}
    code, summary = as_pull_request("franz-go", copy_of("franz-go", tmp_path), tmp_path, 200_000, **inputs)
    assert (code, "slower" in summary) == (Exit.REGRESSION, True)
