"""The Compress alteration, which packs each message by itself."""

from collections.abc import Iterable
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.kinds.alterations.unpack import Unpack
from dcnios.kinds.shared.joined import members
from dcnios.sidecar.transforms import compress
from dcnios.workflow import setting
from dcnios.workflow.model import AlterationKind, CompileContext, Requirement, Trait
from dcnios.workflow.setting import Settings


class CompressSettings(Settings):
    format = setting.choice(
        "How to compress. A zip or tar file holds the message as its only member.", tuple(compress.FORMATS)
    ).default("gzip")


class Compress(AlterationKind[CompressSettings]):
    """Compresses each message: the reverse of `Unpack`.

    It adds the format's ending to `filename`, as in `orders.csv.gz`, and sets `mime.type`. `Split` and
    `Merge` go before it.
    """

    name = "Compress"
    components: ClassVar = {"Compress": "Compress"}
    example = "{action: Compress, format: zip}"

    def describe(self, settings: CompressSettings) -> str:
        return f"Compresses each message ({settings.format})."

    def gives_records(self, gets_records: bool) -> bool:
        return False

    def packages(self, settings: CompressSettings) -> Iterable[Requirement]:
        return [Requirement("zstandard", "zstandard")] if settings.format == "zstd" else []

    def compiled(self, settings: CompressSettings, context: CompileContext) -> CompressSettings:
        later = list(context.downstream(context.step))
        unpacking = (step for step in later if isinstance(members(step)[0].kind, Unpack))
        unpacked = {each.name for step in unpacking for each in context.downstream(step)}
        for step in later:
            if step.kind.traits & (Trait.SPLITS | Trait.MERGES) and step.name not in unpacked:
                message = f"'{step.name}' would damage the compressed files. Put it before Compress."
                context.report(context.step.position, self.name, message)
        return settings

    def build(self, settings: CompressSettings, group: StepGroup) -> None:
        group.sidecar("Compress", compress, {"format": settings.format})


KIND = Compress()
