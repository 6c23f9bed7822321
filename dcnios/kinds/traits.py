"""This finds the traits of a deployed group, whose mark holds only the role and the name of its kind."""

from dcnios.flow.marks import StepMark
from dcnios.kinds import all_kinds, exactly_named
from dcnios.workflow.model import Kind, Role, Trait


def kind_of(mark: StepMark) -> Kind | None:
    """Return None for a step that DCNiOS adds itself, and for a plug-in that is not installed here."""
    found = (exactly_named(mark.kind, role) for role in Role if role in (mark.role, Role.EITHER))
    return next(filter(None, found), None)


def has_trait(mark: StepMark, trait: Trait) -> bool:
    """Return whether the group's kind has this trait, or one of several that are joined by `|`."""
    kind = kind_of(mark)
    return bool(kind and kind.traits & trait)


def remembers(mark: StepMark) -> bool:
    """Return whether any step of the group's pass leaves out what it has seen before."""
    return any(kind.traits & Trait.REMEMBERS and kind.name in mark.components for kind in all_kinds())
