"""Holds the Python that was generated for a grammar or a step."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from types import CodeType, ModuleType


@dataclass(frozen=True)
class Code:
    source: str = field(repr=False)

    def load(self) -> ModuleType:
        """Run the source, the first time only, and return it as a module."""
        return self._module

    def precompiled(self) -> Code:
        """Compile before the workers are forked, so that they need not. They report any error."""
        with suppress(Exception):
            self._compiled  # noqa: B018 - the property keeps its value
        return self

    @cached_property
    def _compiled(self) -> CodeType:
        return compile(self.source, "<generated>", "exec", dont_inherit=True)

    @cached_property
    def _module(self) -> ModuleType:
        module = ModuleType("generated")
        exec(self._compiled, module.__dict__)
        return module
