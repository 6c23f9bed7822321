"""The expression that builds a part's run-time converter."""

from dcnios.formats.generate.module import Constant, Module, constant
from dcnios.formats.grammar import (
    BinaryIntegerType,
    BytesType,
    DateType,
    DecimalType,
    IntegerType,
    Part,
    StringType,
    ValueType,
)
from dcnios.formats.regex.python import Renderer


def converter(module: Module, part: Part, bytewise: bool = False) -> str:
    """Each step wraps those that come after it."""
    value = _bare(module, part.value)

    def wrap(source: str, name: str, *arguments: Constant) -> None:
        nonlocal value
        value = f"{module.runtime(source, name)}({', '.join([value, *map(constant, arguments)])})"

    if isinstance(part.value, DecimalType) and part.value.implied_point:
        wrap("options", "ImpliedPoint", part.value.precision)
    if part.quoting.quote or part.quoting.escape:
        wrap("options", "Unquoted", part.quoting.quote, part.quoting.escape, part.quoting.escaped)
    if part.null_pattern:
        wrap("options", "Nullable", Renderer()(part.null_pattern.tree))
    if padding := _padding(part):
        wrap("values", "Padded", padding, part.padded_side)
        if part.null_pattern:
            wrap("options", "Nullable", Renderer()(part.null_pattern.tree))
    if bytewise and not part.is_binary:
        wrap("binary", "Decoded", part.encoding)
    if part.null_input is not None:
        wrap("options", "Defaulted", part.null_input)
    return value


def _padding(part: Part) -> str:
    if isinstance(part.value, StringType) or part.is_binary:
        return part.strip_chars
    # Zeros belong to the value: stripped, 000 would be null and 100 would be 1.
    return "".join(char for char in part.strip_chars if not char.isalnum())


def _bare(module: Module, value: ValueType) -> str:
    match value:
        case StringType():
            return f"{module.runtime('values', 'String')}()"
        case IntegerType(base, bits):
            return module.runtime("numbers", "Integer") + constant((base, bits))
        case DecimalType(point, grouping, exact):
            return module.runtime("numbers", "Decimal" if exact else "Double") + constant((point, grouping))
        case DateType(formats, with_time, base_year):
            return module.runtime("dates", "Date") + constant((formats, with_time, base_year))
        case BytesType(as_hex):
            return f"{module.runtime('binary', 'Hex' if as_hex else 'Base64')}()"
        case BinaryIntegerType(byte_order):
            return f"{module.runtime('binary', 'BinaryInteger')}({constant(byte_order)})"
