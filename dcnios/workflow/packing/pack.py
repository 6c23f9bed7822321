"""Reads a workflow for each of its environments, and makes a zip of the files that it refers to."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from dcnios.errors import DcniosError, InvalidFile, Problem
from dcnios.workflow.archives import LARGEST_MB, check_contents, zipped
from dcnios.workflow.load import Request
from dcnios.workflow.model import Workflow
from dcnios.workflow.packing.inventory import Inventory, Reference
from dcnios.workflow.packing.package import MANIFEST, Package, manifest
from dcnios.workflow.packing.secrets import PRIVATE_KEY, secret_files, typed_secrets


@dataclass(frozen=True)
class Packed:
    content: bytes
    files: dict[str, Path]
    """By their names in the zip."""
    left_out: dict[Path, str]
    """Each with the reason."""
    warnings: list[Problem]


def pack(request: Request, load: Callable[[Request], Workflow]) -> Packed:
    inventories, workflows = _read_environments(request, load)
    main = next(iter(inventories[None].documents))
    references = [each for environment in workflows for each in inventories[environment].references]
    every, hidden = (
        list(inventories.values()),
        {key for each in workflows.values() for key in _hidden_keys(each)},
    )
    secret = secret_files(every, hidden)
    taken, left_out, problems = _sort(main, references, secret, request)
    if problems := [*problems, *typed_secrets(every, hidden, {main, *(each.path for each in taken)})]:
        raise InvalidFile(problems)
    for path in (path for name in workflows for path in inventories[name].nifi_paths if os.path.isfile(path)):
        left_out.setdefault(path, "NiFi opens it, on its own host")
    root = os.path.commonpath([main.parent, *map(_highest_folder, taken)])
    files = {
        path.relative_to(root).as_posix(): path for path in sorted({main, *(each.path for each in taken)})
    }
    described = manifest(main.relative_to(root).as_posix())
    try:
        check_contents(
            [(MANIFEST, len(described)), *((name, path.stat().st_size) for name, path in files.items())]
        )
    except ValueError as error:
        raise DcniosError(f"Cannot pack {request.path}. {error}") from None
    content = zipped({MANIFEST: described, **{name: path.read_bytes() for name, path in files.items()}})
    return Packed(content, files, left_out, sorted({each for w in workflows.values() for each in w.warnings}))


def _read_environments(
    request: Request, load: Callable[[Request], Workflow]
) -> tuple[dict[str | None, Inventory], dict[str | None, Workflow]]:
    """All are searched for secrets. The workflows are those of the environments to pack."""
    inventories: dict[str | None, Inventory] = {}
    workflows: dict[str | None, Workflow] = {}
    mistakes: dict[str | None, set[Problem]] = {}

    def read(environment: str | None) -> None:
        inventory = inventories[environment] = Inventory(request.places)
        try:
            workflows[environment] = load(
                replace(request, environment=environment, is_offline=True, inventory=inventory)
            )
        except InvalidFile as error:
            mistakes[environment] = set(error.problems)

    read(None)
    named = inventories[None].environments
    for environment in dict.fromkeys([*named, *filter(None, [request.environment])]):
        read(environment)
    # A file with environments may be incomplete without one.
    needed: Sequence[str | None] = [request.environment] if request.environment or not named else named
    if problems := list(_labelled({name: mistakes.get(name, set()) for name in needed})):
        raise InvalidFile(problems)
    return inventories, {
        name: each for name, each in workflows.items() if request.environment in (None, name)
    }


def _labelled(mistakes: Mapping[str | None, set[Problem]]) -> Iterator[Problem]:
    common = set.intersection(*mistakes.values())
    yield from common
    for environment, problems in mistakes.items():
        for each in problems - common:
            yield replace(each, message=f"{each.message} (With -e {environment}.)")


def _hidden_keys(workflow: Workflow) -> Iterator[str]:
    for step in (step for element in workflow.elements for step in element.steps):
        # A kind cannot tell without its file, which may be absent here.
        if step.settings.get("file", True):
            yield from step.kind.secret_keys(step.settings)


def _sort(
    main: Path, references: Sequence[Reference], secret: set[Path], request: Request
) -> tuple[list[Reference], dict[Path, str], list[Problem]]:
    """A file comes before those that it names."""
    taken, left_out, problems, folders = [], {}, [], {main.parent}
    places = request.places
    for each in dict.fromkeys(references):
        if os.path.isabs(each.written) or each.folder not in folders:
            left_out[each.path] = "an absolute path leads to it"
        elif Path(os.path.realpath(each.path)) in secret or _holds_private_key(each.path):
            left_out[each.path] = "it holds a secret"
        elif not os.path.isfile(each.path):
            if not each.is_optional:
                problems.append(Problem(each.position, "", f"There is no file {each.path}."))
        elif isinstance(places, Package) and not each.path.is_relative_to(places.root):
            left_out[each.path] = "it is not in the zip that is packed again"
        else:
            taken.append(each)
            folders.add(each.path.parent)
    packed = {each.path for each in taken}
    return taken, {path: reason for path, reason in left_out.items() if path not in packed}, problems


def _holds_private_key(path: Path) -> bool:
    if not os.path.isfile(path):
        return False
    with path.open("rb") as file:
        return bool(PRIVATE_KEY.search(file.read(LARGEST_MB << 20)))


def _highest_folder(reference: Reference) -> str:
    """A path may go up further than it comes down again."""
    ups = takewhile(lambda part: part == "..", Path(os.path.normpath(reference.written)).parts)
    return os.path.normpath(reference.folder.joinpath(*ups))
