"""The keys of a grammar and of its elements."""

from dcnios.errors import Problem, suggestion
from dcnios.formats.grammar import Element, Grammar, Group, Mapping, Reference, Separated
from dcnios.formats.parts import read_part, read_type
from dcnios.formats.section import Section
from dcnios.formats.syntax import Document


def read_grammar(document: Document, problems: list[Problem]) -> Grammar | None:
    """Adds to `problems`. Elements that cannot be read are left out, though references to them remain."""
    section = Section(document, (), document.root, problems).section("format")
    if section is None:
        problems.append(Problem(document.position(("format",)), "format", "Expected an object in { }."))
        return None
    name, namespace = section.name("name"), section.name("target-namespace")
    section.allow("description")
    sections = section.sections("elements")
    names = _distinct_names(sections, "element")
    start = Reference(_target(section, "start-element", names), 1, 1, None, section.position("start-element"))
    section.finish()
    elements: dict[str, Element] = {}
    for element_name, element_section in zip(names, sections, strict=True):
        if (element := _read_element(element_section, element_name, names)) and element_name:
            elements.setdefault(element_name, element)
    return Grammar(name, namespace, start, elements)


def _distinct_names(sections: list[Section], noun: str) -> list[str]:
    names = [section.name("name") for section in sections]
    first: dict[str, Section] = {}
    for name, section in zip(names, sections, strict=True):
        if name and first.setdefault(name, section) is not section:
            line = first[name].position("name").line
            section.complain("name", f"The {noun} on line {line} is called '{name}' too.")
    return names


def _target(section: Section, key: str, names: list[str]) -> str:
    name = section.name(key)
    if name and name not in names:
        section.complain(key, f"No element is called '{name}'.{suggestion(name, filter(None, names))}")
    return name


def _read_element(section: Section, name: str, names: list[str]) -> Element | None:
    kind = read_type(section, ("Sequence", "Choice", "Separated"), ("MultiPart", "ListTerminal"))
    if kind is None:
        return None
    element: Element
    if kind == "Separated":
        element = _read_separated(section, name)
    else:
        references = tuple(_read_reference(child, names) for child in section.sections("references"))
        if kind == "Choice" and not references:
            section.complain("references", "A Choice needs at least one reference.")
        if section.section("mapping"):
            section.complain("mapping", f"A mapping on a {kind} is not supported yet. Map its records.")
        element = Group(name, kind == "Choice", references, section.position("name"))
    section.finish()
    return element


def _read_separated(section: Section, name: str) -> Separated:
    parts = section.sections("parts")
    if not parts:
        section.complain("parts", "A Separated element needs at least one part.")
    _distinct_names(parts, "part")
    section.allow("separator", "terminator")
    section.refuse("states", "action", "references")
    return Separated(
        name=name,
        detection=section.pattern("regular-expression"),
        separator=section.pattern("separator-regular-expression", ","),
        terminator=section.pattern("terminator-regular-expression", r"\r?\n"),
        parts=tuple(map(read_part, parts)),
        mapping=_read_mapping(section.section("mapping")),
        position=section.position("name"),
    )


def _read_reference(section: Section, names: list[str]) -> Reference:
    section.name("name")
    section.one_of("type", ("Reference",), "Reference")
    element = _target(section, "referenced-element", names)
    least, most = section.count("min-occurs", lowest=0, default=1), section.limit("max-occurs", default=1)
    if most is not None and least > most:
        section.complain("min-occurs", f"This is more than max-occurs, which is {most}.")
    mapping = _read_mapping(section.section("mapping"))
    section.finish()
    return Reference(element, least, most, mapping, section.position("referenced-element"))


def _read_mapping(section: Section | None) -> Mapping | None:
    if section is None:
        return None
    message, element = section.name("message"), section.name("element", "")
    path = tuple(element.split(".")) if element else ()
    if not all(path):
        section.complain("element", f"Expected names joined by dots, found '{element}'.")
    section.finish()
    return Mapping(message, path)
