import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from dcnios.errors import DcniosError
from dcnios.local import bundles
from dcnios.local.bundles import Nar
from dcnios.local.downloads import ATTEMPTS, DownloadError, Downloads
from dcnios.local.lock import Artifact, Lock, PackedBundle
from dcnios.local.relock import default_recipe

JAR = Artifact("org.example", "tool", "1.0")
CONTENT = bytes(range(256)) * 1000


@pytest.fixture
def downloads(repository):
    return Downloads({JAR: repository.publish(JAR, CONTENT)})


def test_a_cut_transfer_is_tried_again(repository, downloads):
    repository.transfers_to_cut = 1
    assert downloads.fetch(JAR).read_bytes() == CONTENT


def test_a_download_that_keeps_being_cut_leaves_nothing_and_heals_later(repository, downloads):
    repository.transfers_to_cut = ATTEMPTS
    with pytest.raises(DownloadError, match=r"Cannot download tool-1\.0\.jar"):
        downloads.fetch(JAR)
    assert not list(downloads.folder.rglob("*.jar"))
    assert downloads.fetch(JAR).read_bytes() == CONTENT


def test_what_a_killed_download_left_is_not_trusted(downloads):
    leftover = downloads.folder / f"{JAR.path}.part" / JAR.path
    leftover.parent.mkdir(parents=True)
    leftover.write_bytes(CONTENT[:100])
    assert downloads.fetch(JAR).read_bytes() == CONTENT
    assert not leftover.exists()


@pytest.mark.parametrize("pinned", [True, False])
def test_a_cached_file_is_reused_until_it_is_corrupt(repository, downloads, pinned):
    downloads = downloads if pinned else Downloads({})
    downloads.fetch(JAR)
    file = downloads.fetch(JAR)
    assert repository.requests[JAR.path] == 1
    file.write_bytes(CONTENT[::-1])
    assert downloads.fetch(JAR).read_bytes() == CONTENT


def test_the_pin_counts_even_if_the_repository_vouches_for_other_bytes(repository, downloads):
    repository.publish(JAR, b"something else")
    with pytest.raises(DownloadError, match="checksum that DCNiOS's lock file gives"):
        downloads.fetch(JAR)
    assert not list(downloads.folder.rglob("*.jar"))


def test_an_unpinned_file_must_match_a_published_checksum(repository):
    repository.publish(JAR, CONTENT)
    repository.files[JAR.path] = b"something else"
    with pytest.raises(DownloadError, match="checksum that the repository gives"):
        Downloads({}).fetch(JAR)
    del repository.files[f"{JAR.path}.sha1"]
    with pytest.raises(DownloadError, match="publishes no checksum"):
        Downloads({}).fetch(JAR)


def test_simultaneous_fetches_download_once(repository, downloads):
    with ThreadPoolExecutor(6) as pool:
        contents = set(pool.map(lambda _: downloads.fetch(JAR).read_bytes(), range(6)))
    assert contents == {CONTENT}
    assert repository.requests[JAR.path] == 1


def test_a_mirrors_password_is_not_shown(repository, monkeypatch):
    monkeypatch.setenv("DCNIOS_MAVEN_MIRROR", repository.url.replace("//", "//me:hunter2@"))
    with pytest.raises(DownloadError) as refusal:
        Downloads({}).fetch(JAR)
    assert f"{repository.url} does not serve tool-1.0.jar" in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_coordinates_cannot_lead_out_of_the_cache():
    with pytest.raises(DcniosError, match="does not name a Maven artifact"):
        Artifact("org.example", "../../x", "1.0")


def test_a_library_needs_no_cache_while_intact_and_heals_when_damaged(repository, tmp_path):
    bundle, parent = (Artifact("org.example", name, "1.0", "nar") for name in ("packed", "parent"))
    lock = Lock(
        "1.0", (JAR,), (PackedBundle(bundle, parent, (JAR,)),), {JAR: repository.publish(JAR, CONTENT)}
    )
    downloads, lib = Downloads(lock.pins), tmp_path / "lib"
    bundles.install(lock, downloads, lib)
    packed = Nar.read(lib / bundle.filename)
    assert (packed.artifact, packed.parent, packed.jar_names()) == (bundle, parent, {JAR.filename})

    shutil.rmtree(downloads.folder)
    bundles.install(lock, downloads, lib)
    assert repository.requests[JAR.path] == 1

    (lib / JAR.filename).write_bytes(b"damaged")
    bundles.install(lock, downloads, lib)
    assert (lib / JAR.filename).read_bytes() == CONTENT


def test_the_shipped_lock_file_follows_the_recipe():
    lock, recipe = Lock.read(), default_recipe()
    assert list(lock.library) == recipe.library
    assert [bundle.artifact for bundle in lock.packed] == [packing.bundle for packing in recipe.packings]
    assert set(lock.required) <= set(lock.pins)
