"""What the column writer still names."""

from dcnios.formats.generate.module import Module


class JsonSink:
    def __init__(self, module: Module) -> None:
        pass
