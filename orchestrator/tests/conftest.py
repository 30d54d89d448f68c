import os

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cpu_locks(tmp_path_factory):
    """Tests time nothing, so they may share CPUs with one another."""
    os.environ["FAIRLANE_LOCK_DIR"] = str(tmp_path_factory.mktemp("locks"))
