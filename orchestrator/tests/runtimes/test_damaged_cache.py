"""A cached build that was changed is built again, or stops a run. It never passes for a client's fault."""

import os
import shutil

import pytest

from fairlane.common.errors import HostError
from fairlane.runtimes.builds import Recipe, ensure_build
from runtime_programs import PYTHON

SCRIPT = "mkdir lib; echo code >lib/a.so; echo 'echo hi' >run; chmod +x run; ln -s lib lib64"


def change_in_secret(path):
    before = path.stat()
    path.write_text("edoc\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


DAMAGES = {
    "emptied": lambda build: (build / "lib/a.so").write_bytes(b""),
    "same size and time": lambda build: change_in_secret(build / "lib/a.so"),
    "deleted": lambda build: (build / "lib/a.so").unlink(),
    "source changed": lambda build: (build / "src/main.py").write_text("other"),
    "not executable": lambda build: (build / "run").chmod(0o644),
    "link deleted": lambda build: (build / "lib64").unlink(),
    "inventory cut": lambda build: (build / ".finished").write_text('{"run": '),
    "cache deleted": lambda build: shutil.rmtree(build.parent.parent),
}


@pytest.fixture
def build_it(process, tmp_path):
    (tmp_path / "harness").mkdir()
    (tmp_path / "harness/main.py").write_text("one")
    recipe = Recipe("demo", "1", PYTHON, tmp_path / "harness", ("sh", "-ec", SCRIPT))

    def build():
        said = []
        return ensure_build(process, recipe, said.append), said

    return build


@pytest.mark.parametrize("damage", DAMAGES)
def test_damage_stops_a_run_and_is_mended_at_the_next_start(build_it, damage):
    build, _ = build_it()
    DAMAGES[damage](build.path)
    with pytest.raises(HostError, match=r"build of demo 1 is damaged: .*builds/demo.*fairlane resume"):
        build.check_intact()
    again, said = build_it()
    assert (again, said[-1]) == (build, "Building demo 1")
    assert (build.path / "lib64/a.so").read_text() == "code\n"
    again.check_intact()


def test_a_build_with_no_inventory_is_built_again(build_it):
    build, _ = build_it()
    (build.path / ".finished").write_bytes(b"")
    assert build_it()[1][-1] == "Building demo 1"


def test_bytecode_is_no_damage(build_it):
    build, _ = build_it()
    (build.source / "__pycache__").mkdir()
    (build.source / "__pycache__/main.pyc").write_text("new")
    assert build_it() == (build, [])


def test_a_cache_restored_from_a_copy_is_kept(build_it, tmp_path):
    build, _ = build_it()
    shutil.copytree(build.path.rename(tmp_path / "saved"), build.path, True, copy_function=shutil.copy)
    assert build_it() == (build, [])
