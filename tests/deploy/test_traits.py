"""A deployed group is recognised by the role and the kind's name in its mark, as 0.2.0 wrote them."""

import pytest

from dcnios.flow.marks import StepMark
from dcnios.kinds.traits import has_trait
from dcnios.workflow.model import Trait


@pytest.mark.parametrize(
    ("role", "kind", "traits"),
    [
        ("Source", "generic", [Trait.IMPORTED]),
        ("Destination", "generic", [Trait.IMPORTED]),
        ("Source", "Schedule", [Trait.TRIGGERED]),
        ("Source", "dCache", [Trait.STARTS_AT_FIRST_RUN]),
        ("Alteration", "Parse", [Trait.PARSES]),
        ("Alteration", "Split", [Trait.SPLITS]),
        ("Alteration", "Merge", [Trait.MERGES]),
        ("Alteration", "Route", []),
        ("Source", "NotInstalled", []),
    ],
)
def test_a_mark_gives_its_kinds_traits(role, kind, traits):
    mark = StepMark("element", role, kind, 0, "", "", {})
    assert [trait for trait in Trait if has_trait(mark, trait)] == traits
