"""fairlane explain"""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from fairlane.cli.shared import RunArgument, collector_paused, move_into_container_without_proc, say
from fairlane.common.errors import InputError

if TYPE_CHECKING:
    from fairlane.model.explanation import VerifyRequest
    from fairlane.results.folder import RunFolder

_USUAL_BUDGET = "20m"


def explain(
    run: RunArgument = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Only scenarios whose id matches.")
    ] = None,
    verify: Annotated[bool, typer.Option("--verify", help="Test the causes by follow-up trials.")] = False,
    budget: Annotated[
        str | None, typer.Option(metavar="TIME", help=f"For those trials. By default {_USUAL_BUDGET}.")
    ] = None,
    detach: Annotated[bool, typer.Option("--detach", help="Run those trials in the background.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="As a JSON list of findings.")] = False,
) -> None:
    """Say what limited each client, and why one is behind another."""
    from fairlane.model.explanation import VerifyRequest
    from fairlane.results.folder import find_run
    from fairlane.study.syntax.units import parse_budget

    if verify:
        move_into_container_without_proc()
        inquiry = VerifyRequest(only=tuple(only or ()), budget_s=parse_budget(budget or _USUAL_BUDGET))
        follow_up(find_run(run), inquiry, detach=detach, as_json=as_json)
    elif detach or budget:
        raise InputError(f"{'--detach' if detach else '--budget'} is for follow-up trials. Add --verify.")
    else:
        _print(find_run(run), only or (), as_json)


def follow_up(folder: "RunFolder", inquiry: "VerifyRequest", *, detach: bool, as_json: bool) -> None:
    from fairlane.analysis import Analysis
    from fairlane.cli.watching import watching
    from fairlane.results.reading import read_run
    from fairlane.runner.control import detaching
    from fairlane.runner.follow_up import gaps_to_verify, verify

    if not gaps_to_verify(Analysis(read_run(folder)), inquiry.only):
        say("There is no clear gap with a setting to try, so no follow-up trial runs.")
    elif detach:
        code = detaching.detach(folder, say, inquiry)
        if not code:
            say("Detached. Follow it with `fairlane logs -f`, and read the result with `fairlane explain`.")
        raise typer.Exit(code)
    else:
        with watching() as watcher:
            verify(folder, inquiry, watcher)
    _print(folder, inquiry.only, as_json)


def _print(folder: "RunFolder", only: Sequence[str], as_json: bool) -> None:
    with collector_paused():
        from fairlane.analysis.explain import Explanation
        from fairlane.report.terminal.judging import no_gap_note, print_findings
        from fairlane.report.terminal.summary import open_analysis
        from fairlane.study.expand.selection import scenarios_named

        analysis = open_analysis(str(folder.path))
        explanation = Explanation(analysis)
        findings = [each for one in scenarios_named(analysis.scenarios, only) for each in explanation.of(one)]
    if not as_json:
        print_findings(analysis, explanation, findings)
        return
    if note := no_gap_note(analysis, findings):
        say(note)
    print(json.dumps([finding.model_dump(mode="json") for finding in findings], indent=2))
