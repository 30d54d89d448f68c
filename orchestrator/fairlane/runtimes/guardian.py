"""Cleans up after an orchestrator that was killed before it could."""

import subprocess
from collections.abc import Mapping
from contextlib import suppress

# The pipe ends when the orchestrator does, however that happens.
_WAIT = 'trap "" HUP INT TERM; while read -r line; do subject=$line; done; '


class Guardian:
    """A sleeping shell that runs `script` if this process ends before `dismiss`."""

    def __init__(self, script: str, *arguments: str, env: Mapping[str, str] | None = None) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", _WAIT + script, "fairlane-guardian", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            cwd="/",
            env=env,
            start_new_session=True,
        )

    def watch(self, subject: int) -> None:
        """Sets the script's $subject, for what does not exist yet when the guardian starts."""
        assert self._shell.stdin is not None
        with suppress(BrokenPipeError):
            self._shell.stdin.write(b"%d\n" % subject)

    def dismiss(self) -> None:
        with self._shell:  # leaving closes the pipe and waits
            self._shell.kill()
