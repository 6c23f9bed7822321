"""Makes a module for the sidecar of a user's script, which it holds as text."""

from collections.abc import Mapping

from dcnios.formats.dictionary import Array, Branches, Dictionary, Enumeration, Named, Record, Simple, Type
from dcnios.formats.generate.module import Module
from dcnios.formats.steps.script_file import ScriptFile
from dcnios.sidecar.steps.script_values import ANY, Shape


def script_source(
    label: str, file: ScriptFile, settings: Mapping[str, str], secrets: Mapping[str, str], known: Dictionary
) -> str:
    """`secrets` has the sidecar's name for each."""
    module = Module()
    used: list[str] = []
    messages, named = _shape(known.messages, used), {}
    for name in used:  # It grows meanwhile.
        if name not in named:
            named[name] = _shape(known.types[name], used)
    arguments = (label, file.name, file.text, file.functions, settings, secrets, messages, named)
    module.add([f"run = {module.library('dcnios.sidecar.steps.script', 'Script')}{arguments!a}.run"])
    return module.source()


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
