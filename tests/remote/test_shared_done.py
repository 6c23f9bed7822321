"""FTP's rename replaces a file, so sources that share a folder must not choose the same name."""

import os
from concurrent.futures import ThreadPoolExecutor

from tests.remote.support import Source, on
from tests.sidecar.support import put, tree


@on("plain ftp without MLSD")
def test_two_sources_keep_each_others_files(server):
    put(server.root, {"one/a.csv": b"1", "other/a.csv": b"2"})
    sources = [Source(server, input=folder, done="done") for folder in ("one", "other")]
    polls = [source.poll() for source in sources]
    rename, renaming = server.handler.ftp_RNTO, set()

    def rename_once_both_have_chosen(session, path):
        renaming.add(session)
        if len(renaming) == 2:
            rename(session, path)
        else:
            session.call_later(0.01, rename_once_both_have_chosen, session, path)

    server.handler.ftp_RNTO = rename_once_both_have_chosen
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(Source.archive, sources, polls)) == [[], []]
    assert sorted(tree(server.root / "done").values()) == [b"1", b"2"]
    assert sorted(os.listdir(server.root / "done")) == ["a.csv", "a_1.csv"]
