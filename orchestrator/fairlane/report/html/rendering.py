"""Fills the templates of the pages."""

import base64
import hashlib
import re
from collections.abc import Callable, Iterator
from importlib.resources import files
from typing import Any, get_args

from markupsafe import Markup, escape

from fairlane.analysis.numbers import number
from fairlane.model.cpus import format_cpus
from fairlane.model.kinds import kind_of
from fairlane.model.metrics import OF_MEMBER_FAULTS
from fairlane.model.trial import FLAGS, ThreadRole
from fairlane.report import templating
from fairlane.report.html import columns, figures
from fairlane.report.html.claim_chart import claim_chart
from fairlane.report.html.fault_timeline import fault_timeline
from fairlane.report.html.flames import flame_rows
from fairlane.report.html.pods import pod_rows
from fairlane.report.html.threads import usage_of
from fairlane.report.html.timelines import history_chart, timelines, trend_chart
from fairlane.report.html.vega import ChartKit, chart_kit
from fairlane.report.settings import options_of
from fairlane.report.trends import TrendView
from fairlane.report.validity import by_reason
from fairlane.results.reading import StoredRun

_HELPERS = {
    "FLAGS": FLAGS,
    "OF_MEMBER_FAULTS": OF_MEMBER_FAULTS,
    "kind_of": kind_of,
    "by_reason": by_reason,
    "claim_chart": claim_chart,
    "columns": columns,
    "fault_timeline": fault_timeline,
    "figures": figures,
    "flame_rows": flame_rows,
    "format_cpus": format_cpus,
    "history_chart": history_chart,
    "number": number,
    "options_of": options_of,
    "pod_rows": pod_rows,
    "timelines": timelines,
    "trend_chart": trend_chart,
    "usage_of": usage_of,
}


def html_report(run: StoredRun, wait_for_kit: Callable[[], ChartKit]) -> Iterator[str]:
    study = run.manifest.study
    clients = [client.name for client in study.clients]
    has_backticks = any("`" in name for name in (*clients, *(each.id for each in study.scenarios)))
    names = templating.names_of(run) | {"code": escape if has_backticks else _with_code}
    return _page("report.html", names, study.name, clients, wait_for_kit)


def html_trend(view: TrendView) -> Iterator[str]:
    with chart_kit() as wait_for_kit:
        return _page("trend.html", {"view": view}, f"Trend of {view.history.study}", [""], wait_for_kit)


def _page(
    template: str, names: dict[str, Any], title: str, clients: list[str], wait_for_kit: Callable[[], ChartKit]
) -> Iterator[str]:
    environment = templating.environment(__package__, autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters["code"] = names.get("code", _with_code)
    environment.globals |= _HELPERS | names
    body = list(environment.get_template(template).generate())
    kit = wait_for_kit()
    scripts = [kit.script, _asset("charts.js"), _asset("page.js")]
    scripts += [_asset("flames.js")] if names.get("profiled") else []
    return environment.get_template("page.html").generate(
        title=title,
        body=body,
        styles=Markup(_asset("report.css")),
        scripts=[Markup(script) for script in scripts],
        policy=_policy(scripts),
        licence=_asset("vega-licence.txt"),
        page_data={"clients": clients, "roles": get_args(ThreadRole), "specs": kit.specs},
    )


def _with_code(text: str) -> Markup:
    """A message quotes a key or a command in backticks."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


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
