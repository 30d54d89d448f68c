"""Reads the YAML files that describe libraries."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

SHARED = Path(__file__).parent / "shared"


class _TypedFloat(float):
    """Remembers its spelling, so that version 1.10 does not become 1.1."""

    text: str


class _Constructor(SafeConstructor):
    def typed_float(self, node: ScalarNode) -> _TypedFloat:
        number = _TypedFloat(self.construct_yaml_float(node))
        number.text = node.value
        return number


_Constructor.add_constructor("tag:yaml.org,2002:float", _Constructor.typed_float)


def _as_text(value: object) -> object:
    if isinstance(value, _TypedFloat):
        return value.text
    return str(value).lower() if isinstance(value, int) else value


Text = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | float | bool)]


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


def read_yaml(path: Path) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    return yaml.load(path.read_bytes())


def line_of(path: Path, keys: Iterable[str | int]) -> int:
    """The line of the deepest of these keys that the file has."""
    node, line = YAML(typ="safe", pure=True).compose(path.read_bytes()), 0
    for key in keys:
        if isinstance(node, MappingNode):
            children = {str(name.value): (name, value) for name, value in node.value}
        elif isinstance(node, SequenceNode):
            children = {str(index): (item, item) for index, item in enumerate(node.value)}
        else:
            break
        if str(key) not in children:
            break
        start, node = children[str(key)]
        line = start.start_mark.line
    return line + 1
