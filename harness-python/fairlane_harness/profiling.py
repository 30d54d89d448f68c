"""Under `fairlane profile`: has py-spy sample this process, into a file for each second."""

import ctypes
import itertools
import os
import subprocess

from fairlane_harness.wire import HarnessError

_PR_SET_PTRACER = 0x59616D61


def sample_forever(py_spy: str, folder: str) -> None:
    own = os.getpid()
    # Under Yama, a child may trace its parent only if that has named itself.
    ctypes.CDLL(None).prctl(_PR_SET_PTRACER, ctypes.c_ulong(own), 0, 0, 0)
    options = ["--format=raw", "--duration=1", "--threads", "--native", "--nolineno", "--full-filenames"]
    for number in itertools.count():
        command = [py_spy, "record", f"--pid={own}", f"--output={folder}/{own}-{number}.py-spy", *options]
        # With no environment, since the other profiler is preloaded through that.
        done = subprocess.run(command, env={}, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode and any(words in done.stderr for words in ("Permission", "not permitted")):
            raise HarnessError(
                "py-spy lacks the right to use ptrace. Set kernel.yama.ptrace_scope to 1 or less, "
                "and in a container allow ptrace or add CAP_SYS_PTRACE"
            )
        if done.returncode:
            raise HarnessError(f"py-spy failed: {done.stderr}")
