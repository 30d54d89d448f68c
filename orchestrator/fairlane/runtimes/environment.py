"""Which of the user's variables reach a program that runs as a process."""

import os
import re

# These would change what gets built, and no build's key would tell.
_KEPT_FROM_BUILDS = re.compile(
    r"PYTHON.*|VIRTUAL_ENV|PIP_(USER|TARGET|PREFIX|ROOT|NO_BINARY)|CLASSPATH|LD_PRELOAD|LD_AUDIT"
    r"|(C|CXX|CPP|LD|RUST|MAKE|M)FLAGS|CC|CXX|MAKELEVEL|CARGO_(PROFILE_.*|TARGET_DIR|BUILD_TARGET.*|.*RUSTFLAGS)"
    r"|GO(FLAGS|OS|ARCH|AMD64|ARM64|EXPERIMENT|WORK)|CGO_.*|FAIRLANE_(OPTION_.*|STORAGE)"
    r"|NODE_(OPTIONS|PATH|ENV)|BUILD_LIBRDKAFKA|CKJS_LINKING"
)
# These would change a measurement. Builds keep them: the Java ones often name a proxy or a trust store.
_KEPT_FROM_PROGRAMS = re.compile(
    r"JAVA_TOOL_OPTIONS|_JAVA_OPTIONS|JDK_JAVA_OPTIONS|JAVA_OPTS|(IBM|OPENJ9)_JAVA_OPTIONS|KAFKA_.*OPTS"
    r"|_?(RJEM_)?MALLOC_.*|MIMALLOC_.*|TCMALLOC_.*|GLIBC_TUNABLES|LD_(BIND_NOW|DEBUG|PROFILE)|OPENSSL_ia32cap"
    r"|RUST_(LOG|BACKTRACE|MIN_STACK)|GO(GC|DEBUG|MAXPROCS|MEMLIMIT)|COVERAGE_.*"
    r"|NODE_(DEBUG.*|V8_COVERAGE|COMPILE_CACHE|TLS_REJECT_UNAUTHORIZED)|UV_(THREADPOOL_SIZE|USE_IO_URING)"
    r"|DEBUG|KAFKAJS_.*"
)


def build_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not _KEPT_FROM_BUILDS.fullmatch(name)}


def program_environment() -> dict[str, str]:
    return {
        name: value for name, value in build_environment().items() if not _KEPT_FROM_PROGRAMS.fullmatch(name)
    }
