"""The client libraries, as data: how each is built and run, and what its settings mean."""

from fairlane.clients.connection import Connection, connection_settings
from fairlane.clients.library import Library, OptionSpec
from fairlane.clients.library_file import JVM_THREADS, thread_role
from fairlane.clients.reading import (
    builtin_libraries,
    library_here,
    load_library,
    split_source,
    split_version,
)
from fairlane.clients.reading_back import in_java_terms

__all__ = [
    "JVM_THREADS",
    "Connection",
    "Library",
    "OptionSpec",
    "builtin_libraries",
    "connection_settings",
    "in_java_terms",
    "library_here",
    "load_library",
    "split_source",
    "split_version",
    "thread_role",
]
