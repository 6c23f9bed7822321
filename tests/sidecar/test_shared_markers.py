"""One marker may announce the files of several sources."""

import os

from tests.sidecar.file_sources import source_settings, take, without_reports


def test_a_marker_releases_the_file_of_each_source_once(tmp_path):
    (inbox := tmp_path / "in").mkdir()
    for name in ("j.csv", "j.txt", "j.ok", "k.txt"):
        (inbox / name).write_text(name)
    for ending in ("csv", "txt"):
        own = {"pattern": rf".*\.{ending}", "owner": ending, "deployment": ending}
        frames = without_reports(take(source_settings(inbox, marker=".ok", **own)))
        assert [frame.content for frame in frames] == [f"j.{ending}".encode()]
    assert sorted(os.listdir(inbox)) == [".dcnios", "k.txt"]
