"""A gate's result as JUnit XML: a test case for each check."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from fairlane.analysis.verdicts.gate import Gate
from fairlane.common.text import printable
from fairlane.report import gates

# An undecided check fails the gate too, so it must not read as skipped.
_TAGS = {"regression": "failure", "undecided": "error"}
_NOT_XML = re.compile("[\ufffe\uffff]")


def junit_xml(gate: Gate, study: str) -> str:
    root = Element("testsuites", name="fairlane gate")
    suite = SubElement(root, "testsuite", name=_text(study))
    for check in gate.checks:
        over = f" that of {check.baseline}" if check.baseline else ""
        name = f"{check.client}: {check.metric} {check.requirement}{over}"
        _add_case(suite, check.scenario, name, check.outcome, gates.line(check))
    if gate.unfinished:
        _add_case(
            suite, study, "the run finished", "undecided", f"The run is partial, with {gate.unfinished}."
        )
    paths = {"tests": "testcase", "failures": "testcase/failure", "errors": "testcase/error"}
    for element in (root, suite):
        element.attrib |= {name: str(len(suite.findall(path))) for name, path in paths.items()}
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add_case(suite: Element, group: str, name: str, outcome: str, message: str) -> None:
    case = SubElement(suite, "testcase", classname=_text(group), name=_text(name))
    if outcome in _TAGS:
        SubElement(case, _TAGS[outcome], type=outcome, message=_text(message))
    SubElement(case, "system-out").text = _text(message)


def _text(text: str) -> str:
    return _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", printable(text))
