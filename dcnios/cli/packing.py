"""The `pack` command."""

import os
from pathlib import Path

import click

from dcnios.cli.common import json_option, print_json, printable, tell, workflow_options
from dcnios.errors import DcniosError, count
from dcnios.rehearsal.cases import load_with_cases
from dcnios.workflow.archives import is_zip
from dcnios.workflow.load import Request
from dcnios.workflow.packing import pack as packing


@click.command()
@workflow_options()
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The zip to write. Default: beside the file, under its name.",
)
@json_option
def pack(request: Request, output: Path | None, as_json: bool) -> None:
    """Make a zip of the workflow and all that it refers to, without secrets.

    Every -f takes that zip. It serves all environments, unless -e names one.
    """
    packed = packing.pack(request, lambda each: load_with_cases(each)[0])
    output = output or request.path.with_suffix(".zip")
    _write(output, packed)
    for warning in packed.warnings:
        tell(str(warning))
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
        raise DcniosError(f"{output} is there already, and is no earlier zip. Choose another with -o.")
    output.parent.mkdir(parents=True, exist_ok=True)
    draft = output.with_name(f".{output.name}.{os.getpid()}")
    try:
        draft.write_bytes(packed.content)
        draft.replace(output)
    finally:
        draft.unlink(missing_ok=True)
