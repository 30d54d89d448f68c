"""Commands and terminal output. Heavy imports stay inside the commands, so that --help is quick."""

import errno
import io
import os
import sys

from fairlane.common.errors import Exit, FairlaneError


def main() -> None:
    from fairlane.cli.app import app

    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks is spelled out, as on standard error.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            app()
        finally:
            sys.stdout.flush()
    except FairlaneError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        sys.exit(Exit.INTERRUPTED)
    except BrokenPipeError:
        # The reader left, as `head` does.
        _discard_output()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        _discard_output()
        print(
            f"Cannot write {error.filename or 'the output'}: {error.strerror}. Free some space.",
            file=sys.stderr,
        )
        sys.exit(Exit.HOST_UNFIT)


def _discard_output() -> None:
    """Python would complain again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
