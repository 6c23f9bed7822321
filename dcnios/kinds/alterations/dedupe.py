"""The Dedupe alteration, which leaves out records whose key has gone on before."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

from dcnios.compiler.expressions.syntax import Name, Written
from dcnios.compiler.mapping.per_record import compile_per_record, stored
from dcnios.compiler.mapping.program import Block, CompiledExpression, Roots, StepCompiler
from dcnios.compiler.module import constant
from dcnios.errors import DcniosError
from dcnios.flow.group import StepGroup
from dcnios.flow.target import Target
from dcnios.flow.text import Secret, short_hash
from dcnios.flow.undoing import Undo
from dcnios.kinds.shared.database import PASSWORD, TIMEOUT, URL, DatabaseLogin
from dcnios.kinds.shared.record_keys import RecordKeys
from dcnios.kinds.shared.record_steps import RecordSettings, RecordStep, Stage
from dcnios.kinds.sources.file import STATE_FOLDER, Archive
from dcnios.sidecar.connectors.sql import forget_keys
from dcnios.sidecar.connectors.sql.seen_keys import FORMAT, KeyStore
from dcnios.sidecar.transforms.dedupe import DedupeTransform
from dcnios.sidecar.transforms.formula import Formula
from dcnios.workflow import setting
from dcnios.workflow.fields import Field
from dcnios.workflow.model import AlterationKind, CompileContext, Diagnostic, Requirement, Step, Trait
from dcnios.workflow.setting import Derived, OptionalSetting

_DIALECTS = ("sqlite", "postgresql", "mysql")


class DedupeSettings(RecordSettings):
    key = OptionalSetting[Mapping[str, Written]](
        RecordKeys("", "What identifies a record: a field's name, an expression, or a list of these.")
    ).required()
    window = setting.duration(
        "How long a key is remembered after its record has passed, such as `12h` or `7d`."
    ).required()
    url = URL.changed(
        doc="A [database](guides/databases.md#connecting) for the keys. Default: a file in NiFi's folder."
    ).never_empty()
    password = PASSWORD
    timeout = TIMEOUT
    keys_of_records = Derived[Formula]()
    scratch = Derived[TemporaryDirectory[str] | None](None)
    """A test keeps its keys here, for as long as it runs the step."""

    @property
    def login(self) -> DatabaseLogin | None:
        return DatabaseLogin(self.url, self.password, False, self.timeout) if self.url else None


class Dedupe(RecordStep[DedupeSettings]):
    """Removes each record whose key was seen before, in this input or another. `status` counts them.

    The keys survive a restart. An input's keys are forgotten if any of it fails, here or in a later step, so
    it can be corrected and sent again. A cluster needs `url`. See [records](guides/records.md).
    """

    name = "Dedupe"
    traits = Trait.REMEMBERS
    components: ClassVar = {"Dedupe": "Dedupe"}
    example = "{action: Dedupe, key: [DATE, DESCRIPTION], window: 7d}"

    def describe(self, settings: DedupeSettings) -> str:
        return f"Leaves out the records whose {', '.join(settings.key)} came in the last {settings.window} s."

    def check(self, settings: DedupeSettings) -> Iterator[Diagnostic]:
        if not settings.key:
            yield Diagnostic("key", "Give at least one field.")
        if not settings.window:
            yield Diagnostic("window", "This must be at least one second.")
        if not (login := settings.login):
            if settings.password:
                yield Diagnostic("password", "This is for the database in 'url'.")
        elif login.dialect in _DIALECTS:
            yield from login.check({})
        else:
            yield Diagnostic("url", "The keys can be kept in PostgreSQL, MySQL, MariaDB or SQLite.")

    def outward_fields(self) -> list[Field]:
        return [field for field in self.fields if field.secret]

    def packages(self, settings: DedupeSettings) -> Iterable[Requirement]:
        return settings.login.packages() if settings.login else ()

    def compiled(self, settings: DedupeSettings, context: CompileContext) -> DedupeSettings:
        context.require_records()
        _refuse_later_rejections(settings, context)
        program, parts = StepCompiler(context.dictionary, context.report), list(settings.key.values())

        def key(roots: Roots, block: Block) -> str:
            values = []
            for written in parts:
                with program.at(written):
                    value = CompiledExpression(program, written.tree, roots, block).value()
                    values.append(stored(program, value.python, block))
            # Taking records without a key for duplicates of each other would lose them.
            is_missing = " and ".join(f"({each} is None or {each} == '')" for each in values)
            shown = constant(f"the key {', '.join(each.text for each in parts)}")
            block.add(program.module.fill("if {0}: @conversions.absent({1})", is_missing, shown))
            texts = [program.module.fill("@identifiers.identity({0})", each) for each in values]
            return texts[0] if len(texts) == 1 else f"ascii([{', '.join(texts)}])"

        return settings.replace(keys_of_records=compile_per_record(program, parts, context.step.name, key))

    def effect(self, settings: DedupeSettings) -> str:
        return repr([each.tree for each in settings.key.values()])

    def can_empty(self, settings: DedupeSettings) -> bool:
        return True

    def stubbed(self, step: Step, lookups: Mapping[str, list[dict[str, Any]]]) -> Step:
        return replace(step, settings=step.settings.replace(scratch=TemporaryDirectory()))

    def stage_in(self, settings: DedupeSettings, group: StepGroup) -> Stage:
        keys = settings.keys_of_records
        store, secrets = _store(settings, group.surroundings.workflow, group.target)
        salt = short_hash(" ".join(_spelt(each) for each in settings.key.values()))
        return Stage(DedupeTransform(keys, salt, settings.window, store), secrets, can_empty=True)

    def undo_jobs(self, settings: DedupeSettings, workflow: str, target: Target) -> list[Undo]:
        store, secrets = _store(settings, workflow, target)
        return [Undo(f"Forget keys of {store.label}", forget_keys, {"store": store}, secrets, store.stamp)]


def _store(settings: DedupeSettings, workflow: str, target: Target) -> tuple[KeyStore, Mapping[str, Secret]]:
    label, login = settings.keys_of_records.label, None if settings.scratch else settings.login
    if target.is_cluster and (not login or login.dialect == "sqlite"):
        raise DcniosError(
            f"'{label}' would keep its keys in a file, which the other nodes of this cluster do not "
            "see. Give it the 'url' of a PostgreSQL, MySQL or MariaDB database."
        )
    if login:
        address, secrets = login.for_sidecar(label, writes=True)
        return KeyStore(label, short_hash(f"{workflow}\n{label}"), address, login.dialect), secrets
    folder = settings.scratch.name if settings.scratch else STATE_FOLDER
    own = short_hash(f"{target.deployment}\n{label}")
    return KeyStore(label, f"{folder}/{own}/keys-{FORMAT}.sqlite", ("", None, True, settings.timeout)), {}


def _spelt(key: Written) -> str:
    """Spell a key in a way that a later version will too, since the stored hashes depend on it."""
    return str(key.tree) if isinstance(key.tree, Name) else "".join(key.text.split())


def _refuse_later_rejections(settings: DedupeSettings, context: CompileContext) -> None:
    """The keys are stored when this step's pass ends. What is rejected all the same could not come again."""

    def rejects(step: Step) -> bool:
        judges_a_file = any(isinstance(each.kind, Archive) for each in context.downstream(step))
        return judges_a_file or (
            isinstance(step.kind, AlterationKind) and step.kind.can_reject(step.settings)
        )

    later = [f"'{step.name}'" for step in context.downstream(context.step) if rejects(step)]
    if later or settings.is_traced:
        culprit = later[-1] if later else "A later step with 'on_error: reject'"
        message = (
            f"{culprit} can reject records after their keys are stored, so they would be left out when "
            "they are sent again. Put Dedupe after that step."
        )
        context.report(context.step.position, Dedupe.name, message)


KIND = Dedupe()
