"""A harness option's value, read as the type of its default."""

import re

from fairlane.clients import OptionSpec
from fairlane.clients.refusals import holds_secret
from fairlane.clients.settings_map import is_from
from fairlane.common.errors import BadValueError
from fairlane.common.redaction import holds_credentials
from fairlane.model.study import Option
from fairlane.study.syntax import values
from fairlane.study.syntax.tree import Node, Scalar

_LARGEST = 2**31 - 1


def read_option(spec: OptionSpec, node: Node) -> Option:
    if spec.choices:
        return values.choice(*spec.choices)(node)
    if spec.longest_ms is not None:
        return values.whole_ms(spec.least or 0, spec.longest_ms)(node)
    if spec.oldest:
        version = values.version(node)
        if not (version[0].isdigit() and is_from(version, spec.oldest)):
            raise BadValueError(f"the harness cannot be built on {version}; choose {spec.oldest} or later")
        return version
    match spec.default:
        case bool():
            return values.switch(node)
        case int():
            return values.count(-_LARGEST if spec.least is None else spec.least, _LARGEST)(node)
        case float():
            return values.number(node)
        case list():
            words = (
                values.text(node).split() if isinstance(node, Scalar) else values.list_of(values.text)(node)
            )
            return [_without_secret(word) for word in words]
    return values.version(node) if spec.use == "toolchain" else _without_secret(values.text(node))


def _without_secret(word: str) -> str:
    if holds_credentials(word) or any(
        holds_secret(name) for name in re.findall(r"(?<![\w.-])([\w.-]+)=", word)
    ):
        raise BadValueError(values.LOOKS_SECRET)
    return word
