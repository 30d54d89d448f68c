"""What a thread does, told from its name."""

import re

from pydantic import TypeAdapter

from fairlane.clients.data_files import SHARED, read_yaml
from fairlane.clients.library import Library, ThreadPatterns
from fairlane.model.trial import ThreadRole

SHARED_THREADS: dict[str, ThreadPatterns] = {
    name: tuple(patterns.items())
    for name, patterns in TypeAdapter(dict[str, dict[str, ThreadRole]])
    .validate_python(read_yaml(SHARED / "threads.yaml"))
    .items()
}
JVM_THREADS = SHARED_THREADS["jvm"]


def thread_role(library: Library, thread_name: str) -> ThreadRole:
    patterns = (*library.threads, *SHARED_THREADS["harness"])
    return next((role for pattern, role in patterns if re.match(pattern, thread_name)), "application")
