import json
import re

import pytest
from jsonschema import Draft202012Validator

from fairlane.cli.reference import reference_files
from fairlane.clients.data_files import read_yaml
from fairlane.common.files import PACKAGE, bundled
from fairlane.protocol.messages import Follow, Produce, encode
from fairlane.reference.schemas import schema_text


def mistakes(name, document):
    schema = json.loads(schema_text(name))
    Draft202012Validator.check_schema(schema)
    return [
        error.message for error in Draft202012Validator(schema).iter_errors(json.loads(json.dumps(document)))
    ]


def test_the_docs_are_what_make_reference_writes():
    assert [
        name for name, text in reference_files().items() if (bundled("docs") / name).read_text() != text
    ] == []


@pytest.mark.parametrize(
    ("name", "pattern"), [("study", "studies/**/*.yaml"), ("library", "clients/**/library.yaml")]
)
def test_every_built_in_file_fits_its_schema(name, pattern):
    found = {path: mistakes(name, read_yaml(path)) for path in PACKAGE.glob(pattern)}
    assert len(found) >= 10
    assert {path: said for path, said in found.items() if said} == {}


@pytest.mark.parametrize(
    "scenario",
    [{"knid": "produce"}, {"producer": {"ack": 1}}, {"producer.ack": 1}, {"cases": {"a": {"rtae": 1}}}],
)
def test_a_misspelt_study_key_does_not(scenario):
    assert mistakes("study", {"clients": ["java"], "scenarios": [{"name": "a", **scenario}]})


def test_messages_fit_the_protocols_schema():
    for message in (Produce(at_ns=1, rate=None), Follow(offsets={"t": {0: 5}})):
        assert mistakes("protocol", json.loads(encode(message))) == []
    assert mistakes("protocol", {"type": "tick", "at_ns": 1, "histograms": {"ack": [[5, 1]]}}) == []
    assert mistakes("protocol", {"type": "tick", "at_ns": 1, "acknowledged": -1})


def test_every_link_in_the_docs_leads_to_a_file_and_a_heading():
    root = bundled("docs").parent
    broken = []
    for page in (*root.glob("*.md"), *root.glob("docs/**/*.md")):
        for inline, defined in re.findall(r"(?m)\]\((?!http)(.*?)\)|^\[[\w-]+\]: (.*)", page.read_text()):
            name, _, heading = (inline or defined).partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (heading and heading not in headings_of(target)):
                broken.append((page.name, inline or defined))
    assert broken == []


def headings_of(page):
    found = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in found}
