"""The Set alteration, which sets a message's attributes from expressions."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from dcnios.compiler.dictionary import Simple
from dcnios.compiler.expressions.syntax import Call, Written
from dcnios.compiler.mapping.per_record import compile_per_record
from dcnios.compiler.mapping.program import Block, CompiledExpression, Roots, StepCompiler, Variable
from dcnios.flow.group import StepGroup
from dcnios.kinds.shared.target_names import refuse_replacing_parts
from dcnios.sidecar.host.messages import HOST_ATTRIBUTES
from dcnios.sidecar.transforms import set_attributes
from dcnios.sidecar.transforms.formula import Bindings
from dcnios.sidecar.transforms.set_attributes import Assignments
from dcnios.workflow import setting
from dcnios.workflow.model import AlterationKind, CompileContext, Diagnostic, Kind, Step
from dcnios.workflow.partitioning import Documents
from dcnios.workflow.routing import check_subject
from dcnios.workflow.setting import Derived, Settings


def _attribute_name(name: str) -> str:
    if not re.fullmatch(r"[\w.-]+( [\w.-]+)*", name):
        raise ValueError("An attribute's name has letters, digits, spaces and . _ - only.")
    if name == "uuid" or name.startswith(("dcnios.", "fragment.", *HOST_ATTRIBUTES)):
        raise ValueError("NiFi or DCNiOS sets this attribute, and relies on it. Choose another name.")
    return name


class SetSettings(Settings):
    attributes = setting.table(
        "An expression for each attribute.", setting.expression(""), check_key=_attribute_name
    ).required()
    assignments = Derived[Assignments]()

    @property
    def of_records(self) -> dict[str, Written]:
        return {name: each for name, each in (self.attributes or {}).items() if each.reads_records}


class Set(AlterationKind[SetSettings]):
    """Sets attributes, which later steps read as `attr.NAME` or `${attr:NAME}`.

    The expressions read attributes, records or `event.…`. If an input's records give different values, each
    value gets a message of its own. See [records](guides/records.md).
    """

    name = "Set"
    components: ClassVar = {"Set": "Set"}
    example = """action: Set
attributes:
  filename: dtFormat(now(), "yyyyMMdd") + "-" + attr.filename"""

    def settled(self, settings: SetSettings) -> Kind:
        return _SetByRecord() if settings.of_records else self

    def describe(self, settings: SetSettings) -> str:
        return f"Sets the attributes {', '.join(settings.attributes)}."

    def check(self, settings: SetSettings) -> Iterator[Diagnostic]:
        if not settings.attributes:
            yield Diagnostic("attributes", "Give at least one attribute.")

    def effect(self, settings: SetSettings) -> str:
        return repr(settings.attributes)

    def compiled(self, settings: SetSettings, context: CompileContext) -> SetSettings:
        check_subject(list(settings.attributes.values()), context)
        label, of_records = context.step.name, settings.of_records
        others = {name: each for name, each in settings.attributes.items() if name not in of_records}
        program, body = StepCompiler(context.dictionary, context.report), Block()
        roots = Roots(variables={"event": Variable("source", Simple.ANY)})
        body.add(f"results.append({_texts(program, others, roots, body)})")
        of_message = Bindings(label, program.formula(body), dict.fromkeys(others, "String"))
        formula = None
        if of_records:
            refuse_replacing_parts(context, are_single_records=False, attributes=of_records)
            own = StepCompiler(context.dictionary, context.report)
            formula = compile_per_record(
                own, of_records.values(), label, lambda roots, block: _texts(own, of_records, roots, block)
            )
        reads_event = any(each.reads("event") for each in others.values())
        return settings.replace(assignments=Assignments(of_message, reads_event, formula, tuple(of_records)))

    def build(self, settings: SetSettings, group: StepGroup) -> None:
        group.sidecar("Set", set_attributes, {"assignments": settings.assignments})


class _SetByRecord(Set):
    """Its messages leave packed in one, so that a source can still tell how its input ended."""

    is_record_step = True

    def steps(self, own: Step, alterations: Sequence[Step]) -> Sequence[Step]:
        return own, Step(f"Parts of {own.name}", Documents(), Settings())


def _texts(program: StepCompiler, expressions: Mapping[str, Written], roots: Roots, block: Block) -> str:
    """Return Python for a tuple of the values as text. A null is a failure."""
    texts = []
    for written in expressions.values():
        with program.at(written):
            texts.append(CompiledExpression(program, Call("toString", (written.tree,)), roots, block).value())
    return f"({''.join(f'{each.python}, ' for each in texts)})"


KIND = Set()
