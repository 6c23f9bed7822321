"""Makes a step for the sidecar of a user's script, which it holds as text."""

from collections.abc import Mapping

from dcnios.formats.dictionary import Array, Branches, Dictionary, Enumeration, Named, Record, Simple, Type
from dcnios.formats.steps.script_file import ScriptFile
from dcnios.sidecar.transforms.script import Script
from dcnios.sidecar.transforms.script_values import ANY, Shape


def compile_script(
    label: str, file: ScriptFile, settings: Mapping[str, str], secrets: Mapping[str, str], known: Dictionary
) -> Script:
    """`secrets` has the sidecar's name for each."""
    used: list[str] = []
    messages, named = _shape(known.messages, used), {}
    assert isinstance(messages, dict)
    for name in used:  # It grows meanwhile.
        if name not in named:
            named[name] = _shape(known.types[name], used)
    return Script(label, file.name, file.text, file.functions, dict(settings), secrets, messages, named)


def _shape(of: Type, used: list[str]) -> Shape:
    """Adds the named types that it holds to `used`."""
    match of:
        case Named(name):
            used.append(name)
            return (name,)
        case Array(item):
            return [_shape(item, used)]
        case Enumeration():
            return str(Simple.STRING)
        case Record() | Branches():
            others = of.others if isinstance(of, Record) else None
            return {None: str(others or ANY), **{each.name: _shape(each.type, used) for each in of.members}}
    return str(of)
