"""These commands need only files: `init`, `validate`, `render`, `schema` and `pack`."""

import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from dcnios.cli.common import DEFAULT_FILE, json_option, load, next_steps, warn, workflow_options
from dcnios.cli.format import odd_rows_option, sheet_option
from dcnios.cli.output import notify, print_json, printable
from dcnios.errors import DcniosError, InvalidFile, Problem, count
from dcnios.flow.target import FOLDER, Target
from dcnios.kinds import all_kinds
from dcnios.testing.cases import load_with_cases
from dcnios.workflow.build import build, new_mark
from dcnios.workflow.load import LoadRequest
from dcnios.workflow.package import pack as packing
from dcnios.workflow.package.archive import is_zip
from dcnios.workflow.subworkflows import Plumbing

_PROJECTS = FOLDER / "projects"
_WORKFLOW, _SCHEMA = DEFAULT_FILE.name, "workflow.schema.json"


@click.command()
@workflow_options()
@json_option
def validate(request: LoadRequest, as_json: bool) -> None:
    """Check a workflow file for mistakes.

    This needs no NiFi and no secrets.
    """
    request = replace(request, may_lack_secrets=True)
    if not as_json:
        workflow, _ = load_with_cases(request)
        warn(workflow)
        written = [each for each in workflow.elements if not isinstance(each.kind, Plumbing)]
        sizes = f"{count(len(written), 'element')}, {count(len(workflow.connections), 'connection')}"
        click.echo(f"{request.path} is valid: {sizes}.")
        return
    problems: Sequence[Problem]
    try:
        valid, problems = True, load_with_cases(request)[0].warnings
    except InvalidFile as error:
        valid, problems = False, error.problems
    listed = [
        {**vars(p.position), "severity": p.severity, "key": p.key, "message": p.message} for p in problems
    ]
    print_json({"valid": valid, "problems": listed})
    sys.exit(0 if valid else 1)


@click.command()
@workflow_options()
@click.option(
    "--nifi",
    type=click.Choice(["1", "2"]),
    default="2",
    help="The major version of NiFi to write for. Default: 2.",
)
def render(request: LoadRequest, nifi: str) -> None:
    """Print the NiFi flow definition, without its secrets."""
    workflow = load(request)
    target = Target((1, 18, 0) if nifi == "1" else (2, 3, 0), python=workflow.python)
    print_json(build(workflow, target, new_mark(workflow.identity)).snapshot())


@click.command()
def schema() -> None:
    """Print the JSON Schema of workflow files.

    An editor can use it to complete and check keys.
    """
    print_json(_schema())


def _schema() -> dict[str, object]:
    from dcnios.workflow.schema import workflow_schema

    return workflow_schema(all_kinds())


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.option(
    "--template",
    type=click.Choice(sorted(path.name for path in _PROJECTS.iterdir()), case_sensitive=False),
    help="The example to start from. Default: files.",
)
@click.option(
    "--sample",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Make a project that reads files like this one.",
)
@sheet_option
@odd_rows_option
def init(
    folder: Path, template: str | None, sample: Path | None, sheet: str | None, keep_odd_rows: bool
) -> None:
    """Create a working project, with a test."""
    if (sample and template) or ((sheet or keep_odd_rows) and not sample):
        raise click.UsageError("Give --template, or else --sample with any --sheet or --keep-odd-rows.")
    template = template or "files"
    name = re.sub(r"\W+", "-", os.path.basename(os.path.abspath(folder)))[:100].strip("-") or template
    copies = {}
    if sample:
        from dcnios.inference.infer import inferred
        from dcnios.inference.project import INPUT, project_files

        with inferred(sample, sheet, keep_odd_rows) as found:
            files = project_files(found, name)
        click.echo(found.summary)
        copies[f"{INPUT}/{sample.name}"] = sample
    else:
        files = {path.name: path.read_bytes() for path in sorted((_PROJECTS / template).iterdir())}
        files[_WORKFLOW] = files[_WORKFLOW].replace(f"name: {template}".encode(), f"name: {name}".encode(), 1)
    files[_WORKFLOW] = f"# yaml-language-server: $schema={_SCHEMA}\n".encode() + files[_WORKFLOW]
    files[_SCHEMA] = f"{json.dumps(_schema(), indent=2)}\n".encode()
    if taken := [str(folder / each) for each in (*files, *copies) if os.path.lexists(folder / each)]:
        raise DcniosError(
            f"Nothing was written, since that would replace {', '.join(taken)}. Name another folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    if os.path.lexists(ignored := folder / ".gitignore"):
        with ignored.open("ab") as own:
            own.write(f"\n/{_SCHEMA}\n".encode())
    else:
        files[ignored.name] = f"/data/\n/{_SCHEMA}\n".encode()
    for file, content in files.items():
        (folder / file).write_bytes(content)
    for file, original in copies.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original, folder / file)
    click.echo(printable(f"Wrote {', '.join([*files, *copies])} in {folder}. Next:"))
    click.echo(next_steps(folder, "test", "local up", "run" if sample else "apply --start"))


@click.command()
@workflow_options()
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The zip to write. Default: the workflow file's name and folder.",
)
@json_option
def pack(request: LoadRequest, output: Path | None, as_json: bool) -> None:
    """Put the workflow and its files into one zip.

    The zip has no secrets. Give it to any command with -f. It works for all environments, unless you choose
    one with -e.
    """
    packed = packing.pack(request, lambda each: load_with_cases(each)[0])
    output = output or request.path.with_suffix(".zip")
    _write(output, packed)
    for warning in packed.warnings:
        notify(str(warning))
    if as_json:
        left_out = [{"file": str(path), "reason": reason} for path, reason in packed.left_out.items()]
        print_json({"zip": str(output), "files": list(packed.files), "left_out": left_out})
        return
    lines = [
        f"Packed {count(len(packed.files), 'file')} into {output}:",
        *(f"  {name}" for name in packed.files),
    ]
    lines += (f"Left out {path}, since {reason}." for path, reason in packed.left_out.items())
    click.echo(printable("\n".join(lines)))


def _write(output: Path, packed: packing.Packed) -> None:
    if output.exists() and (
        not output.is_file()
        or any(map(output.samefile, packed.files.values()))
        or (output.stat().st_size and not is_zip(output))
    ):
        raise DcniosError(f"{output} exists, and is not an earlier zip. Choose another with -o.")
    output.parent.mkdir(parents=True, exist_ok=True)
    draft = output.with_name(f".{output.name}.{os.getpid()}")
    try:
        draft.write_bytes(packed.content)
        draft.replace(output)
    finally:
        draft.unlink(missing_ok=True)
