"""Makes every build of a study, for `make image`: `prebuild STUDY.json`."""

import sys
from pathlib import Path

from fairlane.common.errors import FairlaneError
from fairlane.model.study import Study
from fairlane.runtimes import open_runtime
from fairlane.trials.run_context import build_all

if __name__ == "__main__":
    try:
        build_all(
            Study.model_validate_json(Path(sys.argv[1]).read_bytes()),
            open_runtime("process", "image", print),
            print,
        )
    except FairlaneError as error:
        sys.exit(f"error: {error}")
