"""The Vega scripts that a report carries, so that it asks the network for nothing."""

import re
from contextlib import suppress
from importlib.metadata import version

import altair as alt

from fairlane.model.paths import cache_dir
from fairlane.report.files import write_atomically

# The bundle's last statement. A cached copy without it was cut short.
_END = "/* end of bundle */"


def vega_bundle() -> str:
    """Bundling starts a JavaScript engine and takes seconds, so the result is kept."""
    vega_lite = "_".join(alt.SCHEMA_VERSION.split(".")[:2])
    kept = cache_dir() / "vega" / f"{version('vl-convert-python')}-{vega_lite}.js"
    with suppress(OSError, UnicodeError):
        if (bundle := kept.read_text(encoding="utf-8")).endswith(_END):
            return bundle
    bundle = _bundle(vega_lite)
    with suppress(OSError):  # a cache that cannot be written costs only time
        write_atomically(kept, [bundle])
    return bundle


def _bundle(vega_lite: str) -> str:
    import vl_convert

    script = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;", vl_version=vega_lite)
    # These would end the script element early, or keep it from ending.
    return re.sub(r"<(?=/script|!--)", r"\\x3C", script, flags=re.IGNORECASE) + _END
