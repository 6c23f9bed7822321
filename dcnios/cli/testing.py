"""The `test` command runs a workflow's tests, or one element's alterations, without NiFi."""

import signal
import sys
import textwrap
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click

from dcnios.cli.common import json_option, load, warn, workflow_options
from dcnios.cli.output import notify, print_json, printable
from dcnios.errors import DcniosError, suggestion
from dcnios.testing.cases import Case, load_with_cases
from dcnios.testing.run import OnNifi, Run
from dcnios.testing.verdicts import Verdict, judge, junit_report
from dcnios.workflow.fitting import flows_of
from dcnios.workflow.load import LoadRequest
from dcnios.workflow.messages import fresh_attributes
from dcnios.workflow.model import Workflow


@click.command("test")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@workflow_options()
@json_option
@click.option(
    "--junit",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the results to this file, as JUnit XML.",
)
@click.option(
    "--element", metavar="NAME", help="Pass --input through this element's alterations, and print the result."
)
@click.option(
    "--input",
    "path",
    type=click.Path(allow_dash=True),
    help="The input for --element: a file, or - for standard input.",
)
@click.option("--local", is_flag=True, help="Run Processor and generic steps on the private NiFi.")
def run_tests(
    request: LoadRequest,
    names: Sequence[str],
    as_json: bool,
    junit: Path | None,
    element: str | None,
    path: str | None,
    local: bool,
) -> None:
    """Run the file's tests, without NiFi.

    Give NAME to run only the tests whose names contain it.
    """
    request = replace(request, is_offline=True)
    if element is None and path is None:
        _run_cases(request, names, as_json, junit, local)
    elif element is None or path is None:
        raise click.UsageError("--element and --input go together.")
    elif names or as_json or junit:
        raise click.UsageError("--element runs no tests, so it takes no NAME, --json or --junit.")
    else:
        _print_altered(request, element, path, local)


def _with_nifi(workflow: Workflow, local: bool) -> tuple[Workflow, OnNifi | None]:
    if not local or not any(flows_of(workflow.elements)):
        return workflow, None
    from dcnios.operate.local_test import LocalRunner

    # The temporary group must be removed then too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    runner = LocalRunner(workflow, notify)
    return runner.workflow, runner.run


def _run_cases(
    request: LoadRequest, names: Sequence[str], as_json: bool, junit: Path | None, local: bool
) -> None:
    workflow, cases = load_with_cases(request)
    warn(workflow)
    if not cases:
        raise DcniosError(f"{request.path} has no 'tests'. Add some, or use --element and --input.")
    verdicts = []
    workflow, on_nifi = _with_nifi(workflow, local)
    for case in _chosen(cases, names):
        verdicts.append(judge(workflow, case, on_nifi))
        if not as_json:
            click.echo(_report(verdicts[-1]))
    if junit:
        junit.parent.mkdir(parents=True, exist_ok=True)
        junit.write_bytes(junit_report(workflow.identity.name or str(request.path), verdicts))
    passed = sum(verdict.status == "passed" for verdict in verdicts)
    if as_json:
        listed = [
            {"name": case.name, "line": case.position.line, "status": status, "problems": problems}
            for case, status, problems, _ in verdicts
        ]
        print_json({"passed": passed == len(verdicts), "tests": listed})
    else:
        click.echo(f"{passed} of {len(verdicts)} passed.")
    sys.exit(0 if passed == len(verdicts) else 1)


def _chosen(cases: Sequence[Case], names: Sequence[str]) -> list[Case]:
    known = [case.name for case in cases]
    for name in names:
        if not any(name.casefold() in each.casefold() for each in known):
            raise DcniosError(f"No test has '{name}' in its name.{suggestion(name, known)}")
    return [case for case in cases if not names or any(n.casefold() in case.name.casefold() for n in names)]


def _report(verdict: Verdict) -> str:
    case = verdict.case
    if not verdict.problems:
        return f"{click.style('passed', fg='green')}  {printable(case.name)}"
    details = textwrap.indent(printable("\n".join(verdict.problems)), "    ")
    status = click.style(verdict.status.upper(), fg="red")
    return f"{status}  {printable(case.name)} ({case.position})\n{details}"


def _print_altered(request: LoadRequest, element: str, file: str, local: bool) -> None:
    workflow, on_nifi = _with_nifi(load(request), local)
    if element not in (known := workflow.identity.element_names):
        raise DcniosError(f"No element is named '{element}'.{suggestion(element, known)}")
    with click.open_file(file, "rb") as source, closing(Run(workflow, {}, {}, on_nifi)) as run:
        altered = run.alter(element, fresh_attributes(None if file == "-" else Path(file)), source)
        if whole := [failure for failure in run.failures if not failure.is_partial]:
            raise DcniosError(printable(f"{whole[0].step} failed: {whole[0].reason}"))
        with click.open_file("-", "wb") as stdout:
            for message in altered:
                stdout.writelines(message.content)
            # A closed pipe must show here, where click ends quietly.
            stdout.flush()
        if run.failures:
            raise DcniosError(printable("\n".join(failure.reason for failure in run.failures)))
