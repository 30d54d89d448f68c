"""The Jinja environment that the page and the Markdown share."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from fairlane.analysis.answers import answer_of, wording
from fairlane.analysis.answers.workloads import workloads_of
from fairlane.analysis.profiles import profiles_of
from fairlane.common.text import counted, listed
from fairlane.model.metrics import METRICS
from fairlane.report import audits, claims, gates, phrases, profiles, provenance, trends
from fairlane.report.bisection import BisectionView
from fairlane.report.findings import Findings
from fairlane.report.sheets import sheet_lines
from fairlane.report.summary import Summary
from fairlane.report.tuning import TuningView
from fairlane.results.reading import StoredRun


def environment(package: str, **options: Any) -> Environment:
    made = Environment(
        loader=PackageLoader(package),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **options,
    )
    made.globals |= {
        "METRICS": METRICS,
        "counted": counted,
        "gates": gates,
        "answer_of": answer_of,
        "audits": audits,
        "claims": claims,
        "sheet_lines": sheet_lines,
        "listed": listed,
        "phrases": phrases,
        "profiles": profiles,
        "provenance": provenance,
        "trends": trends,
        "wording": wording,
    }
    return made


def names_of(run: StoredRun) -> dict[str, Any]:
    """What a template can say of a run."""
    findings, manifest = Findings(run), run.manifest
    return {
        "findings": findings,
        "analysis": findings.analysis,
        "workloads": workloads_of(findings.analysis),
        "summary": Summary(findings),
        "tuning": TuningView(findings.analysis) if manifest.tuning else None,
        "bisection": BisectionView(findings.analysis, manifest.bisection) if manifest.bisection else None,
        "profiled": profiles_of(findings.analysis),
        "run": run,
        "manifest": manifest,
        "study": manifest.study,
    }
