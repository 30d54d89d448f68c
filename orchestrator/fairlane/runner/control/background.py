"""The detached orchestrator: `python -m fairlane.runner.control.background RUN [explain]`."""

import os
import signal
import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from fairlane.common.errors import Exit, FairlaneError
from fairlane.common.text import printable_lines
from fairlane.results.folder import RunFolder
from fairlane.results.follow_ups import FollowUps
from fairlane.runner.session import work_on


def main(folder: RunFolder, *, explains: bool) -> int:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        if explains and (inquiry := FollowUps(folder).inquiry()):
            # Imported here, so that pandas does not swell the orchestrator of a plain run.
            from fairlane.runner.follow_up import verify

            verify(folder, inquiry, None)
        else:
            work_on(folder, None)
    except FairlaneError as error:
        # Standard error is the run's log, wherever its folder is by now.
        with suppress(OSError):
            os.write(
                sys.stderr.fileno(), f"{datetime.now():%H:%M:%S} {printable_lines(str(error))}\n".encode()
            )
        return error.exit_code
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    return Exit.OK


if __name__ == "__main__":
    sys.exit(main(RunFolder(Path(sys.argv[1])), explains="explain" in sys.argv[2:]))
