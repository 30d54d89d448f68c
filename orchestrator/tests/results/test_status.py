import json
import shutil
from pathlib import Path

import pytest

from fairlane.results.folder import RunFolder
from fairlane.results.journal import Journal
from fairlane.runner.control.status import read_status


@pytest.mark.parametrize(
    ("last_event", "state", "disturbed"),
    [("finished", "finished", 1), ("stopped", "stopped", 0), ("started", "died", 0)],
)
def test_a_run_that_ended_with_a_spoilt_block_is_finished(tmp_path, last_event, state, disturbed):
    folder = RunFolder(shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "run"))
    *kept, last = folder.trials.read_text().splitlines()
    voided = json.loads(last) | {"status": "failed", "blame": "host", "voids_attempt": True}
    folder.trials.write_text("".join(f"{line}\n" for line in (*kept, json.dumps(voided))))
    Journal(folder).write(last_event)
    status = read_status(folder)
    assert (status.state, status.spoilt_blocks, status.seconds_left == 0) == (
        state,
        disturbed,
        bool(disturbed),
    )
