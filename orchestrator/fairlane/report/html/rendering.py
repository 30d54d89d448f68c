"""Fills the templates of the page and of the summary."""

import base64
import hashlib
from collections.abc import Iterator
from importlib.resources import files
from typing import Any, get_args

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fairlane.analysis.wording import counted, number
from fairlane.model.cpus import format_cpus
from fairlane.model.flags import FLAGS
from fairlane.model.metrics import METRICS
from fairlane.model.study import ROLES_OF_KIND
from fairlane.model.trial import ThreadRole
from fairlane.report import phrases, provenance, settings
from fairlane.report import summary as front
from fairlane.report.export.tables import markdown_text, printable
from fairlane.report.findings import Findings
from fairlane.report.html import columns, figures
from fairlane.report.html.threads import usage_of
from fairlane.report.html.timelines import timelines
from fairlane.report.html.vega import chart_kit
from fairlane.report.validity import by_reason
from fairlane.results.reading import StoredRun

_HELPERS = {
    "FLAGS": FLAGS,
    "METRICS": METRICS,
    "ROLES_OF_KIND": ROLES_OF_KIND,
    "by_reason": by_reason,
    "columns": columns,
    "counted": counted,
    "figures": figures,
    "format_cpus": format_cpus,
    "limits_of": front.limits_of,
    "measured": front.measured,
    "number": number,
    "options_of": settings.options_of,
    "phrases": phrases,
    "provenance": provenance,
    "published": front.published,
    "timelines": timelines,
    "usage_of": usage_of,
}


def html_report(run: StoredRun) -> Iterator[str]:
    with chart_kit() as wait_for_kit:
        environment = _environment(run, autoescape=True)
        environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
        body = list(environment.get_template("body.html").generate())
        kit = wait_for_kit()
    scripts = [kit.script, _asset("report.js")]
    return environment.get_template("report.html").generate(
        body=body,
        styles=Markup(_asset("report.css")),
        scripts=[Markup(script) for script in scripts],
        policy=_policy(scripts),
        licence=_asset("vega-licence.txt"),
        page_data={
            "clients": [client.name for client in run.manifest.study.clients],
            "roles": get_args(ThreadRole),
            "specs": kit.specs,
        },
    )


def markdown_summary(run: StoredRun) -> Iterator[str]:
    environment = _environment(run, autoescape=False, finalize=lambda value: markdown_text(str(value)))
    # A pull request's comment holds 65,536 characters.
    yield from environment.get_template("summary.md").generate(most_rows=300, most_items=10)
    # Indented, not fenced: no character of a command can end such a block.
    yield f"    {printable(phrases.rerun_command(run.manifest))}\n"


def _environment(run: StoredRun, **options: Any) -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **options,
    )
    findings = Findings(run)
    environment.globals |= _HELPERS | {
        "findings": findings,
        "front": front.Front(findings),
        "run": run,
        "manifest": run.manifest,
        "study": run.manifest.study,
    }
    return environment


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _policy(scripts: list[str]) -> str:
    """Lets the page's own scripts run, and nothing be fetched."""
    digests = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts)
    allowed = " ".join(f"'sha256-{digest}'" for digest in digests)
    return (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; img-src data: blob:; "
        "base-uri 'none'; form-action 'none'"
    )
