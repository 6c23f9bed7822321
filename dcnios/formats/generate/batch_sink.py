"""Makes a reader a generator of batches, for the record step after it."""

from dcnios.formats.generate.module import Module, constant, indent
from dcnios.formats.generate.sinks import sort_of
from dcnios.formats.grammar import Mapping, Part

_HAND_ON = ["if out.is_full:", "    yield from out.take()"]


class BatchSink:
    def __init__(self, module: Module) -> None:
        self._module = module

    def entry(self, scan: str, body: list[str], seconds: float) -> list[str]:
        batches = f"_batches(scan, {self._helper('Gathered')}(scan))"
        return [
            "def _batches(scan, out):",
            *indent([*body, "yield from out.take()"]),
            "def read_batches(read):",
            *indent([f"scan = {scan}", f"return {self._helper('watched')}(scan, {seconds}, {batches})"]),
        ]

    def function(self, name: str, body: list[str]) -> list[str]:
        return [f"def {name}(scan, out, depth):", *indent([*_HAND_ON, *body])]

    def call(self, function: str) -> str:
        return f"(yield from {function}(scan, out, depth + 1))"

    def one(self, mapping: Mapping, parts: tuple[Part, ...]) -> list[str]:
        def value(index: int, part: Part) -> str:
            return f"{self._helper('numeral') if sort_of(part) == 'number' else ''}(values[{index}])"

        members = ", ".join(
            f"{constant(part.name)}: {value(index, part)}" for index, part in enumerate(parts)
        )
        return self._add(mapping, f"{{{members}}}")

    def many(self, mapping: Mapping, parts: tuple[Part, ...]) -> list[str]:
        fields = tuple(((*mapping.path, part.name), sort_of(part)) for part in parts)
        return [f"out.add_columns({constant(mapping.message)}, {constant(fields)}, columns)", *_HAND_ON]

    def whole(self, mapping: Mapping, body: str) -> list[str]:
        return self._add(mapping, f"{self._helper('decode')}({body})")

    def with_inner_last(self, reading: list[str], consuming: list[str]) -> list[str]:
        return [
            f"held, outer_out = {self._helper('Gathered')}(None), out",
            "out = held",
            *reading,
            "out = outer_out",
            *consuming,
            "out.add_all(held)",
        ]

    def _add(self, mapping: Mapping, value: str) -> list[str]:
        for name in reversed(mapping.path):
            value = f"{{{constant(name)}: {value}}}"
        return [f"out.add({constant(mapping.message)}, {value})", *_HAND_ON]

    def _helper(self, name: str) -> str:
        return self._module.library("dcnios.sidecar.steps.reading", name)
