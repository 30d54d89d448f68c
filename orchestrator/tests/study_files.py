"""Writes a study file from a few lines, and reads it."""

from pathlib import Path
from textwrap import dedent

import pytest

from fairlane.common.errors import InputError
from fairlane.study import load_study


def one_scenario(keys, clients="[java, confluent-kafka]", top=""):
    """The scenario is named s, and sits on line 3."""
    return f"clients: {clients}\nscenarios:\n  - {{name: s, {keys}}}\n{top}"


def load(text, **arguments):
    """In the current folder, which the study tests make a temporary one."""
    Path("study.yaml").write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
    return load_study("study.yaml", **arguments)


def refusal(text, **arguments):
    with pytest.raises(InputError) as raised:
        load(text, **arguments)
    return str(raised.value)


def entries(text, **arguments):
    """Of the first scenario, by client."""
    return {entry.client: entry for entry in load(text, **arguments).scenarios[0].entries}
