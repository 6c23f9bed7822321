"""A kind declares its keys once, in a Settings class, and its traits are found from a deployed mark."""

import pytest

from dcnios.flow.marks import StepMark
from dcnios.kinds import own_kinds
from dcnios.kinds.traits import has_trait, kind_of
from dcnios.workflow import setting
from dcnios.workflow.model import AlterationKind, DestinationKind, Role, SourceKind, Trait
from dcnios.workflow.setting import Derived, Settings


class Login(Settings):
    user = setting.text("The user.").required().named("userName", "login")


class Server(Login):
    port = setting.integer("The port.", maximum=65535).default(22)
    proxy = setting.section("A proxy's login.", Login)
    address = Derived[str]()
    tries = Derived[int](1)


def test_own_keys_come_before_inherited_ones_and_derived_values_are_no_keys():
    assert [field.name for field in Server.fields] == ["port", "proxy", "userName"]


def test_a_declaration_gives_its_field_its_options():
    port, _, user = Server.fields
    assert (port.default, port.maximum, port.required) == (22, 65535, False)
    assert (user.required, user.aliases) == (True, ("login",))


def test_attributes_read_the_keys_of_the_file():
    settings = Server({"userName": "ada", "proxy": {"userName": "bob"}})
    assert (settings.user, settings.port, settings.proxy.user) == ("ada", 22, "bob")


def test_replace_leaves_the_original_alone():
    settings = Server({"userName": "ada"})
    changed = settings.replace(user="bob", address="a:22")
    assert (settings.user, changed.user, changed.address) == ("ada", "bob", "a:22")


def test_a_derived_value_is_stored_only_once_it_is_set():
    """Otherwise it would change the effect of a deployed alteration."""
    assert Server().tries == 1
    assert dict(Server()) == {"port": 22, "proxy": None, "userName": None}


def test_replace_refuses_an_unknown_name():
    with pytest.raises(AttributeError, match="prot"):
        Server().replace(prot=23)


def test_a_key_cannot_hide_a_method():
    with pytest.raises(TypeError, match=r"Use .named\('keys'\)"):
        type("Wrong", (Settings,), {"keys": setting.names("The keys.")})


@pytest.mark.parametrize("kind", own_kinds(), ids=lambda kind: f"{kind.name} {kind.role}")
def test_each_kind_has_the_base_of_its_role(kind):
    bases = [base.role for base in (SourceKind, AlterationKind, DestinationKind) if isinstance(kind, base)]
    assert bases == ([] if kind.role is Role.EITHER else [kind.role])


def mark(role, kind):
    return StepMark("element", role, kind, 0, "", "")


@pytest.mark.parametrize(
    ("role", "kind", "trait"),
    [
        ("Source", "Schedule", Trait.TRIGGERED),
        ("Source", "dCache", Trait.STARTS_AT_FIRST_RUN),
        ("Alteration", "Parse", Trait.PARSES),
        ("Alteration", "Split", Trait.SPLITS),
        ("Alteration", "Merge", Trait.MERGES),
        ("Source", "generic", Trait.IMPORTED),
        ("Destination", "generic", Trait.IMPORTED),
    ],
)
def test_a_mark_leads_to_its_trait(role, kind, trait):
    assert [each for each in Trait if has_trait(mark(role, kind), each)] == [trait]


def test_the_role_tells_two_kinds_of_one_name_apart():
    assert isinstance(kind_of(mark("Destination", "File")), DestinationKind)


def test_a_kind_that_is_not_installed_has_no_traits():
    assert not has_trait(mark("Source", "Outbox"), ~Trait(0))
