import hashlib
import re
import tomllib

import pytest

from fairlane.common.errors import HostError
from fairlane.common.files import bundled
from fairlane.runtimes.containers.orchestrator_image import check_hashes


def test_the_lock_pins_every_dependency_by_hash_and_names_no_index():
    lines = bundled("requirements.lock").read_text().replace("\\\n", "").splitlines()
    pins = [
        re.fullmatch(r"([\w-]+)==[\w.]+ (; [^:/]+)?( +--hash=sha256:[0-9a-f]{64} ?)+", line) for line in lines
    ]
    assert all(pins)
    project = tomllib.loads(bundled("pyproject.toml").read_text())
    wanted = [*project["project"]["dependencies"], *project["build-system"]["requires"]]
    names = {re.split(r"[^\w.-]", each)[0].replace(".", "-") for each in wanted}
    assert names <= {pin[1] for pin in pins}


def test_a_wheel_with_another_hash_does_not_enter_the_orchestrators_image(tmp_path):
    lock = f"a==1 \\\n    --hash=sha256:{hashlib.sha256(b'as released').hexdigest()}\n"
    (tmp_path / "a-1.whl").write_bytes(b"as released")
    check_hashes(tmp_path, lock)
    (tmp_path / "a-1.whl").write_bytes(b"changed")
    with pytest.raises(HostError, match=r"a-1\.whl has a hash that requirements\.lock does not list"):
        check_hashes(tmp_path, lock)
