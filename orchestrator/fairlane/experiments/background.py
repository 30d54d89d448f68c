"""The detached orchestrator: `python -m fairlane.experiments.background RUN`, with its output in run.log."""

import signal
import sys
from pathlib import Path

from fairlane.experiments.progress import Teller
from fairlane.experiments.session import work_on
from fairlane.model.errors import Exit, FairlaneError
from fairlane.results.folder import RunFolder


def main(folder: RunFolder) -> int:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        work_on(folder, None)
    except FairlaneError as error:
        Teller(folder, None).say(str(error))
        return error.exit_code
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    return Exit.OK


if __name__ == "__main__":
    sys.exit(main(RunFolder(Path(sys.argv[1]))))
