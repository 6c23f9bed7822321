"""A type and those within it, as the sidecar's Shape takes them."""

from dcnios.formats.dictionary import Array, Branches, Dictionary, Enumeration, Record, Simple, Type


def type_table(dictionary: Dictionary, wanted: Type) -> dict[str, tuple[str, object]]:
    """Every member is optional, since a later step may set it."""
    shapes = [wanted]

    def name(of: Type) -> str:
        shape = dictionary.resolve(of)
        if isinstance(shape, Simple):
            return shape.value
        if shape not in shapes:
            shapes.append(shape)
        return str(shapes.index(shape))

    def row(shape: Type) -> tuple[str, object]:
        if isinstance(shape, Array):
            return "array", name(shape.item)
        if isinstance(shape, Enumeration):
            return "enumeration", [value for value, _ in shape.values]
        assert isinstance(shape, Record | Branches)
        members = {each.name: (name(each.type), True) for each in shape.members}
        if isinstance(shape, Record) and shape.is_choice:
            return "choice", members
        return "extendable" if isinstance(shape, Record) and shape.others else "sequence", members

    # The list grows as rows name further types.
    return {str(number): row(shape) for number, shape in enumerate(shapes)}
