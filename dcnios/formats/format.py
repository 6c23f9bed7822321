"""What every sort of format offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from dcnios.errors import Problem
from dcnios.formats.dictionary import Declaration, Dictionary, Member, merge


class Format(ABC):
    warnings: tuple[Problem, ...] = ()

    @abstractmethod
    def reader_source(self) -> str:
        """A module for CPython 3.9+ that defines `read_records(read, write) -> int`."""

    @abstractmethod
    def batch_reader_source(self) -> str:
        """The same for `read_batches(read)`, which yields the records to a further record step."""

    @abstractmethod
    def writer_source(self) -> str:
        """The same for `write_records(read, write, each=False) -> int`. May raise InvalidFile."""

    @abstractmethod
    def declarations(self) -> Sequence[Declaration]:
        """The branches that it reads into, and writes from."""

    def named_types(self) -> Sequence[Member]:
        return ()

    def message_types(self) -> list[str]:
        return list(dict.fromkeys(declaration.path[0] for declaration in self.declarations()))


def dictionary_of(formats: Iterable[Format], clashes: list[Problem]) -> Dictionary:
    formats = list(formats)
    declarations = (declaration for each in formats for declaration in each.declarations())
    return merge(declarations, (member for each in formats for member in each.named_types()), clashes)
