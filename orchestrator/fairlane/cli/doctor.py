"""fairlane doctor"""

from typing import Annotated

import typer

from fairlane.common.errors import HostError


def doctor(
    noise: Annotated[
        bool,
        typer.Option(
            "--noise", help="Also run one client against itself, to find the smallest difference that shows."
        ),
    ] = False,
) -> None:
    """Check this host, and say how to fix what would disturb a run. Changes nothing."""
    from fairlane.runner.doctor import examine

    examination = examine()
    for finding in examination.findings:
        typer.echo(f"{finding.level:<8} {finding.topic:<13} {finding.text}")
        for line in finding.fix.splitlines():
            typer.echo(f"{'':<22} -> {line}")
    if not examination.runtimes:
        raise HostError("No run can work on this host yet. Fix what is marked `problem` above.")
    typer.echo(f"\nThis host can run studies with --runtime {' or '.join(examination.runtimes)}.")
    if noise:
        from fairlane.cli.noise import measure_noise

        measure_noise()
