import re
from graphlib import TopologicalSorter

import pytest

from fairlane.common.files import bundled


def node_imports(path):
    return [(path.parent / name).resolve() for name in re.findall(r'from "(\.[^"]+)"', path.read_text())]


def rust_imports(path):
    used = re.findall(r"use crate::(?:\{([^}]+)\}|(\w+))", path.read_text())
    return [path.with_name(f"{name.strip()}.rs") for names in used for name in "".join(names).split(",")]


@pytest.mark.parametrize(
    ("folder", "pattern", "imports_of"),
    [("harness-node/src", "*.ts", node_imports), ("harness-rust/src", "*.rs", rust_imports)],
)
def test_a_harness_has_no_import_circle(folder, pattern, imports_of):
    imports = {path: imports_of(path) for path in bundled(folder).rglob(pattern)}
    assert sum(map(len, imports.values())) > len(imports)
    assert set(TopologicalSorter(imports).static_order()) == set(imports)
