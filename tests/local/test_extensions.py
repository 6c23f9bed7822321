import pytest

from dcnios.errors import DcniosError
from dcnios.local.bundles import Extensions
from dcnios.local.downloads import Downloads
from dcnios.local.lock import NIFI_GROUP, Artifact, Lock
from tests.support.maven import empty_nar

CHILD, PARENT, BUILT_IN = (
    Artifact(NIFI_GROUP, f"nifi-{name}-nar", "2.3.0", "nar")
    for name in ("child", "parent", "standard-shared")
)


@pytest.fixture
def extensions(repository, tmp_path):
    (tmp_path / "extensions").mkdir()
    return Extensions(tmp_path / "extensions", Lock.read(), Downloads({}))


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own").mkdir()
    return tmp_path / "own"


def installed(extensions):
    return sorted((bundle.artifact for bundle in extensions.installed()), key=str)


def test_a_bundle_comes_with_the_ancestors_that_nifi_lacks(repository, extensions):
    repository.publish(CHILD, empty_nar(CHILD, PARENT))
    repository.publish(PARENT, empty_nar(PARENT, BUILT_IN))
    extensions.fetch(CHILD)
    assert installed(extensions) == [CHILD, PARENT]


def test_a_bundle_whose_parent_cannot_be_had_is_not_added(repository, extensions):
    repository.publish(CHILD, empty_nar(CHILD, PARENT))
    with pytest.raises(DcniosError, match=f"does not serve {PARENT.filename}"):
        extensions.fetch(CHILD)
    assert installed(extensions) == []


def test_own_bundles_use_a_parent_beside_them_and_never_repeat_a_built_in_one(repository, extensions, own):
    for artifact, parent in ((CHILD, PARENT), (PARENT, BUILT_IN), (BUILT_IN, None)):
        (own / artifact.filename).write_bytes(empty_nar(artifact, parent))
    extensions.adopt([own], may_remove=True)
    assert installed(extensions) == [CHILD, PARENT]
    assert not repository.requests


def test_an_own_bundle_replaces_a_fetched_one_and_can_be_dropped(repository, extensions, own):
    repository.publish(CHILD, empty_nar(CHILD))
    extensions.fetch(CHILD)
    (own / "mine.nar").write_bytes(empty_nar(CHILD, note="patched"))
    extensions.adopt([own], may_remove=True)
    assert [bundle.file.read_bytes() for bundle in extensions.installed()] == [
        (own / "mine.nar").read_bytes()
    ]
    extensions.adopt([], may_remove=True)
    assert installed(extensions) == []


def test_a_changed_bundle_needs_a_restart(extensions, own):
    (own / "mine.nar").write_bytes(empty_nar(CHILD))
    extensions.adopt([own], may_remove=False)
    (own / "mine.nar").write_bytes(empty_nar(CHILD, note="patched"))
    with pytest.raises(DcniosError, match="local down"):
        extensions.adopt([own], may_remove=False)


def test_a_folder_without_real_bundles_is_refused(extensions, own):
    with pytest.raises(DcniosError, match=r"no \.nar file in .*--no-extensions"):
        extensions.adopt([own], may_remove=True)
    (own / "notes.nar").write_text("not a zip")
    with pytest.raises(DcniosError, match=r"notes\.nar is not a NiFi bundle"):
        extensions.adopt([own], may_remove=True)
