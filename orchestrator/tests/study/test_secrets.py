"""No token of a user's reaches a stored study, a ConfigMap or a message."""

import base64
import gzip
import json
import shutil
import zlib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from fairlane.study.syntax.headers import stand_in
from fairlane.study.syntax.overrides import as_stored
from runs import fairlane
from study_files import load, one_scenario, refusal

INPUTS = Path(__file__).parent / "inputs"
# In pieces, so that no scanner takes this file for a leak.
TOKENS = [
    "Bearer " + "SEKRET5",
    "Basic " + "SEKRETpwYXNzd29yZA==",
    "eyJ" + "hbGciOiJIUzI1NiJ9.SEKRET.c2ln",
    "AKIA" + "SEKRET0123456789",
    "ghp_" + "SEKRET" + "a" * 30,
    "xoxb-" + "1234-5678-SEKRETabcdefghij",
    "https://me:" + "SEKRET@example.invalid/",
    "Endpoint=sb://x/;SharedAccessKey=" + "SEKRET0=",
]


def test_the_plan_of_a_job_holds_no_header_of_the_file_or_of_the_command_line():
    shutil.copy(INPUTS / "header-token.yaml", ".")
    printed = fairlane(
        *("run", "header-token.yaml", "--set", "defaults.headers.pin=SEKRET6", "--dry-run"),
        *("--runtime", "kubernetes", "--image", "example.invalid/fairlane:1"),
    )
    objects = {each["kind"]: each for each in YAML(typ="safe").load_all(printed.stdout)}
    (plan,) = objects["ConfigMap"]["binaryData"].values()
    stored = gzip.decompress(base64.b64decode(plan)).decode()
    assert "SEKRET" not in stored + printed.stdout + printed.stderr
    fixed = json.loads(stored)["manifest"]["study"]["scenarios"][0]["workload"]["headers"]["fixed"]
    assert {name: len(value) for name, value in fixed} == {"pin": 7, "x-auth": 14, "jwt": 7}


@pytest.mark.parametrize(
    "keys",
    [
        "headers: {Authorization: SEKRET}",
        "headers.tenant: SEKRET",
        "cases: {a: {headers: {x: SEKRET}}}",
        "sweep: {headers.x: [SEKRET, SEKRET22, null]}",
        "sweep: {headers: {x: [SEKRET, SEKRET22]}}",
        "sweep: {headers: [{x: SEKRET}, {count: 1, size: 9}]}",
    ],
)
def test_a_header_leaves_only_its_length(keys):
    study = load(one_scenario(f"kind: produce, {keys}"))
    assert "SEKRET" not in study.model_dump_json()
    assert [len(value) for _, value in study.scenarios[0].workload.headers.fixed] == [6]


@pytest.mark.parametrize(
    "override",
    [
        "defaults.headers.x=SEKRET=",
        "defaults.headers={x: SEKRET, count: 2, size: 5}",
        "defaults={headers.x: ' SEKRET é', duration: 2s, keys: null}",
        "scenarios.*.headers.x='SEKRET: a'",
        "scenarios.s.sweep.headers.x=[SEKRET, SEKRET22]",
        "scenarios.s.cases={a: {headers: {x: SEKRET}}}",
        "scenarios=[{name: t, kind: produce, headers: {x: SEKRET}}]",
    ],
)
def test_a_stored_flag_holds_no_header_and_gives_the_same_study(override):
    text = one_scenario("kind: produce")
    assert "SEKRET" not in as_stored(override)
    assert load(text, overrides=[as_stored(override)]) == load(text, overrides=[override])


@pytest.mark.parametrize(
    "override",
    ["defaults.headers.count=5", "scenarios.headers.duration=1s", "scenarios.s.cases.headers.rate=9"],
)
def test_any_other_flag_is_stored_as_typed(override):
    assert as_stored(override) == override


@settings(derandomize=True, max_examples=50)
@given(st.text(min_size=1))
def test_a_stand_in_has_as_many_bytes(typed):
    assert len(stand_in("x", typed).encode()) == len(typed.encode())
    assert stand_in("x", stand_in("y", typed)) == stand_in("x", typed)


def test_stand_ins_compress_no_better_than_tokens():
    both = stand_in("a", "x" * 900) + stand_in("b", "x" * 900)
    assert len(zlib.compress(both.encode())) > 0.7 * len(both)


@pytest.mark.parametrize("token", TOKENS)
def test_a_token_anywhere_else_is_refused_and_not_repeated(token):
    places = [
        one_scenario(f"kind: produce, {keys}")
        for keys in (
            f"description: 'use {token} here'",
            f"native.producer.client.id: '{token}'",
            f"sweep: {{native.producer.client.id: [a, '{token}']}}",
            f"options.jvm_flags: ['-Dx={token}']",
            f"topic.note: '{token}'",
            f"broker.settings.note: '{token}'",
            f"cases: {{'{token}': {{}}}}",
            f"headers: {{'{token}': x}}",
        )
    ]
    places += [
        one_scenario("kind: produce", top=f"name: '{token}'"),
        one_scenario("kind: produce", top=f"claims: [{{id: c, text: '{token}', of: java s, above: 1}}]"),
        one_scenario("kind: produce", f"{{'{token}': {{library: java}}}}"),
    ]
    for text in places:
        message = refusal(text)
        assert "looks like a secret" in message or "would be stored" in message
        assert "SEKRET" not in message
    assert "SEKRET" not in as_stored(f"description='{token}'")


def test_prose_may_speak_of_tokens():
    said = "A basic TLS1.3 test: a token: bucket, no password, bearer tokens, sk-learn-like-task-queue-names"
    assert load(one_scenario(f"kind: produce, description: '{said}'")).scenarios[0].description == said
