"""The Vega script and the chart specifications that a report carries, so that it needs no network.

Making them loads altair and a JavaScript engine, which takes as long as a large report. So a process of
its own makes them while the report's body is written, and the cache keeps them.
"""

import hashlib
import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from fairlane.common.errors import HostError
from fairlane.common.files import cache_dir
from fairlane.report.files import write_text_file


class ChartKit(NamedTuple):
    script: str
    specs: dict[str, Any]


@contextmanager
def chart_kit() -> Iterator[Callable[[], ChartKit]]:
    """Gives a function that waits for the kit."""
    path = cache_dir() / "charts" / f"{_key()}.json"
    if kept := _read(path):
        yield lambda: kept
        return
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as maker:
        try:
            yield lambda: _collect(maker, path)
        finally:
            maker.kill()


def _key() -> str:
    sources = [(files(__package__) / name).read_text(encoding="utf-8") for name in ("charts.py", "vega.py")]
    versions = [version(name) for name in ("altair", "vl-convert-python")]
    return hashlib.sha256(json.dumps([sources, versions]).encode()).hexdigest()[:16]


def _read(path: Path) -> ChartKit | None:
    with suppress(OSError, ValueError, TypeError):
        return ChartKit(**json.loads(path.read_bytes()))
    return None


def _collect(maker: subprocess.Popen[str], path: Path) -> ChartKit:
    output, errors = maker.communicate()
    if maker.returncode:
        cause = (errors.strip().splitlines() or [f"status {maker.returncode}"])[-1]
        raise HostError(
            f"Cannot prepare the report's charts ({cause}). The results are unharmed: `fairlane report` "
            "renders them on another host, and `fairlane report --out summary.md` needs no charts."
        )
    with suppress(OSError):  # a cache that cannot be written costs only time
        write_text_file(path, [output])
    return ChartKit(**json.loads(output))


def _make() -> ChartKit:
    import altair
    import vl_convert

    from fairlane.report.html.charts import chart_specs

    vega_lite = "_".join(altair.SCHEMA_VERSION.split(".")[:2])
    script = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;", vl_version=vega_lite)
    return ChartKit(inlinable(script), chart_specs())


def inlinable(script: str) -> str:
    """Without what would end a script element early, or keep it from ending."""
    return re.sub(r"<(?=/script|!--)", r"\\x3C", script, flags=re.IGNORECASE)


if __name__ == "__main__":
    sys.stdout.write(json.dumps(_make()._asdict()))
