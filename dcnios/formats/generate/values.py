"""The expression that builds a part's run-time converter."""

from dcnios.formats.generate.module import Module, constant
from dcnios.formats.grammar import DateType, DecimalType, IntegerType, Part, StringType, ValueType
from dcnios.sidecar.records.errors import quoted


def converter(module: Module, part: Part) -> str:
    value = _unpadded(module, part.value)
    padding = part.strip_chars
    if not isinstance(part.value, StringType):
        # Zeros belong to the value: stripped, 000 would be null and 100 would be 1.
        padding = "".join(char for char in padding if not char.isalnum())
    if not padding:
        return value
    return f"{module.runtime('values', 'Padded')}({value}, {constant(padding)}, {constant(part.padded_side)})"


def _unpadded(module: Module, value: ValueType) -> str:
    match value:
        case StringType():
            return f"{module.runtime('values', 'String')}()"
        case IntegerType(base, bits):
            return module.runtime("numbers", "Integer") + constant((base, bits))
        case DecimalType(point, grouping, exact):
            return module.runtime("numbers", "Decimal" if exact else "Double") + constant((point, grouping))
        case DateType(formats, expressions, with_time):
            shown = " or ".join(map(quoted, formats))
            return module.runtime("dates", "Date") + constant((expressions, shown, with_time))
